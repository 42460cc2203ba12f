"""Carries messages between the standard streams and pygls, and answers those that pygls would drop.

A request that gets no answer hangs its editor, so even one that is malformed, or out of order, gets an error.
"""

import asyncio
import json
import logging
import os
import sys
import threading
from collections import deque
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol

_LONGEST_HEADER = 4096
_LONGEST_BODY = 1 << 30
_CLIENT_CHECK_SECONDS = 2.0

_log = logging.getLogger(__name__)


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Afterwards neither a stray `print` nor a child process can reach the editor's pipes."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def _read_body(stream: BinaryIO) -> bytes | None:
    """Returns the next message, or None at the end of the stream. Lines outside a message are skipped."""
    length = None
    while header := stream.readline(_LONGEST_HEADER):
        _, name, value = header.lower().rpartition(b"content-length:")
        if name and value.strip().isdigit() and int(value) <= _LONGEST_BODY:
            length = int(value)
        elif length is not None and not header.strip():
            body = stream.read(length)
            return body if len(body) == length else None
    return None


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True


class Transport:
    def __init__(self, protocol: LanguageServerProtocol, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._protocol = protocol
        self._incoming = incoming
        self._outgoing = outgoing
        self._inbox: deque[object] = deque()
        self._news = asyncio.Event()
        self._initialized = False
        self._shut_down = False
        self._ended = False
        protocol.set_writer(self)

    async def run(self) -> int:
        """Until the client leaves, with the exit status that the protocol asks for."""
        threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True).start()
        while not self._ended:
            await self._news.wait()
            self._news.clear()
            while self._inbox and not self._ended:
                message = self._inbox.popleft()
                self._take(message)
                # Edits that wait behind this one are made before any of them is checked.
                if not _has_method(message, types.TEXT_DOCUMENT_DID_CHANGE):
                    await asyncio.sleep(0)
        return 0 if self._shut_down else 1

    def write(self, data: bytes) -> None:
        try:
            self._outgoing.write(data)
            self._outgoing.flush()
        except OSError:
            self.close()

    def close(self) -> None:
        self._ended = True
        self._news.set()

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        while True:
            message: object
            try:
                body = _read_body(self._incoming)
                message = EOFError() if body is None else json.loads(body)
            except OSError:
                message = EOFError()
            except (ValueError, RecursionError) as error:
                message = ValueError(str(error))
            self._inbox.append(message)
            try:
                loop.call_soon_threadsafe(self._news.set)
            except RuntimeError:
                return  # the server has ended
            if isinstance(message, EOFError):
                return
            body = message = None  # a whole file's text

    def _take(self, message: object) -> None:
        if isinstance(message, EOFError) or _has_method(message, types.EXIT):
            self.close()
        elif isinstance(message, ValueError):
            self._refuse(None, types.ErrorCodes.ParseError, f"not valid JSON: {message}")
        elif not isinstance(message, dict) or not isinstance(message.get("id", 0), (int, str)):
            self._refuse(None, types.ErrorCodes.InvalidRequest, "a message is an object, with a number or string as id")
        elif (objection := self._objection(message) or self._deliver(message)) is not None:
            if "id" in message and "result" not in message and "error" not in message:
                self._refuse(message["id"], *objection)
            else:
                _log.warning("ignored `%s`: %s", message.get("method", "a response"), objection[1])

    def _objection(self, message: dict[str, Any]) -> tuple[int, str] | None:
        method = message.get("method")
        is_response = method is None and ("result" in message or "error" in message)
        if message.get("jsonrpc") != "2.0" or not (is_response or isinstance(method, str)):
            return types.ErrorCodes.InvalidRequest, "not a JSON-RPC 2.0 message"
        if self._shut_down:
            return types.ErrorCodes.InvalidRequest, "the server has shut down"
        if self._initialized and method == types.INITIALIZE:
            return types.ErrorCodes.InvalidRequest, "the server is already initialized"
        if not self._initialized and method != types.INITIALIZE:
            return types.ErrorCodes.ServerNotInitialized, "`initialize` must come first"
        if "id" in message and not is_response and self._is_cancelled(message["id"]):
            return types.LSPErrorCodes.RequestCancelled, "cancelled"
        return None

    def _is_cancelled(self, request: object) -> bool:
        waiting = [later for later in self._inbox.copy() if _has_method(later, types.CANCEL_REQUEST)]
        return any(isinstance(later, dict) and later.get("params") == {"id": request} for later in waiting)

    def _deliver(self, message: dict[str, Any]) -> tuple[int, str] | None:
        method = message.get("method")
        if method is not None and not self._protocol.get_message_type(method):
            return (types.ErrorCodes.MethodNotFound, f"unknown method `{method}`") if "id" in message else None
        try:
            structured = self._protocol.structure_message(message)  # type: ignore[no-untyped-call,unused-ignore]
        except JsonRpcException:
            return types.ErrorCodes.InvalidParams, f"the parameters of `{method}` are not as the protocol has them"
        try:
            self._protocol.handle_message(structured)
        except Exception as error:
            _log.exception("could not handle `%s`", method)
            return types.ErrorCodes.InternalError, f"{type(error).__name__}: {error}"
        if method == types.INITIALIZE:
            self._initialized = True
            client = structured.params.process_id
            # One that cannot be seen from the start is in another container. On Windows, to ask is to signal.
            if sys.platform != "win32" and client is not None and client > 0 and _is_running(client):
                self._end_with(client)
        self._shut_down = method == types.SHUTDOWN
        return None

    def _end_with(self, client: int) -> None:
        if _is_running(client):
            asyncio.get_running_loop().call_later(_CLIENT_CHECK_SECONDS, self._end_with, client)
        else:
            self.close()

    def _refuse(self, request: object, code: int, reason: str) -> None:
        body = json.dumps({"jsonrpc": "2.0", "id": request, "error": {"code": int(code), "message": reason}}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def _has_method(message: object, method: str) -> bool:
    return isinstance(message, dict) and message.get("method") == method
