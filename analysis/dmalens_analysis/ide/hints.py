"""Inlay hints: a few words after an op."""

from dmalens_analysis.ide.facts import WAITS, FactsByDialect, Hint
from dmalens_analysis.subjects import File
from dmalens_parser.navigation import ops_between


def hints_between(file: File, start: int, end: int, kinds: list[str]) -> list[Hint]:
    if not kinds:
        return []
    hints: list[Hint] = []
    known = FactsByDialect()
    for op in ops_between(file.document, start, end):
        if op.syntax.fault is not None or not op.spec.checked:
            continue
        facts = known.of(op.spec)
        hints += facts.hints(file, op)
        if starts := facts.finished_by(op):
            text = f"waits for {facts.start_names(file, starts)}".replace("`", "")
            hints.append(Hint(op, WAITS, text, "The starts that are finished once this returns", starts[-1]))
    return [hint for hint in hints if hint.kind in kinds and start <= hint.offset <= end]
