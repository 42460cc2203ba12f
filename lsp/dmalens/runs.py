"""Runs the entry points of a file as `dmalens sim` does, for whoever asks."""

import re
from collections.abc import Iterable

from dmalens.settings import SettingsError, unknown
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.simulation import designs_of, request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import symbol_name
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.outcome import COMPLETED, Outcome
from dmalens_sim.model.request import BadInputError, Request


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


def check_names(names: Iterable[str], document: Document, path: str) -> None:
    """A misspelt name would only leave its value unknown."""
    for name in [name.lstrip("%@") for name in names]:
        if not re.search(rb'[%@"]' + re.escape(name.encode(errors="replace")) + rb"(?![\w$.-])", document.data):
            raise SettingsError(f"{path}: `--arg`: no argument or parameter is named `{name}`")


def run_entries(
    analysis: Analysis, name: str, wanted: str | None = None, request: Request | None = None
) -> tuple[list[Outcome], bool]:
    """Also returns whether `check` refuses one of them. Raises SettingsError."""
    file, outcomes = analysis.file, []
    request = request or request_for(file, file.cancelled)
    request.advises = True
    for entry in chosen_entries(file, wanted, name):
        try:
            outcomes.append(run_entry(file, entry, request))
        except BadInputError as error:
            raise SettingsError(f"{name}: `@{symbol_name(entry)}`: {error}") from None
    return outcomes, _withdraw_verdicts(analysis, outcomes)


def _withdraw_verdicts(analysis: Analysis, outcomes: list[Outcome]) -> bool:
    """A design with an error does not complete, however its run went. Returns whether there was one."""
    shown, is_refused = analysis.findings(simulate=False), False
    for outcome in [outcome for outcome in outcomes if outcome.status == COMPLETED]:
        error = analysis.error_in(outcome.entry, shown)
        if error is not None and (error.code, error.span.op) not in outcome.settled:
            outcome.give_up(UndecidedError(error.span.op, f"error[{error.code}]: {error.message}"))
            is_refused = True
    return is_refused
