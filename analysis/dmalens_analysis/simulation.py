"""Which entry points a file has, and simulating them with its settings."""

import re
from collections.abc import Callable
from typing import Final

from dmalens_analysis.aie.survey import oldest_op, survey_of
from dmalens_analysis.config import Config
from dmalens_analysis.edit.edits import apply_fixes
from dmalens_analysis.findings import Fix
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.handshake.ops import FUNC
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.lines import decode
from dmalens_parser.spec import Effect
from dmalens_sim.aie.run.simulate import simulate
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.handshake.graph import is_circuit
from dmalens_sim.handshake.instances import instantiated
from dmalens_sim.handshake.simulate import examine_circuit, run_circuit
from dmalens_sim.model.outcome import COMPLETED, Outcome
from dmalens_sim.model.request import Request
from dmalens_sim.transfers.call import call

_ARGUMENTS: Final = re.compile(rb"//[^\n]*\bdmalens:\s*args\s*\[([^\]\n]*)\]")
_CONNECTIONS: Final = ("aie.objectfifo", "aie.flow", "aie.packet_flow", "aie.switchbox", "aie.core")


def file_of(document: Document, config: Config) -> File:
    units = document.units()
    return File(document, config, units, oldest_op(units))


def entry_points(file: File) -> list[Op]:
    """Every sequence, and every device that has none but has something to run, in the order of the text."""
    sequences = [sequence.op for unit in file.units for sequence in survey_of(unit).sequences]
    hosts = {sequence.parent for sequence in sequences}
    devices = [unit.op for unit in file.units if _may_hold_design(unit.op) and unit.op not in hosts]
    running = [device for device in devices if any(op.get("tile") and op.regions for op in device.regions[0].entries)]
    return sorted(sequences + running, key=_start)


def _may_hold_design(op: Op) -> bool:
    return bool(op.regions) and op.parent is not None and op.spec.container


def _start(op: Op) -> int:
    return op.start()


def is_design(entry: Op) -> bool:
    """Whether there is more to it than a list of pushes and waits, which the quick rules judge."""
    device = entry if _may_hold_design(entry) else entry.parent
    ops = [] if device is None else [op for region in device.regions + entry.regions for op in region.entries]
    return any(op.spec.name in _CONNECTIONS or op.spec.opens_symbol for op in ops)


def request_for(file: File, cancelled: Callable[[], bool] | None = None) -> Request:
    """Values in the file's comments give way to those of the settings and flags."""
    config = file.config
    request = Request(config.model, file.legacy, config.device)
    request.cancelled = cancelled
    for listed in _ARGUMENTS.findall(file.document.data) if b"dmalens:" in file.document.data else []:
        for assignment in decode(listed).split(","):
            name, _, value = assignment.partition("=")
            request.named[name.strip().lstrip("%@")] = value.strip()
    request.named.update(config.arguments)
    return request


def unreadable_part(file: File, entry: Op) -> UndecidedError | None:
    """The first syntax or name error in the chunk of the entry point."""
    chunk = entry.chunk()
    problems = file.document.outline_problems() + [problem for unit in file.units for problem in unit.problems]
    for problem in problems:
        if problem.span.op.chunk() is chunk:
            return UndecidedError(problem.span.op, f"the file has an error: {problem.message}")
    return None


def run_entry(file: File, entry: Op, request: Request) -> Outcome:
    obstacle = unreadable_part(file, entry)
    if obstacle is not None:
        return Outcome(entry).give_up(obstacle)
    if entry.spec is FUNC:
        return run_circuit(entry, request)
    is_plain_function = entry.spec.effect is Effect.FUNCTION and entry not in entry_points(file)
    return call(entry, request) if is_plain_function else simulate(entry, request)


def circuits_of(file: File) -> list[Op]:
    """Every circuit with a body. One comes after those that it instantiates."""
    return sorted([unit.op for unit in file.units if is_circuit(unit.op)], key=_circuits_inside)


def _circuits_inside(circuit: Op) -> int:
    return len(instantiated(circuit))


def is_sound(file: File, circuit: Op, faulty: set[Op | None]) -> bool:
    """Whether neither it nor a circuit inside it has a fault that a run would only find again."""
    return faulty.isdisjoint(instantiated(circuit)) and unreadable_part(file, circuit) is None


def lint_entry(file: File, entry: Op, request: Request) -> Outcome:
    """As `run_entry`, but for a caller who is not in the file and may give any values."""
    is_examined = entry.spec is FUNC and unreadable_part(file, entry) is None
    return examine_circuit(entry, request) if is_examined else run_entry(file, entry, request)


class Simulated:
    """What a rule sees of one entry point."""

    def __init__(self, file: File, index: int, outcome: Outcome, request: Request) -> None:
        self.file = file
        self.outcome = outcome
        self._index = index
        self._request = request

    def try_fix(self, fix: Fix) -> Outcome:
        file = file_of(Document(apply_fixes(self.file.document.data, [fix])[0]), self.file.config)
        entries = circuits_of(file) if self.outcome.entry.spec is FUNC else entry_points(file)
        if self._index >= len(entries):
            return Outcome(self.outcome.entry).give_up(UndecidedError(self.outcome.entry, "the fix is unreadable"))
        return lint_entry(file, entries[self._index], self._request)

    def is_mended(self, after: Outcome) -> bool:
        """Whether the edited design completes, fits its tiles, and has gained no hazard."""
        known = {hazard.kind for hazard in self.outcome.hazards}
        return after.status == COMPLETED and after.fits and all(hazard.kind in known for hazard in after.hazards)
