"""Finds the files to check, and the settings of each."""

import argparse
import os
from typing import NamedTuple

from dmalens.baselines import Accepted, Baseline
from dmalens.settings import COMMAND_LINE, FILE_NAMES, Settings, SettingsError, SettingsFinder
from dmalens.sources import STDIN, UNNAMED, mlir_files


def is_named_argument(text: str) -> bool:
    return "=" in text and not text.endswith(".npy")


def _by_pattern(pairs: list[tuple[str, str]] | None) -> dict[str, list[str]] | None:
    return {pattern: [code for one, code in pairs if one == pattern] for pattern, _ in pairs} if pairs else None


def _nothing_in(folder: str, excluded: int) -> str:
    if excluded:
        return f"warning: nothing to check in {folder}: `exclude` matches all of its .mlir files"
    return f"warning: no .mlir files in {folder}; `dmalens run` checks a Python design"


class Job(NamedTuple):
    path: str
    name: str  # as it is reported
    settings: Settings
    accepted: tuple[Accepted, ...] = ()  # by a baseline

    def inputs(self) -> list[str]:
        settings = [os.path.join(self.settings.folder, name) for name in FILE_NAMES]
        return [self.path, self.name, *settings, *(trace.path for trace in self.settings.kernel_traces)]


class Planner:
    def __init__(self, options: argparse.Namespace) -> None:
        self.errors: list[str] = []
        self._stdin_name: str | None = options.stdin_filename
        self.warnings: list[str] = []
        baseline: str | None = getattr(options, "baseline", None)
        self._baseline = None if baseline is None else Baseline.read(baseline)
        self._finder = SettingsFinder(os.curdir)
        flags = ("toolchain", "device", "max-pushes", "select", "ignore", "simulate", "python")
        self._flags = {flag: getattr(options, flag.replace("-", "_"), None) for flag in flags}
        self._flags["args"] = dict(one.split("=", 1) for one in getattr(options, "arg", []) if is_named_argument(one))
        self._flags["kernel-cycles"] = dict(getattr(options, "kernel_cycles", []))
        self._flags["kernel-traces"] = getattr(options, "kernel_trace", None)
        self._flags["severity"] = dict(one.split("=", 1) for one in getattr(options, "severity", []))
        for flag in ("per-file-ignores", "extend-per-file-ignores"):
            self._flags[flag] = _by_pattern(getattr(options, flag.replace("-", "_"), None))
        Settings().updated(self._flags, COMMAND_LINE)

    def job(self, path: str, is_script: bool = False) -> Job:
        """Raises SettingsError. The findings of a script lie in many files, each with its own ignores."""
        place = (self._stdin_name or "") if path == STDIN else path
        settings = self._finder.for_folder(os.path.dirname(place))
        name = place or UNNAMED
        accepted = () if self._baseline is None else self._baseline.of(name)
        return Job(
            path, name, settings.updated(self._flags, COMMAND_LINE).for_file(None if is_script else place), accepted
        )

    def jobs(self, paths: list[str]) -> list[Job]:
        """What goes wrong is added to `errors`. A file that is named outright is never excluded."""
        found: dict[str, Job] = {}
        for given in paths:
            is_folder = given != STDIN and os.path.isdir(given)
            paths, excluded = list(mlir_files(given, self.errors)) if is_folder else [given], 0
            for path in paths:
                try:
                    job = self.job(path)
                except SettingsError as error:
                    if str(error) not in self.errors:
                        self.errors.append(str(error))
                    continue
                if is_folder and job.settings.excludes(path):
                    excluded += 1
                else:
                    found.setdefault(os.path.realpath(path), job)
            if excluded == len(paths):
                self.warnings.append(_nothing_in(given, excluded))
        return list(found.values())
