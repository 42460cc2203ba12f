"""`dmalens check`."""

import argparse
import os
import sys

from dmalens.cli.console import FAILED, FOUND, OK, Progress, complain, say, wants_colour, write_bytes
from dmalens.cli.jobs import Job, Planner
from dmalens.cli.worker import Mode, check_files
from dmalens.reports import FileReport, render
from dmalens.settings import SettingsError
from dmalens.sources import STDIN
from dmalens_sim.model.hazards import counted


def check_command(options: argparse.Namespace) -> int:
    options.paths = options.paths or [os.curdir]
    if STDIN in options.paths and options.watch:
        raise SettingsError("--watch needs files or folders, not standard input")
    if STDIN in options.paths and options.fix and len(options.paths) > 1:
        raise SettingsError("--fix prints the fixed standard input, so it takes no other path beside `-`")
    if options.watch:
        from dmalens.cli.watch import watch

        return watch(options)
    planner = Planner(options)
    return present(run_jobs(planner.jobs(options.paths), options), planner.errors, options)


def run_jobs(jobs: list[Job], options: argparse.Namespace) -> list[FileReport]:
    progress, reports = Progress(len(jobs)), []
    try:
        for report in check_files(jobs, Mode(options.fix, options.diff, options.unsafe_fixes), progress):
            reports.append(report)
            progress.done += 1
    finally:
        progress.clear()
    return reports


def present(reports: list[FileReport], errors: list[str], options: argparse.Namespace) -> int:
    """Print the findings, and return the exit status."""
    write_bytes(b"".join(report.output for report in reports))
    if not options.diff:
        stream = sys.stderr if options.fix and STDIN in options.paths else sys.stdout
        stream.write(render(reports, options.output_format, wants_colour(stream)))
    errors = errors + [report.error for report in reports if report.error]
    for error in errors:
        complain(error)
    checked = [report for report in reports if report.findings or not report.error]
    if not reports and not errors:
        complain(f"no .mlir files in {', '.join(options.paths)}")
    elif checked and options.output_format in ("full", "concise"):
        say(_summary(checked, options))
    failing = ("error", "warning") if options.strict else ("error",)
    found = any(finding.severity in failing for report in reports for finding in report.findings)
    return FAILED if errors else FOUND if found else OK


def _summary(reports: list[FileReport], options: argparse.Namespace) -> str:
    findings = [finding for report in reports for finding in report.findings]
    severities = [finding.severity for finding in findings]
    present = [severity for severity in ("error", "warning", "info", "hint") if severity in severities]
    counts = [counted(severities.count(one), one, "info" if one == "info" else "") for one in present]
    sentences = [f"Checked {counted(len(reports), 'file')}: {', '.join(counts) or 'no findings'}."]
    proved, unproved = (sum(report.proofs[side] for report in reports) for side in (0, 1))
    if proved or unproved:
        sentences.append(f"{counted(proved, 'design')} proved to complete{f', {unproved} not' if unproved else ''}.")
    fixed = sum(report.fixed for report in reports)
    if options.diff or fixed:
        sentences.append(f"{'Would apply' if options.diff else 'Applied'} {counted(fixed, 'fix', 'fixes')}.")
    safeties = [finding.fixes[0].safety for finding in findings if finding.fixes]
    if "safe" in safeties and not (options.fix or options.diff):
        sentences.append(f"{safeties.count('safe')} fixable with `--fix`.")
    if "unsafe" in safeties and not (options.unsafe_fixes and (options.fix or options.diff)):
        sentences.append(f"{safeties.count('unsafe')} fixable with `--fix --unsafe-fixes`.")
    return " ".join(sentences)
