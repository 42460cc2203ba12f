"""What a page shows: each run of a file, and each device or circuit that has none."""

from collections.abc import Callable

from dmalens.views.assets import page
from dmalens.views.patterns import all_patterns, pattern_at
from dmalens.views.runs import run_of
from dmalens_analysis.aie.pictures.grid import device_of, grid_of
from dmalens_analysis.config import Config
from dmalens_analysis.handshake.pictures.dataflow import dataflow_of
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.simulation import circuits_of, entry_points, file_of, lint_entry, request_for
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.lines import decode
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import symbol_name
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.handshake.graph import is_circuit
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, Outcome
from dmalens_sim.model.request import BadInputError
from dmalens_sim.transfers.ending import dma_twin

_STARTS = (Dma.TOKEN_START, Dma.TAGGED_START, Dma.TENSOR_START)


def _names(ops: list[Op]) -> list[str]:
    """Namesakes are told apart by their devices, or else by number: an edit does not change those."""
    own = [f"@{symbol_name(op) or 'main'}" for op in ops]
    names = [
        f"{name} of @{symbol_name(device)}" if own.count(name) > 1 and (device := op.enclosing(Aie.DEVICE)) else name
        for op, name in zip(ops, own, strict=True)
    ]
    return [
        name if names.count(name) == 1 else f"{own[at]} ({own[: at + 1].count(own[at])})"
        for at, name in enumerate(names)
    ]


def _first_shown(ops: list[Op], runs: dict[Op, Outcome], offset: int | None) -> int:
    """The one around the cursor, or else the first that fails, or the first that completes."""
    around = [op for op in ops if offset is not None and op.start() <= offset <= op.end()]
    failed = [op for op, outcome in runs.items() if outcome.status in (DEADLOCK, FAULT)]
    completed = [op for op, outcome in runs.items() if outcome.status == COMPLETED]
    return ops.index((around + failed + completed + [*runs] + ops)[0]) if ops else 0


def _data(file: File, outcomes: list[Outcome], offset: int | None) -> Data:
    lines = file.document.lines()
    runs = {outcome.entry: outcome for outcome in outcomes}
    devices = [unit.op for unit in file.units if device_of(unit.op) is unit.op]
    grids = {device: grid for device in devices if (grid := grid_of(device, file))}
    simulated = {device_of(entry) for entry in runs}
    circuits = [circuit for circuit in circuits_of(file) if circuit not in runs]
    ops = sorted([*runs, *(device for device in grids if device not in simulated), *circuits], key=Op.start)
    subjects = [place(op, lines) for op in ops]
    for op, subject, name in zip(ops, subjects, _names(ops), strict=True):
        subject["name"] = name
        if op in runs:
            subject["run"] = run_of(runs[op], name, lines)
        if (device := device_of(op)) in grids:
            subject["grid"] = list(grids).index(device)
        if is_circuit(op):
            subject["dataflow"] = dataflow_of(op, runs.get(op), lines)
    return {"subjects": subjects, "subject": _first_shown(ops, runs, offset), "grids": list(grids.values())}


def _page(file: File, name: str, outcomes: list[Outcome], offset: int | None, is_linted: bool) -> str:
    data = _data(file, outcomes, offset) | {
        "name": name,
        "source": decode(file.document.data),
        "patterns": all_patterns(file),
        "pattern": None if offset is None else pattern_at(file.document, file.config, offset),
        "linted": is_linted,
    }
    return page(name, data)


def render(document: Document, config: Config, name: str, outcomes: list[Outcome], offset: int | None = None) -> str:
    """The page for runs that were traced. `offset` is the cursor's, in bytes."""
    return _page(file_of(document, config), name, outcomes, offset, is_linted=False)


def _has_transfers(op: Op) -> bool:
    return op.effect() is Effect.FUNCTION and any(inner.effect() in _STARTS for inner in op.descendants())


def _worth_running(file: File) -> list[Op]:
    """The entry points, the circuits, and the functions that move data. A DMA core's function runs with its twin."""
    entries = entry_points(file)
    functions = [unit.op for unit in file.units if unit.op.effect() is Effect.FUNCTION and unit.op not in entries]
    twins = {function: dma_twin(function) for function in functions}
    movers = [one for one, twin in twins.items() if _has_transfers(one) or (twin and _has_transfers(twin))]
    return entries + circuits_of(file) + [function for function in movers if function not in twins.values()]


def pictures(
    document: Document,
    config: Config,
    name: str,
    offset: int | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> str:
    """Simulates the file as the linter does, with no arguments, and gives the page."""
    file = file_of(document, config)
    request = request_for(file, cancelled)
    request.traces = True
    outcomes: list[Outcome] = []
    for entry in _worth_running(file):
        try:
            outcomes.append(lint_entry(file, entry, request))
        except BadInputError as error:
            outcomes.append(Outcome(entry).give_up(UndecidedError(entry, str(error))))
    return _page(file, name, outcomes, offset, is_linted=True)
