"""`dmalens sim`."""

import argparse
import gc
import json
import os
import sys
from typing import TextIO

from dmalens.cli.console import FOUND, OK, say
from dmalens.cli.jobs import Job, Planner, is_named_argument
from dmalens.cli.outputs import STDOUT, check_outputs, file_name, write_output
from dmalens.reports import simulation
from dmalens.runs import check_names, run_entries
from dmalens.settings import SettingsError
from dmalens.sources import read_source
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.simulation import request_for
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.symbols import symbol_name
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.outcome import DEADLOCK, FAULT, Outcome, shown
from dmalens_sim.model.request import Request, split_list


def _elements(argument: str) -> list[str]:
    if not argument.endswith(".npy"):
        return split_list(argument)
    import numpy

    try:
        return [str(number) for number in numpy.load(argument, allow_pickle=False).reshape(-1).tolist()]
    except (OSError, ValueError, EOFError) as error:
        raise SettingsError(f"{argument}: {getattr(error, 'strerror', None) or 'not a NumPy array file'}") from None


def _save(outcomes: list[Outcome], folder: str, inputs: list[str], outputs: list[str | None]) -> None:
    """Entry points of one name are told apart by number."""
    import numpy

    names = [file_name(str(symbol_name(outcome.entry))) for outcome in outcomes]
    names = [f"{name}-{names[:at].count(name) + 1}" if name in names[:at] else name for at, name in enumerate(names)]
    saved = [
        (os.path.join(folder, f"{name}_{index}.npy"), values)
        for name, outcome in zip(names, outcomes, strict=True)
        for index, values in enumerate(outcome.outputs)
    ]
    check_outputs([*outputs, *(path for path, _ in saved)], inputs)
    os.makedirs(folder, exist_ok=True)
    for path, values in saved:
        values = [shown(value) if isinstance(value, tuple) else value for value in values]
        numpy.save(path, numpy.array([numpy.nan if value is None else value for value in values]))
        if unknown := values.count(None):
            say(f"{path}: {counted(unknown, 'unknown element')} saved as NaN")


def _inputs(options: argparse.Namespace, job: Job) -> list[str]:
    return [*job.inputs(), *(argument for argument in options.arg if argument.endswith(".npy"))]


def report_stream(options: argparse.Namespace) -> TextIO:
    return sys.stderr if STDOUT in (options.trace, options.html) else sys.stdout


def request_from(options: argparse.Namespace, file: File, name: str) -> Request:
    check_names([one.partition("=")[0] for one in options.arg if is_named_argument(one)], file.document, name)
    request = request_for(file)
    positional = [_elements(argument) for argument in options.arg if not is_named_argument(argument)]
    request.positional, request.dispatches = positional or None, options.dispatches
    return request


def wants_files(options: argparse.Namespace) -> bool:
    return (options.trace, options.html, options.output_dir) != (None, None, None)


def simulated(options: argparse.Namespace, job: Job, document: Document) -> tuple[list[Outcome], bool]:
    """Runs the entries and writes the files that were asked for. Also returns whether `check` refuses one."""
    check_outputs([options.trace, options.html], _inputs(options, job))
    analysis = Analysis(document, job.settings.config())
    file = analysis.file
    request = request_from(options, file, job.name)
    request.traces = (options.trace, options.html) != (None, None)
    outcomes, is_refused = run_entries(analysis, job.name, options.entry, request)
    if options.trace is not None:
        write_output(options.trace, json.dumps(simulation.chrome_trace(outcomes)).encode())
    if options.html is not None:
        from dmalens import views

        write_output(options.html, views.render(analysis, job.name, outcomes, request).encode())
    if options.output_dir is not None:
        _save(outcomes, options.output_dir, _inputs(options, job), [options.trace, options.html])
    return outcomes, is_refused


def sim_command(options: argparse.Namespace) -> int:
    gc.enable()
    gc.set_threshold(200_000)
    job = Planner(options).job(options.path)
    document = Document(read_source(job.path, job.name).data)
    outcomes, is_refused = simulated(options, job, document)
    report = simulation.Report(job.name, document.lines())
    print(
        report.as_json(outcomes) if options.output_format == "json" else report.as_text(outcomes),
        file=report_stream(options),
    )
    return FOUND if is_refused or any(outcome.status in (DEADLOCK, FAULT) for outcome in outcomes) else OK
