"""Simulates the entry points of a file with its settings."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Final

from dmalens_analysis.edit.splices import apply_fixes
from dmalens_analysis.families import plain_function_family
from dmalens_analysis.family import Family
from dmalens_analysis.findings import Fix
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.lines import decode
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.kernels import EFFECTS
from dmalens_sim.model.outcome import COMPLETED, Outcome
from dmalens_sim.model.request import BadInputError, Request

_ARGUMENTS: Final = re.compile(rb"//[^\n]*\bdmalens:\s*args\s*\[([^\]\n]*)\]")
_KERNEL: Final = re.compile(rb"//[^\n]*\bdmalens:\s*kernel\s*\[([^\]\n]*)\]")
_KERNEL_CYCLES: Final = re.compile(rb"//[^\n]*\bdmalens:\s*kernel-cycles\s*\[([^\]\n]*)\]")
# What the search for fixes may spend on one entry point, in steps: unasked, and when the user waits for a fix.
_STEPS_TO_SEARCH: Final = 300_000
_STEPS_TO_SEARCH_ON_DEMAND: Final = 100_000_000
_NO_EFFECT: Final = "the unknown clause here changes nothing"
_EFFECTS: Final = ", ".join([f"`{effect}`" for effect in EFFECTS])
_STEPS_PER_LINE: Final = 16  # Reading a line takes about as long as so many steps.


def request_for(file: File, cancelled: Callable[[], bool] | None = None) -> Request:
    """Values in the file's comments give way to those of the settings and flags."""
    config = file.config
    request = Request(config.model, file.legacy, config.device)
    request.cancelled = cancelled
    for listed in _ARGUMENTS.findall(file.document.data):
        for assignment in decode(listed).split(","):
            name, _, value = assignment.partition("=")
            request.named[name.strip().lstrip("%@")] = value.strip()
    request.named.update(config.arguments)
    request.kernels = stated_kernels(file.document.data) | config.kernels
    costs = _stated_costs(file.document.data)
    if costs:
        given = {"kernel-cycles": costs.pop("")} if "" in costs else {}
        request.model = Model(given | config.model.given, costs | config.model.kernels)
    return request


def _stated_costs(data: bytes) -> dict[str, int] | None:
    """Reads each `// dmalens: kernel-cycles[name=7]`. A lone number has no name. None if one cannot be read."""
    lists = _KERNEL_CYCLES.findall(data) if b"dmalens:" in data else []
    parts = [part.rpartition("=") for listed in lists for part in decode(listed).split(",")]
    if not all(is_count(number.strip()) for _, _, number in parts):
        return None
    return {name.strip().lstrip("@"): int(number) for name, _, number in parts}


def is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20


def stated_kernels(data: bytes) -> dict[str, list[str]]:
    """Reads each `// dmalens: kernel[name: read, write]`."""
    stated = [decode(found).rpartition(":") for found in _KERNEL.findall(data)] if b"dmalens:" in data else []
    return {name.strip().lstrip("@"): [word.strip() for word in words.split(",")] for name, _, words in stated}


def unreadable_part(file: File, entry: Op) -> UndecidedError | None:
    """Returns the first syntax or name error in the chunk of the entry point."""
    chunk = entry.chunk()
    for problem in file.document.problems():
        if problem.span.op.chunk() is chunk:
            return UndecidedError(problem.span.op, f"the file has an error: {problem.message}")
    return None


def entry_points(file: File) -> list[Op]:
    return [entry for family in file.families for entry in family.entry_points(file)]


def designs_of(file: File) -> list[Op]:
    return [entry for family in file.families for entry in family.designs(file)]


def run_entry(file: File, entry: Op, request: Request, any_inputs: bool = False) -> Outcome:
    """Runs an entry point or a function. With `any_inputs`, its caller is not in the file and may give any values."""
    obstacle = unreadable_part(file, entry)
    if obstacle is not None:
        return Outcome(entry).give_up(obstacle)
    for name, words in request.kernels.items():
        if not name or not set(words) <= set(EFFECTS):
            raise BadInputError(f"a `kernel` comment takes a name, a colon, and for each argument one of {_EFFECTS}")
    if _stated_costs(file.document.data) is None:
        raise BadInputError("a `kernel-cycles` comment takes whole numbers, each alone or as `NAME=CYCLES`")
    outcome = None
    for family in sorted(file.families, key=lambda family: family.runs_any_function):
        outcome = outcome or family.simulate(file, entry, request, any_inputs)
    outcome = outcome or plain_function_family().simulate(file, entry, request, any_inputs)
    if outcome is None:
        return Outcome(entry).give_up(UndecidedError(entry, f"`{entry.syntax.name}` is not simulated"))
    stated = [("effects", name) for name in request.kernels if name not in file.config.kernels]
    stated += [("cycles", name) for name in request.model.kernels if request.advises and outcome.timing is not None]
    called = {symbol.name for op in file.referrers if stated for symbol in op.syntax.symbols}
    for what, name in stated:
        if not any(fnmatchcase(one, name) for one in called):
            outcome.unchecked.append((entry, f"the {what} of `{name}`, as no kernel has that name"))
    if request.advises and outcome.timing is not None and "kernel-cycles" in file.config.model.given:
        named = [name for name in outcome.timing.kernels if request.model.pattern_for(name)]
        if named and len(named) == len(outcome.timing.kernels):
            outcome.unchecked.append((entry, "the `kernel-cycles` that has no name, as each kernel has a cost by name"))
    doubted = [op for unit in file.units for op in unit.doubted if op.syntax.clause is not None]
    outcome.assumptions += [(op, _NO_EFFECT) for op in doubted if op.chunk() is entry.chunk()]
    return outcome


class Simulated:
    """What a rule sees of one entry point."""

    def __init__(self, file: File, family: Family, index: int, outcome: Outcome, request: Request) -> None:
        self.file = file
        self.family = family
        self.outcome = outcome
        self._index = index
        self._request = request
        self._steps_left = _STEPS_TO_SEARCH_ON_DEMAND if file.config.wants_fixes else _STEPS_TO_SEARCH
        self.was_cut_short = False

    def try_fix(self, fix: Fix) -> Outcome:
        """Reads and runs the edited file, unless that would overdraw the budget. It is then undecided."""
        entry, reading = self.outcome.entry, self.file.document.data.count(b"\n") * _STEPS_PER_LINE
        # A design that has been mended runs further, and twice.
        if reading + 2 * self.outcome.steps > self._steps_left:
            self.was_cut_short = True
            return Outcome(entry).give_up(UndecidedError(entry, "the search has had its time"))
        file = File(Document(apply_fixes(self.file.document.data, [fix])[0]), self.file.config)
        entries = self.family.linted(file)
        if self._index >= len(entries):
            return Outcome(entry).give_up(UndecidedError(entry, "the fix is unreadable"))
        request = request_for(file, self._request.cancelled)
        request.asks_fit, request.times = True, False
        outcome = run_entry(file, entries[self._index], request, any_inputs=True)
        self._steps_left -= reading + outcome.steps
        return outcome

    def is_mended(self, after: Outcome) -> bool:
        """Returns whether the edited design completes, fits its tiles, and has gained no hazard."""
        known = {hazard.kind for hazard in self.outcome.hazards}
        return (
            after.status == COMPLETED
            and after.fits
            and all(one.kind in known or one.may_be_meant for one in after.hazards)
        )
