"""What a page shows: each run of a file, and each device or circuit that has none."""

from collections.abc import Callable

from dmalens.views.assets import page
from dmalens.views.patterns import all_patterns, pattern_at
from dmalens.views.runs import run_of
from dmalens_analysis.config import Config
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.simulation import entry_points, request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.lines import decode
from dmalens_parser.symbols import symbol_name
from dmalens_parser.walks import holder_of
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, Outcome
from dmalens_sim.model.request import BadInputError

Retell = Callable[[Data], Data]  # puts the data in terms of the source that generated the IR


def _names(ops: list[Op]) -> list[str]:
    """Namesakes are told apart by their devices, or else by number: an edit does not change those."""
    own = [f"@{symbol_name(op) or 'main'}" for op in ops]
    names = [
        f"{name} of @{symbol_name(device)}" if own.count(name) > 1 and (device := holder_of(op)) else name
        for op, name in zip(ops, own, strict=True)
    ]
    return [
        name if names.count(name) == 1 else f"{own[at]} ({own[: at + 1].count(own[at])})"
        for at, name in enumerate(names)
    ]


def _first_shown(ops: list[Op], runs: dict[Op, Outcome], offset: int | None) -> int:
    """Returns the one around the cursor, or else the first that fails, or the first that completes."""
    around = [op for op in ops if offset is not None and op.start() <= offset <= op.end()]
    failed = [op for op, outcome in runs.items() if outcome.status in (DEADLOCK, FAULT)]
    completed = [op for op, outcome in runs.items() if outcome.status == COMPLETED]
    return ops.index((around + failed + completed + [*runs] + ops)[0]) if ops else 0


def _data(file: File, outcomes: list[Outcome], offset: int | None) -> Data:
    lines = file.document.lines()
    runs = {outcome.entry: outcome for outcome in outcomes}
    data: Data = {"grids": []}
    drawn = [family.facts().draw(file, runs, data) for family in file.families]
    ops = sorted({*runs, *(op for by_op in drawn for op in by_op)}, key=Op.start)
    subjects = [place(op, lines) for op in ops]
    for op, subject, name in zip(ops, subjects, _names(ops), strict=True):
        subject["name"] = name
        if op in runs:
            subject["run"] = run_of(runs[op], name, lines)
        for by_op in drawn:
            subject.update(by_op.get(op, {}))
    return {"subjects": subjects, "subject": _first_shown(ops, runs, offset)} | data


def _page(
    file: File, name: str, outcomes: list[Outcome], offset: int | None, is_linted: bool, retell: Retell | None = None
) -> str:
    data = _data(file, outcomes, offset) | {
        "name": name,
        "source": decode(file.document.data),
        "patterns": all_patterns(file),
        "pattern": None if offset is None else pattern_at(file.document, file.config, offset),
        "linted": is_linted,
    }
    return page(name, data if retell is None else retell(data))


def render(document: Document, config: Config, name: str, outcomes: list[Outcome], offset: int | None = None) -> str:
    """Returns the page for runs that were traced. `offset` is the cursor's, in bytes."""
    return _page(File(document, config), name, outcomes, offset, is_linted=False)


def pictures(
    document: Document,
    config: Config,
    name: str,
    offset: int | None = None,
    cancelled: Callable[[], bool] | None = None,
    retell: Retell | None = None,
) -> str:
    """Simulates the file as the linter does, with no arguments, and gives the page."""
    file = File(document, config)
    request = request_for(file, cancelled)
    request.traces = request.advises = True
    outcomes: list[Outcome] = []
    for entry in dict.fromkeys(entry_points(file)):
        try:
            outcomes.append(run_entry(file, entry, request, any_inputs=True))
        except BadInputError as error:
            outcomes.append(Outcome(entry).give_up(UndecidedError(entry, str(error))))
    return _page(file, name, outcomes, offset, is_linted=True, retell=retell)
