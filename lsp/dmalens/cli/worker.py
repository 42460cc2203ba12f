"""Checks files, on all cores if there is enough to do."""

import gc
import os
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from dmalens.baselines import matched
from dmalens.cli.console import Progress
from dmalens.cli.jobs import Job
from dmalens.collector import make_old
from dmalens.model import located
from dmalens.reports import FileReport
from dmalens.sources import STDIN, UNNAMED, Source, SourceError, read_source, replace_source
from dmalens_analysis import findings as core
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.config import Config
from dmalens_analysis.edit.apply import fix_all
from dmalens_parser.document import Document
from dmalens_parser.symbols import symbol_name

# Below this many bytes, starting processes costs more than it saves.
_WORTH_PROCESSES = 500_000
# The collector is off. During a run it is called once there are so many new objects.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Mode(NamedTuple):
    fix: bool
    diff: bool
    unsafe: bool
    expected: bool = False


def report_of(name: str, document: Document, found: list[core.Finding]) -> FileReport:
    return FileReport(name, [located(finding, name, document.lines()) for finding in found])


def read_ir(job: Job) -> Source:
    """Raises SourceError. A generator that crashed leaves a pipe empty, and that must not pass."""
    if job.path.endswith(".py"):
        raise SourceError(f"{job.name}: this is Python, not IR; `dmalens run --dry {job.name}` checks its designs")
    source = read_source(job.path, job.name)
    if job.name == UNNAMED and not source.data.strip():
        way_out = "if it is an editor's buffer, name it with `--stdin-filename`"
        raise SourceError(f"standard input is empty; did the program that feeds it fail? ({way_out})")
    return source


def check_file(job: Job, mode: Mode, progress: Progress | None = None) -> FileReport:
    gc.collect()  # the previous file's IR, which is all cycles
    gc.freeze()
    if progress is not None:
        progress.show(f"Reading {job.name}", _size(job) >= _WORTH_PROCESSES)
    try:
        return _check(job, read_ir(job), mode, progress)
    except SourceError as error:
        return FileReport(job.name, [], str(error))
    except MemoryError:
        return FileReport(job.name, [], f"{job.name}: not checked: out of memory")
    except Exception as error:
        return FileReport(job.name, [], f"{job.name}: internal error: {type(error).__name__}: {error}")


def analysed(
    document: Document, config: Config, name: str, progress: Progress | None
) -> tuple[list[core.Finding], Analysis]:
    has_begun = False

    def between_steps() -> bool:
        nonlocal has_begun
        is_due, running = gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS, analysis.file.running
        if is_due and has_begun:
            gc.collect(0)
        elif is_due:
            make_old()  # What has been made so far is the IR, and no garbage.
        has_begun = True
        if progress is not None and running is not None:
            entry = f"@{symbol_name(running)}" if symbol_name(running) else running.syntax.name
            progress.show(f"Simulating {entry} in {name}")
        return False

    analysis = Analysis(document, config, between_steps)
    return analysis.findings(), analysis


def _check(job: Job, source: Source, mode: Mode, progress: Progress | None) -> FileReport:
    config, document = job.settings.config(), Document(source.data)
    config.wants_fixes = mode.fix or mode.diff
    reports: dict[Document, FileReport] = {}

    def find(document: Document) -> list[core.Finding]:
        every, analysis = analysed(document, config, job.name, progress)
        found = every
        if mode.expected:
            from dmalens_analysis.expected import unexpected

            found = unexpected(every, document.lines())
        report = report_of(job.name, document, found)
        old = matched(report.findings, job.accepted)
        new = [index for index in range(len(found)) if index not in old]
        reports[document] = report._replace(
            findings=[report.findings[index] for index in new],
            proofs=analysis.proofs(),
            accepted=len(every) - len(new),
            stale=len(job.accepted) - len(old),
        )
        return [found[index] for index in new]

    found = find(document)
    report = reports[document]
    if not (mode.fix or mode.diff):
        return report
    fixed = fix_all(document, find, mode.unsafe, found)
    data = fixed.document.data
    if mode.diff:
        return report._replace(fixed=fixed.count, output=unified_diff(job.name, source.data, data))
    if fixed.count and job.path != STDIN:
        try:
            replace_source(source, data)
        except SourceError as error:
            return report._replace(error=str(error))
    output = source.encoded(data) if job.path == STDIN else b""
    return reports[fixed.document]._replace(fixed=fixed.count, output=output)


def unified_diff(name: str, old: bytes, new: bytes) -> bytes:
    import difflib

    path = os.fsencode(name)
    lines = difflib.diff_bytes(difflib.unified_diff, old.splitlines(True), new.splitlines(True), path, path)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(job: Job) -> int:
    return os.path.getsize(job.path) if os.path.isfile(job.path) else 0


def check_files(jobs: list[Job], mode: Mode, progress: Progress) -> Iterator[FileReport]:
    """Returns the reports in the order of the jobs."""
    gc.freeze()
    workers = min(_cores(), len(jobs))
    if workers < 2 or any(job.path == STDIN for job in jobs) or sum(map(_size, jobs)) < _WORTH_PROCESSES:
        yield from (check_file(job, mode, progress) for job in jobs)
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    done = 0
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        chunk = min(max(len(jobs) // (8 * workers), 1), 16)
        reports = pool.map(partial(check_file, mode=mode), jobs, chunksize=chunk)
        for job in jobs:
            progress.show(f"Checking {job.name}", will_take_long=done % chunk == 0)
            yield next(reports)
            done += 1
    except BrokenExecutor:
        cause = "not checked: a worker process was killed, perhaps for lack of memory"
        yield from (FileReport(job.name, [], f"{job.name}: {cause}") for job in jobs[done:])
    finally:
        # After Ctrl-C, the files that the workers have begun could take minutes.
        for worker in multiprocessing.active_children() if done < len(jobs) else []:
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    import multiprocessing
    import signal
    import threading

    def end_with_the_parent() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(1)

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops the pool
    threading.Thread(target=end_with_the_parent, daemon=True).start()
