"""Findings and verdicts with fixed byte offsets. They are true of one version of a text, and can cross processes."""

from typing import NamedTuple

from dmalens_analysis.findings import Finding
from dmalens_analysis.origins import Origin, origins_of
from dmalens_parser.builder import Change

Offsets = tuple[int, int]


class FixSnapshot(NamedTuple):
    title: str
    safe: bool
    edits: list[tuple[int, int, str]]


class Snapshot(NamedTuple):
    code: str
    severity: str
    at: Offsets
    op_start: int
    message: str
    advice: str
    notes: list[tuple[Offsets, str]]
    fixes: list[FixSnapshot]
    origins: list[Origin]
    was_search_cut: bool
    needs_run: bool

    def key(self) -> object:
        return self.code, self.at, self.message

    def after(self, change: Change) -> "Snapshot | None":
        """Moved along with the text, or None if the edit touched what it points at or would mend."""
        ranges = [self.at, *(at for at, _ in self.notes), *(edit[:2] for fix in self.fixes for edit in fix.edits)]
        if any(_touches(change, at) for at in ranges):
            return None
        return self._replace(
            at=_moved(change, self.at),
            op_start=change.moved(self.op_start),
            notes=[(_moved(change, at), message) for at, message in self.notes],
            fixes=[
                fix._replace(edits=[(*_moved(change, (start, end)), text) for start, end, text in fix.edits])
                for fix in self.fixes
            ],
        )


def _touches(change: Change, at: Offsets) -> bool:
    start, end = at
    return change.start <= start <= change.old_end if start == end else change.start < end and start < change.old_end


def _moved(change: Change, at: Offsets) -> Offsets:
    start = change.moved(at[0])
    return start, start + at[1] - at[0]


def snapshot(finding: Finding) -> Snapshot:
    op = finding.span.op
    at = finding.span.offsets()
    notes = [(note.span.offsets(), note.message) for note in finding.notes]
    fixes = [
        FixSnapshot(fix.title, fix.safe, sorted((*edit.span.offsets(), edit.text) for edit in fix.edits))
        for fix in finding.fixes
    ]
    start = at[0] if op.parent is None else op.start()
    words, marks = (finding.message, finding.advice), (finding.was_search_cut, finding.needs_run)
    return Snapshot(finding.code, finding.severity, at, start, *words, notes, fixes, origins_of(op), *marks)


class Ending(NamedTuple):
    status: str
    cycles: int | None


class Simulation(NamedTuple):
    """What the worker changed about the quick findings, and how each run ended."""

    added: list[Snapshot]
    dismissed: list[Snapshot]
    runs: dict[int, Ending]  # by the start of the entry point
    # Of the quick findings that a run might have withdrawn: the code and the op's start of each that stands.
    upheld: frozenset[tuple[str, int]] = frozenset()
    doubted: frozenset[str] = frozenset()  # the codes of which it withdrew any
    silenced: frozenset[int] = frozenset()  # where the errors begin that a comment or a setting hides

    def after(self, change: Change) -> "Simulation":
        added, dismissed = (
            [moved for finding in findings if (moved := finding.after(change)) is not None]
            for findings in (self.added, self.dismissed)
        )
        kept = {start: run for start, run in self.runs.items() if not change.start <= start < change.old_end}
        runs = {change.moved(start): run for start, run in kept.items()}
        upheld = frozenset((code, change.moved(start)) for code, start in self.upheld)
        return Simulation(added, dismissed, runs, upheld, self.doubted, frozenset(map(change.moved, self.silenced)))


NO_SIMULATION = Simulation([], [], {})
