"""`dmalens check --watch`. It polls, which also works on network and container mounts."""

import argparse
import gc
import os
import sys
import time

from dmalens.cli.check import present, run_jobs
from dmalens.cli.console import OK, say
from dmalens.cli.jobs import Job, Planner
from dmalens.reports import FileReport

_INTERVAL_SECONDS = 0.3

Stamp = tuple[Job, tuple[int, int, int] | None]


def _stamp(job: Job) -> Stamp:
    try:
        status = os.stat(job.path)
    except OSError:
        return job, None
    return job, (status.st_mtime_ns, status.st_size, status.st_ino)


def watch(options: argparse.Namespace) -> int:
    """Until interrupted. Only files whose text or settings changed are checked again."""
    reports: dict[Stamp, FileReport] = {}
    shown: tuple[list[Stamp], list[str]] | None = None
    try:
        while True:
            planner = Planner(options)
            stamps = [_stamp(job) for job in planner.jobs(options.paths)]
            if shown != (stamps, planner.errors):
                shown = stamps, planner.errors
                stale = [stamp for stamp in stamps if stamp not in reports]
                reports |= zip(stale, run_jobs([job for job, _ in stale], options), strict=True)
                reports = {stamp: reports[stamp] for stamp in stamps}
                if sys.stdout.isatty():
                    sys.stdout.write("\x1b[2J\x1b[H")
                present(list(reports.values()), planner.errors, options)
                say(f"[{time.strftime('%X')}] Watching for changes. Ctrl-C stops.")
            gc.collect()
            time.sleep(_INTERVAL_SECONDS)
    except KeyboardInterrupt:
        return OK
