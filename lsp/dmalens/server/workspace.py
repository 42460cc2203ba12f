"""The open files, their settings, and when their findings are published."""

import asyncio
import gc
import inspect
import logging
import os
import time
from collections.abc import Callable
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from dmalens.collector import collector_paused, give_memory_back, make_old
from dmalens.server import jobs
from dmalens.server.checkers import Checkers
from dmalens.server.client import Client
from dmalens.server.client_settings import ClientSettings
from dmalens.server.diagnostics import Diagnostics
from dmalens.server.open_file import OpenFile, path_of
from dmalens.server.snapshots import NO_SIMULATION, Snapshot
from dmalens.server.verdicts import verdict
from dmalens.server.worker import JobError, Worker
from dmalens.settings import Settings, SettingsError, SettingsFinder
from dmalens_sim.model.outcome import COMPLETED

STATUS = "dmalens/status"

# Where an edit takes longer than this to answer, wait this long for the next keystroke first.
_SLOW_SECONDS = 0.1
# The simulator starts once typing has paused this long.
_PAUSE_SECONDS = 0.15
# A hover waits this long for the runs that say what a deeper fifo would gain.
_ADVICE_SECONDS = 0.7

_log = logging.getLogger(__name__)


def _shown(file: OpenFile) -> list[Snapshot]:
    return [finding._replace(fixes=[]) for finding in file.findings()]


class Workspace:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self.client = Client(server)
        self.files: dict[str, OpenFile] = {}
        self.diagnostics = Diagnostics()
        self.client_settings = ClientSettings(self.client.complain_once)
        self._workers: list[Worker] = []
        self._checkers = Checkers(self.new_worker)
        self._finder: SettingsFinder | None = None

    def new_worker(self) -> Worker:
        """Each kind of work has its own, so that none waits for another's simulation."""
        self._workers.append(Worker())
        return self._workers[-1]

    def answer(self, method: str, handler: Callable[[OpenFile, Any], object], options: object = None) -> None:
        """Register a request about one open file. For any other file the answer is null."""

        def at_once(params: Any) -> object:
            file = self.files.get(params.text_document.uri)
            return None if file is None else handler(file, params)

        async def in_time(params: Any) -> object:
            answer = at_once(params)
            return await answer if inspect.isawaitable(answer) else answer

        self.server.feature(method, options)(in_time if inspect.iscoroutinefunction(handler) else at_once)

    def folders(self) -> list[str]:
        known = self.server.workspace
        paths = [path_of(folder.uri) for folder in known.folders.values()] or [known.root_path]
        return [path for path in paths if path]

    def open(self, item: types.TextDocumentItem) -> None:
        self._drop(item.uri)
        self.server.protocol.notify(STATUS, {"uri": item.uri, "state": "analyzing"})
        self._finder = None
        gc.disable()
        try:
            file = self.files[item.uri] = OpenFile(item, self.client.column_unit())
            file.use(self.settings_of(file.path))
            self._check(file)
        finally:
            make_old()
            gc.enable()

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        uri, version = params.text_document.uri, params.text_document.version
        file = self.files.get(uri)
        if file is None or version <= file.version:
            _log.warning("ignored version %d of %s: %s", version, uri, "it is not newer" if file else "it is not open")
            return
        file.stop()
        file.version = version
        for change in params.content_changes:
            file.change(change)
        if file.is_slow:
            self._report(file, "analyzing")
        file.timer = asyncio.get_running_loop().call_later(_SLOW_SECONDS * file.is_slow, self._answer_edit, file)

    def close(self, uri: str) -> None:
        self._drop(uri)
        if not self.client.pulls_diagnostics():
            self.client.publish(uri, [])
        self._checkers.forget(uri)
        give_memory_back()

    def reload_settings(self) -> None:
        self._finder = None
        changed = [file for file in self.files.values() if file.use(self.settings_of(file.path))]
        for file in changed:
            self._check(file)
        if changed:
            stale = (types.WORKSPACE_CODE_LENS_REFRESH, types.WORKSPACE_INLAY_HINT_REFRESH)
            self.client.refresh(types.WORKSPACE_DIAGNOSTIC_REFRESH, *stale)

    def settings_of(self, path: str | None) -> Settings:
        return self.settings_for(os.path.dirname(path or "")).for_file(path)

    def settings_for(self, folder: str) -> Settings:
        root = next(iter(self.folders()), None)
        self._finder = self._finder or SettingsFinder(root, self.client.complain_once)
        try:
            settings = self._finder.for_folder(folder or None)
        except SettingsError as error:
            self.client.complain_once(f"{error} (using the default settings meanwhile)")
            settings = Settings()
        return self.client_settings.over(settings._replace(folder=settings.folder or root or os.curdir))

    def diagnostics_of(self, file: OpenFile) -> list[types.Diagnostic]:
        return [self.diagnostics.of(file, finding) for finding in file.findings()]

    async def worth_of_object(self, file: OpenFile, fifo: int) -> list[str]:
        """Says what one more object would bring the fifo that starts there. The runs for that begin only now."""
        if file.simulating or all(run.status != COMPLETED for run in file.simulation.runs.values()):
            return []
        task = file.advising = file.advising or asyncio.get_running_loop().create_task(self._advise(file))
        await asyncio.wait([task], timeout=_ADVICE_SECONDS)
        if not task.done():
            return ["What one more object would gain is being simulated; look again in a moment"]
        return [] if task.cancelled() else task.result().get(fifo, [])

    async def _advise(self, file: OpenFile) -> dict[int, list[str]]:
        try:
            return await self._checkers.for_file(file.uri).run(jobs.one_more_object, file.document.data, file.settings)
        except JobError as error:
            self.client.complain_once(f"the simulator gave no result: {error}")
            return {}

    def shut_down(self) -> None:
        for file in self.files.values():
            file.stop()
        for worker in self._workers:
            worker.close()
        self.diagnostics.close()

    def _drop(self, uri: str) -> None:
        file = self.files.pop(uri, None)
        if file is not None:
            file.stop()

    def _answer_edit(self, file: OpenFile) -> None:
        began = time.perf_counter()
        with collector_paused():  # The answer goes out before the garbage is looked at.
            self._check(file)
        file.is_slow = time.perf_counter() - began > _SLOW_SECONDS

    def _check(self, file: OpenFile) -> None:
        file.stop()
        if not self.client.pulls_diagnostics():
            self.client.publish(file.uri, self.diagnostics_of(file), file.version)
        if file.needs_worker():
            file.simulating = asyncio.get_running_loop().create_task(self._simulate(file))
        self._report(file, "simulating" if file.simulating else "idle")

    async def _simulate(self, file: OpenFile) -> None:
        """Every edit cancels this, so what it gets is of the text that the editor has."""
        await asyncio.sleep(_PAUSE_SECONDS)
        before = _shown(file)
        try:
            worker = self._checkers.for_file(file.uri)
            file.take(await worker.run(jobs.check, file.document.data, file.settings, file.simulation))
        except JobError as error:
            self.client.complain_once(f"the simulator gave no result: {error}")
            file.take(NO_SIMULATION, has_failed=True)
        file.simulating = None
        if _shown(file) != before:
            if self.client.pulls_diagnostics():
                self.client.refresh(types.WORKSPACE_DIAGNOSTIC_REFRESH)
            else:
                self.client.publish(file.uri, self.diagnostics_of(file), file.version)
        if self.client_settings.code_lens:
            self.client.refresh(types.WORKSPACE_CODE_LENS_REFRESH)
        self._report(file, "idle")

    def _report(self, file: OpenFile, state: str) -> None:
        status: dict[str, object] = {"uri": file.uri, "state": state}
        if state == "idle":
            runs, hides_error = list(file.simulation.runs.values()), file.hides_error(0, len(file.document.data))
            status["verdict"], status["level"] = verdict(file.findings(), runs, file.gap_in_all(), hides_error)
        if status != file.status:
            file.status = status
            self.server.protocol.notify(STATUS, status)
