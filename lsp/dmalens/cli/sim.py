"""`dmalens sim`."""

import argparse
import gc
import json
import os
import re

from dmalens.cli.console import FOUND, OK, say
from dmalens.cli.jobs import Job, Planner, is_named_argument
from dmalens.reports import simulation
from dmalens.settings import SettingsError, unknown
from dmalens.sources import read_source
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.simulation import designs_of, request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import symbol_name
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, Outcome, shown
from dmalens_sim.model.request import BadInputError, Request, split_list


def chosen_entries(file: File, wanted: str | None, path: str) -> list[Op]:
    found = designs_of(file)
    functions = [unit.op for unit in file.units if unit.op.spec.effect is Effect.FUNCTION and unit.op not in found]
    if wanted is not None:
        named = [op for op in found + functions if symbol_name(op) == wanted.lstrip("@")]
        if not named:
            message = f"{path}: " + unknown("entry", wanted, [symbol_name(op) or "" for op in found + functions])
            raise SettingsError(message)
        return named
    if found:
        return found
    mains = [op for op in functions if symbol_name(op) == "main" or len(functions) == 1]
    if not mains:
        advice = "name a function with `--entry`" if functions else "it has no sequence, device or function"
        raise SettingsError(f"{path}: nothing to simulate: {advice}")
    return mains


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


def _check_names(arguments: list[str], document: Document, path: str) -> None:
    """A misspelt name would only leave its value unknown."""
    for name in [argument.partition("=")[0].lstrip("%@") for argument in arguments if is_named_argument(argument)]:
        if not re.search(rb'[%@"]' + re.escape(name.encode(errors="replace")) + rb"(?![\w$.-])", document.data):
            raise SettingsError(f"{path}: `--arg`: no argument or parameter is named `{name}`")


def _withdraw_verdicts(analysis: Analysis, outcomes: list[Outcome]) -> bool:
    """A design with an error does not complete, however its run went. Returns whether there was one."""
    shown, is_refused = analysis.findings(simulate=False), False
    for outcome in [outcome for outcome in outcomes if outcome.status == COMPLETED]:
        error = analysis.error_in(outcome.entry, shown)
        if error is not None and (error.code, error.span.op) not in outcome.settled:
            outcome.give_up(UndecidedError(error.span.op, f"error[{error.code}]: {error.message}"))
            is_refused = True
    return is_refused


def request_from(options: argparse.Namespace, file: File, name: str) -> Request:
    _check_names(options.arg, file.document, name)
    request = request_for(file)
    positional = [_elements(argument) for argument in options.arg if not is_named_argument(argument)]
    request.positional, request.dispatches = positional or None, options.dispatches
    return request


def wants_files(options: argparse.Namespace) -> bool:
    return (options.trace, options.html, options.output_dir) != (None, None, None)


def simulated(options: argparse.Namespace, job: Job, document: Document) -> tuple[list[Outcome], bool]:
    """Runs the entries and writes the files that were asked for. Also returns whether `check` refuses one."""
    analysis = Analysis(document, job.settings.config())
    file, outcomes = analysis.file, []
    request = request_from(options, file, job.name)
    request.traces, request.advises = (options.trace, options.html) != (None, None), True
    for entry in chosen_entries(file, options.entry, job.name):
        try:
            outcomes.append(run_entry(file, entry, request))
        except BadInputError as error:
            raise SettingsError(f"{job.name}: `@{symbol_name(entry)}`: {error}") from None
    is_refused = _withdraw_verdicts(analysis, outcomes)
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
