"""What the editor can do, and the things that the server tells it unasked."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager, suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from dmalens_analysis.wording import printable

_LAST_OF_THE_FIRST_KINDS = 18
_REFRESHES = {
    types.WORKSPACE_DIAGNOSTIC_REFRESH: "diagnostics",
    types.WORKSPACE_CODE_LENS_REFRESH: "code_lens",
    types.WORKSPACE_INLAY_HINT_REFRESH: "inlay_hint",
}


def failure(reason: str) -> JsonRpcException:
    """Returns the error for a request that was understood and cannot be met. Editors show its text."""
    return JsonRpcException(reason, types.LSPErrorCodes.RequestFailed)


def outdated() -> JsonRpcException:
    return JsonRpcException("the file has changed meanwhile", types.LSPErrorCodes.ContentModified)


class Client:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self._complaints: set[str] = set()

    def can(self, capability: str) -> Any:
        found: Any = self.server.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def kinds(self, capability: str) -> Container[int]:
        """A client that lists no kinds of symbol or completion knows those of the protocol's first version."""
        return {int(kind) for kind in self.can(f"{capability}.value_set") or range(1, _LAST_OF_THE_FIRST_KINDS + 1)}

    def pulls_diagnostics(self) -> bool:
        """One that cannot be told to ask again would never see the simulator's findings, so it is pushed to."""
        return bool(self.can("text_document.diagnostic") and self.can("workspace.diagnostics.refresh_support"))

    def column_unit(self) -> str:
        encoding = self.server.workspace.position_encoding or types.PositionEncodingKind.Utf16
        return str(getattr(encoding, "value", encoding))

    def publish(self, uri: str, diagnostics: list[types.Diagnostic], version: int | None = None) -> None:
        self.server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))

    def refresh(self, *methods: str) -> None:
        for method in methods:
            if self.can(f"workspace.{_REFRESHES[method]}.refresh_support"):
                self.server.protocol.send_request(method)

    def show(self, message: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        self.server.window_show_message(types.ShowMessageParams(kind, f"dmalens: {printable(message)}"))

    def complain_once(self, message: str) -> None:
        if message not in self._complaints:
            self._complaints.add(message)
            self.show(message, types.MessageType.Error)

    @asynccontextmanager
    async def progress(self, title: str, token: types.ProgressToken | None = None) -> AsyncIterator[None]:
        """Shows a progress item, whose button cancels the current task."""
        progress, task = self.server.work_done_progress, asyncio.current_task()
        if token is None and self.can("window.work_done_progress"):
            with suppress(JsonRpcException):
                made = str(uuid.uuid4())
                await self.server.window_work_done_progress_create_async(types.WorkDoneProgressCreateParams(made))
                token = made
        if token is None or task is None:
            yield
            return
        progress.begin(token, types.WorkDoneProgressBegin(title, cancellable=True))
        progress.tokens[token].add_done_callback(lambda _: task.cancel())
        try:
            yield
        finally:
            progress.end(token, types.WorkDoneProgressEnd())
