"""The open files, their settings, and when their findings are published."""

import asyncio
import gc
import os
import time

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from dmalens.server.open_file import OpenFile
from dmalens.server.simulator import Simulator
from dmalens.server.to_protocol import diagnostic
from dmalens.settings import Settings, SettingsError, SettingsFinder

# Where an edit takes longer than this to answer, wait this long for the next keystroke first.
_SLOW_SECONDS = 0.1
# The simulator starts once typing has paused this long.
_PAUSE_SECONDS = 0.15


class Workspace:
    def __init__(self, server: LanguageServer) -> None:
        self.files: dict[str, OpenFile] = {}
        self._server = server
        self._simulator = Simulator()
        self._complaints: set[str] = set()

    def open(self, item: types.TextDocumentItem) -> None:
        self._drop(item.uri)
        encoding = self._server.workspace.position_encoding or types.PositionEncodingKind.Utf16
        gc.disable()
        try:
            file = self.files[item.uri] = OpenFile(item, getattr(encoding, "value", encoding))
            file.use(self._settings(item.uri, self._finder()))
            self._check(file)
        finally:
            # This moves the new IR to the oldest generation without a look at it.
            gc.freeze()
            gc.unfreeze()
            gc.enable()

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        file = self.files.get(params.text_document.uri)
        if file is None:
            return
        for change in params.content_changes:
            file.change(change)
        file.version = params.text_document.version
        file.stop()
        file.timer = asyncio.get_running_loop().call_later(_SLOW_SECONDS * file.is_slow, self._answer_edit, file)

    def close(self, uri: str) -> None:
        self._drop(uri)
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        gc.collect()

    def reload_settings(self) -> None:
        finder = self._finder()
        for file in self.files.values():
            if file.use(self._settings(file.uri, finder)):
                self._check(file)

    def _drop(self, uri: str) -> None:
        file = self.files.pop(uri, None)
        if file is not None:
            file.stop()

    def _answer_edit(self, file: OpenFile) -> None:
        began = time.perf_counter()
        self._check(file)
        file.is_slow = time.perf_counter() - began > _SLOW_SECONDS

    def _check(self, file: OpenFile) -> None:
        file.stop()
        self._publish(file)
        if file.config.simulate and file.has_design():
            file.simulation = asyncio.get_running_loop().create_task(self._simulate(file))

    async def _simulate(self, file: OpenFile) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        findings = await self._simulator.analyze(file.document.data, file.settings)
        if findings is not None and file.take_findings(findings):
            self._publish(file)

    def _publish(self, file: OpenFile) -> None:
        diagnostics = [diagnostic(file, finding) for finding in file.findings()]
        params = types.PublishDiagnosticsParams(file.uri, diagnostics, file.version)
        self._server.text_document_publish_diagnostics(params)

    def _finder(self) -> SettingsFinder:
        return SettingsFinder(self._server.workspace.root_path)

    def _settings(self, uri: str, finder: SettingsFinder) -> Settings:
        path = to_fs_path(uri) if uri.startswith("file:") else None
        try:
            return finder.for_folder(None if path is None else os.path.dirname(path))
        except SettingsError as error:
            if str(error) not in self._complaints:
                self._complaints.add(str(error))
                message = f"dmalens: {error} (using the default settings meanwhile)"
                self._server.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))
            return Settings()
