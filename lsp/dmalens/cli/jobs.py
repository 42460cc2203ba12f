"""Finds the files to check, and the settings of each."""

import argparse
import os
from typing import NamedTuple

from dmalens.settings import Settings, SettingsError, SettingsFinder
from dmalens.sources import STDIN, mlir_files


def is_named_argument(text: str) -> bool:
    return "=" in text and not text.endswith(".npy")


class Job(NamedTuple):
    path: str
    name: str  # as it is reported
    settings: Settings


class Planner:
    def __init__(self, options: argparse.Namespace) -> None:
        self.errors: list[str] = []
        self._stdin_name: str | None = options.stdin_filename
        self._finder = SettingsFinder(os.curdir)
        flags = ("toolchain", "device", "max-pushes", "select", "ignore", "simulate")
        self._flags = {flag: getattr(options, flag.replace("-", "_"), None) for flag in flags}
        self._flags["args"] = dict(one.split("=", 1) for one in getattr(options, "arg", []) if is_named_argument(one))
        self._flags["kernel-cycles"] = dict(getattr(options, "kernel_cycles", []))
        self._flags["kernel-traces"] = getattr(options, "kernel_trace", None)
        Settings().updated(self._flags, "command line")

    def job(self, path: str) -> Job:
        """Raises SettingsError."""
        place = (self._stdin_name or "") if path == STDIN else path
        settings = self._finder.for_folder(os.path.dirname(place))
        return Job(path, place or "<stdin>", settings.updated(self._flags, "command line"))

    def jobs(self, paths: list[str]) -> list[Job]:
        """What goes wrong is added to `errors`. A file that is named outright is never excluded."""
        found: dict[str, Job] = {}
        for given in paths:
            is_folder = given != STDIN and os.path.isdir(given)
            for path in mlir_files(given, self.errors) if is_folder else [given]:
                try:
                    job = self.job(path)
                except SettingsError as error:
                    if str(error) not in self.errors:
                        self.errors.append(str(error))
                    continue
                if not (is_folder and job.settings.excludes(path)):
                    found.setdefault(os.path.realpath(path), job)
        return list(found.values())
