"""What a search for better depths gives, whichever family made it."""

from typing import NamedTuple

from dmalens_analysis.edit.splices import apply_fixes
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op
from dmalens_sim.model.hazards import counted, in_prose
from dmalens_sim.model.outcome import Outcome


class DepthChange(NamedTuple):
    name: str
    fifos: list[Op]
    before: int
    after: int
    added_bytes: int
    gain: int | None


class Tuning:
    """What the search found for one device. Without `changes`, `remarks` say why."""

    def __init__(self, entries: list[Op]) -> None:
        self.entries = entries
        self.before: list[Outcome] = []
        self.after: list[Outcome] = []  # of the edited file
        self.changes: list[DepthChange] = []
        self.edits: list[Edit] = []
        self.memory = (0, 0)  # of the pools that can be changed
        self.tries = 0
        self.remarks: list[str] = []
        self.has_failed = False

    def cycles(self) -> tuple[int | None, int | None]:
        return total_cycles(self.before), total_cycles(self.after or self.before)

    def summary(self) -> str:
        before, after = self.cycles()
        memory = f"{self.memory[1] - self.memory[0]:+,} bytes of fifos"
        if after is None or not self.changes:
            return "; ".join(self.remarks)
        if before == after:
            return f"the same {counted(after, 'cycle')}, with {memory}"
        if before is None:
            return f"it hangs as written, and completes in {counted(after, 'cycle')} with {memory}"
        return f"{counted(after, 'cycle')} in place of {before:,} ({after / max(before, 1) - 1:+.1%}), with {memory}"

    def assumed(self) -> list[str]:
        timings = [outcome.timing for outcome in self.after or self.before if outcome.timing is not None]
        return list(dict.fromkeys([name for timing in timings for name in timing.assumed]))

    def fail(self, reason: str) -> "Tuning":
        self.remarks, self.has_failed = [reason], True
        return self


def total_cycles(outcomes: list[Outcome]) -> int | None:
    cycles = [outcome.cycles for outcome in outcomes if outcome.cycles is not None]
    return sum(cycles) if cycles and len(cycles) == len(outcomes) else None


def edited_text(file: File, edits: list[Edit]) -> bytes:
    return apply_fixes(file.document.data, [Fix("", edits, safe=True)])[0] if edits else file.document.data


def on_assumed_kernels(names: list[str]) -> str:
    listed = in_prose([f"`@{name}`" for name in names]) if len(names) < 4 else counted(len(names), "kernel")
    return f"the cycles of {listed} are a guess, so no fifo was made shallower; give them with `kernel-cycles`"
