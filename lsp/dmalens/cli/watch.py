"""`dmalens check --watch`. It polls, which also works on network and container mounts."""

import argparse
import gc
import sys
import time

from dmalens.cli.check import present, run_jobs
from dmalens.cli.console import OK, say
from dmalens.cli.jobs import Job, Planner
from dmalens.reports import FileReport
from dmalens.sources import Stamp, stamp_of

_INTERVAL_SECONDS = 0.3

Version = tuple[Job, Stamp | None]


def watch(options: argparse.Namespace) -> int:
    """Checks until interrupted. Only files whose text or settings changed are checked again."""
    reports: dict[Version, FileReport] = {}
    shown: tuple[list[Version], list[str]] | None = None
    try:
        while True:
            planner = Planner(options)
            stamps = [(job, stamp_of(job.path)) for job in planner.jobs(options.paths)]
            if shown != (stamps, planner.errors):
                shown = stamps, planner.errors
                stale = [stamp for stamp in stamps if stamp not in reports]
                reports |= zip(stale, run_jobs([job for job, _ in stale], options), strict=True)
                reports = {stamp: reports[stamp] for stamp in stamps}
                if sys.stdout.isatty():
                    sys.stdout.write("\x1b[2J\x1b[H")
                present(list(reports.values()), planner, options, sys.stdout)
                _announce()
            gc.collect()
            time.sleep(_INTERVAL_SECONDS)
    except KeyboardInterrupt:
        return OK


def await_change(paths: list[str]) -> None:
    stamps = list(map(stamp_of, paths))
    _announce()
    while list(map(stamp_of, paths)) == stamps:
        time.sleep(_INTERVAL_SECONDS)


def _announce() -> None:
    say(f"[{time.strftime('%X')}] Watching for changes. Ctrl-C stops.")
