"""`dmalens check`."""

import argparse
import os
import sys
from typing import TextIO

from dmalens.baselines import Baseline
from dmalens.cli.console import FAILED, FOUND, OK, Progress, complain, say, wants_colour, write_bytes
from dmalens.cli.jobs import Job, Planner
from dmalens.cli.outputs import STDOUT, check_outputs
from dmalens.cli.worker import Mode, check_files
from dmalens.model import fails
from dmalens.reports import FileReport, render
from dmalens.settings import SettingsError
from dmalens.sources import STDIN
from dmalens_analysis.config import Config
from dmalens_analysis.findings import SEVERITIES
from dmalens_sim.model.hazards import counted


def check_command(options: argparse.Namespace) -> int:
    options.paths = options.paths or [os.curdir]
    if STDIN in options.paths and options.watch:
        raise SettingsError("--watch needs files or folders, not standard input")
    if STDIN in options.paths and options.fix and len(options.paths) > 1:
        raise SettingsError("--fix prints the fixed standard input, so it takes no other path beside `-`")
    check_report_options(options)
    if options.watch:
        from dmalens.cli.watch import watch

        return watch(options)
    planner = Planner(options)
    jobs = planner.jobs(options.paths)
    if options.write_baseline is not None:
        check_outputs([options.write_baseline], [job.path for job in jobs])
    reports = run_jobs(jobs, options)
    stream = sys.stderr if options.fix and STDIN in options.paths else sys.stdout
    return present(reports, planner, options, stream)


def check_report_options(options: argparse.Namespace) -> None:
    if options.statistics and options.output_format in ("github", "sarif"):
        raise SettingsError(f"--statistics is a table or JSON, and has no form in `{options.output_format}`")
    if options.write_baseline is not None:
        for flag in [flag for flag in ("baseline", "watch", "diff") if getattr(options, flag)]:
            raise SettingsError(f"--write-baseline cannot be combined with --{flag}")
        if options.write_baseline == STDOUT:
            raise SettingsError("--write-baseline takes a file, as the paths in it count from its folder")
        _baseline_to_write(options.write_baseline)


def _baseline_to_write(path: str) -> Baseline:
    """Reading it first keeps any other kind of file from being replaced."""
    return Baseline.read(path) if os.path.isfile(path) and os.path.getsize(path) else Baseline(path)


def run_jobs(jobs: list[Job], options: argparse.Namespace) -> list[FileReport]:
    progress, reports = Progress(len(jobs)), []
    mode = Mode(options.fix, options.diff, options.unsafe_fixes, options.expected)
    try:
        for report in check_files(jobs, mode, progress):
            reports.append(report)
            progress.done += 1
    finally:
        progress.clear()
    return reports


def present(
    reports: list[FileReport], planner: Planner, options: argparse.Namespace, stream: TextIO | None, subject: str = ""
) -> int:
    """Prints the findings, or writes their baseline, and returns the exit status. With no stream, they were shown."""
    write_bytes(b"".join(report.output for report in reports))
    errors = planner.errors + [report.error for report in reports if report.error]
    if options.write_baseline is not None:
        whole = {report.path: report.findings for report in reports if not report.error}
        _baseline_to_write(options.write_baseline).write(
            whole, Config(select=options.select, ignore=options.ignore).reports
        )
        say(f"Accepted {counted(sum(map(len, whole.values())), 'finding')} in {options.write_baseline}.")
        reports = []
    elif options.statistics and stream is not None:
        from dmalens.reports.statistics import statistics

        stream.write(statistics(reports, options.output_format == "json"))
    elif not options.diff and stream is not None:
        stream.write(render(reports, options.output_format, wants_colour(stream)))
    for message in planner.warnings + errors:
        complain(message)
    checked = [report for report in reports if report.findings or not report.error]
    if checked and options.output_format in ("full", "concise"):
        say(_summary(checked, options, subject or counted(len(checked), "file")))
    return FAILED if errors else FOUND if any(fails(report.findings, options.strict) for report in reports) else OK


def _summary(reports: list[FileReport], options: argparse.Namespace, subject: str) -> str:
    findings = [finding for report in reports for finding in report.findings]
    severities = [finding.severity for finding in findings]
    present = [severity for severity in SEVERITIES if severity in severities]
    counts = [counted(severities.count(one), one, "info" if one == "info" else "") for one in present]
    sentences = [f"Checked {subject}: {', '.join(counts) or 'no findings'}."]
    proved, unproved = (sum(report.proofs[side] for report in reports) for side in (0, 1))
    if proved or unproved:
        sentences.append(f"{counted(proved, 'design')} proved to complete{f', {unproved} not' if unproved else ''}.")
    if accepted := sum(report.accepted for report in reports):
        sentences.append(f"{counted(accepted, 'finding')} accepted.")
    if stale := sum(report.stale for report in reports):
        sentences.append(f"{counted(stale, 'entry', 'entries')} of the baseline no longer needed.")
    fixed = sum(report.fixed for report in reports)
    if options.diff or fixed:
        sentences.append(f"{'Would apply' if options.diff else 'Applied'} {counted(fixed, 'fix', 'fixes')}.")
    safeties = [finding.fixes[0].safety for finding in findings if finding.fixes]
    if "safe" in safeties and not (options.fix or options.diff):
        sentences.append(f"{safeties.count('safe')} fixable with `--fix`.")
    if "unsafe" in safeties and not (options.unsafe_fixes and (options.fix or options.diff)):
        sentences.append(f"{safeties.count('unsafe')} fixable with `--fix --unsafe-fixes`.")
    return " ".join(sentences)
