"""`dmalens sim`."""

import argparse
import gc
import json
import os

from dmalens.cli.console import FOUND, OK, say
from dmalens.cli.jobs import Job, Planner, is_named_argument
from dmalens.reports import simulation
from dmalens.runs import check_names, run_entries
from dmalens.settings import SettingsError
from dmalens.sources import read_source
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.simulation import request_for
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.symbols import symbol_name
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


def _save(outcome: Outcome, folder: str) -> None:
    import numpy

    os.makedirs(folder, exist_ok=True)
    for index, values in enumerate(outcome.outputs):
        path = os.path.join(folder, f"{symbol_name(outcome.entry)}_{index}.npy")
        values = [shown(value) if isinstance(value, tuple) else value for value in values]
        numpy.save(path, numpy.array([numpy.nan if value is None else value for value in values]))
        if None in values:
            say(f"{path}: {values.count(None)} elements are unknown, and are saved as NaN")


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
    analysis = Analysis(document, job.settings.config())
    file = analysis.file
    request = request_from(options, file, job.name)
    request.traces = (options.trace, options.html) != (None, None)
    outcomes, is_refused = run_entries(analysis, job.name, options.entry, request)
    if options.trace is not None:
        with open(options.trace, "w", encoding="utf-8") as trace:
            json.dump(simulation.chrome_trace(outcomes), trace)
    if options.html is not None:
        from dmalens import views

        page = views.render(document, file.config, job.name, outcomes)
        with open(options.html, "w", encoding="utf-8", newline="") as out:
            out.write(page)
    if options.output_dir is not None:
        for outcome in outcomes:
            _save(outcome, options.output_dir)
    return outcomes, is_refused


def sim_command(options: argparse.Namespace) -> int:
    gc.enable()
    gc.set_threshold(200_000)
    job = Planner(options).job(options.path)
    document = Document(read_source(job.path, job.name).data)
    outcomes, is_refused = simulated(options, job, document)
    report = simulation.Report(job.name, document.lines())
    print(report.as_json(outcomes) if options.output_format == "json" else report.as_text(outcomes))
    return FOUND if is_refused or any(outcome.status in (DEADLOCK, FAULT) for outcome in outcomes) else OK
