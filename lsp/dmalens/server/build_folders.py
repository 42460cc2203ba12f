"""Checks the files of the watched folders whenever a build writes them.

It polls, as `check --watch` does: editors' watchers skip ignored folders, and lose one that a clean build removes.
"""

import asyncio
import os
import time
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from dmalens.server import jobs
from dmalens.server.open_file import Text
from dmalens.server.pushed import Placed, Pushed
from dmalens.server.worker import JobError
from dmalens.server.workspace import Workspace
from dmalens.settings import Settings
from dmalens.sources import Stamp, mlir_files, stamp_of
from dmalens_analysis.findings import ERROR, WARNING
from dmalens_parser.lines import Lines

_INTERVAL_SECONDS = 0.5
_REST_PER_LISTING = 10  # so that a huge folder takes a small share of a core


class _Checked(NamedTuple):
    stamp: Stamp
    settings: Settings
    own: list[types.Diagnostic]
    at_origins: list[Placed]


def _stamps(folders: list[str]) -> dict[str, Stamp]:
    paths = [path for folder in folders for path in mlir_files(folder, [])]
    return {path: stamp for path in paths if (stamp := stamp_of(path)) is not None}


class BuildFolders:
    def __init__(self, workspace: Workspace, pushed: Pushed) -> None:
        self._workspace = workspace
        self._pushed = pushed
        self._worker = workspace.new_worker()
        self._folders: list[str] = []
        self._task: asyncio.Task[None] | None = None
        self._checked: dict[str, _Checked] = {}

    def follow_settings(self) -> None:
        workspace = self._workspace
        folders = []
        for root in workspace.folders():
            settings = workspace.settings_for(root)
            base = root if workspace.client_settings.overrides.get("watch") else settings.folder
            folders += [os.path.normpath(os.path.join(base, name)) for name in settings.watch]
        if folders != self._folders:
            if self._task is not None:
                self._task.cancel()
            self._folders, self._checked = folders, {}
            self._task = asyncio.get_running_loop().create_task(self._watch()) if folders else None
            self._show()

    def _show(self) -> None:
        own = [(Path(path).as_uri(), one) for path, checked in self._checked.items() for one in checked.own]
        self._pushed.replace("", own + [one for checked in self._checked.values() for one in checked.at_origins])

    async def _watch(self) -> None:
        earlier: dict[str, Stamp] | None = None
        while True:
            began = time.monotonic()
            stamps = await asyncio.to_thread(_stamps, self._folders)
            pause = max(_INTERVAL_SECONDS, _REST_PER_LISTING * (time.monotonic() - began))
            stale: list[tuple[str, Stamp, Settings]] = []
            current: dict[str, _Checked] = {}
            for path, stamp in stamps.items():
                settings, checked = self._workspace.settings_of(path), self._checked.get(path)
                if checked is not None and (checked.stamp, checked.settings) == (stamp, settings):
                    current[path] = checked
                # One that differs from a moment ago is still being written.
                elif (earlier is None or earlier.get(path) == stamp) and not self._is_excluded(path, settings):
                    stale.append((path, stamp, settings))
            if len(current) < len(self._checked):
                self._checked = current
                self._show()
            for path, stamp, settings in stale:
                await self._check(path, stamp, settings)
            earlier = stamps
            await asyncio.sleep(pause)

    def _is_excluded(self, path: str, settings: Settings) -> bool:
        """A folder that is watched by name is meant, even if `exclude` has it."""
        around = [folder for folder in self._folders if path.startswith(folder + os.sep)]
        patterns = [settings._replace(exclude=(pattern,)) for pattern in settings.exclude]
        return any(one.excludes(path) and not any(map(one.excludes, around)) for one in patterns)

    async def _check(self, path: str, stamp: Stamp, settings: Settings) -> None:
        diagnostics = self._workspace.diagnostics
        checked = _Checked(stamp, settings, [], [])
        try:
            data, findings = await self._worker.run(jobs.check_path, path, settings)
        except JobError as error:
            top = types.Range(types.Position(0, 0), types.Position(0, 0))
            reason = f"not checked: {str(error).removeprefix(f'{path}: ')}"
            checked.own.append(types.Diagnostic(top, reason, types.DiagnosticSeverity.Information, source="dmalens"))
        else:
            text = Text(Path(path).as_uri(), Lines(data), self._workspace.client.column_unit())
            checked.own.extend(diagnostics.of(text, finding) for finding in findings)
            serious = (diagnostics.at_origin(text, one) for one in findings if one.severity in (ERROR, WARNING))
            checked.at_origins.extend(found for found in serious if found is not None)
        if stamp_of(path) == stamp:
            self._checked[path] = checked
            self._show()
