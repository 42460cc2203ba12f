"""The least that is needed to time a language server over its standard streams."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

_INCREMENTAL = 2


class Answer(NamedTuple):
    milliseconds: float
    lines: list[int]  # of the diagnostics


class Client:
    def __init__(self, command: list[str], path: Path) -> None:
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=path.parent
        )
        self._uri = path.as_uri()
        self._version = 0
        self._requests = 1
        self.state = ""  # as dmalens last reported it
        self._lines: list[str] = []
        self._write(_message("initialize", {"processId": None, "rootUri": None, "capabilities": {}}, id=1))
        self._takes_ranges = self._receive()["result"]["capabilities"]["textDocumentSync"]["change"] == _INCREMENTAL
        self._write(_message("initialized", {}))

    def open(self, text: str) -> Answer:
        self._lines = text.split("\n")
        item = {"uri": self._uri, "languageId": "mlir", "version": self._version, "text": text}
        return self._time(_message("textDocument/didOpen", {"textDocument": item}))

    def edit(self, line: int, start: int, end: int, text: str) -> Answer:
        """Sent as an editor would: the range, or the whole text to a server that asks for it."""
        self._version += 1
        self._lines[line] = self._lines[line][:start] + text + self._lines[line][end:]
        at = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        change = {"range": at, "text": text} if self._takes_ranges else {"text": "\n".join(self._lines)}
        params = {"textDocument": {"uri": self._uri, "version": self._version}, "contentChanges": [change]}
        return self._time(_message("textDocument/didChange", params))

    def hover(self, line: int, character: int) -> float:
        """The milliseconds until the answer, which must have something to say."""
        self._requests += 1
        params = {"textDocument": {"uri": self._uri}, "position": {"line": line, "character": character}}
        began = time.perf_counter()
        self._write(_message("textDocument/hover", params, id=self._requests))
        while "method" in (answer := self._receive()) or answer["id"] != self._requests:
            pass
        if not answer.get("result"):
            raise RuntimeError(f"a hover on line {line} was answered with {answer}")
        return (time.perf_counter() - began) * 1000

    def wait_until_idle(self) -> None:
        while self.state != "idle":
            self._receive()

    def megabytes(self, field: str) -> float:
        """`VmHWM` is the peak, and `VmRSS` what it holds now."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _time(self, message: bytes) -> Answer:
        began = time.perf_counter()
        self._write(message)
        while (answer := self._receive()).get("method") != "textDocument/publishDiagnostics":
            pass
        lines = [found["range"]["start"]["line"] for found in answer["params"]["diagnostics"]]
        return Answer((time.perf_counter() - began) * 1000, lines)

    def _write(self, message: bytes) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write(message)
        self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process.stdout is not None
        length = 0
        while header := self._process.stdout.readline().strip():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
        if not length:
            raise RuntimeError(f"{self._process.args!r} stopped answering")
        message = json.loads(self._process.stdout.read(length))
        if message.get("method") == "dmalens/status":
            self.state = message["params"]["state"]
        return message


def _message(method: str, params: object, **more: object) -> bytes:
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
