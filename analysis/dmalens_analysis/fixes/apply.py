"""Makes the edits of fixes."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Final

from dmalens_analysis.findings import Finding, Fix
from dmalens_parser.document import Document

_MAX_ROUNDS: Final = 100
_UNREADABLE: Final = ("syntax-error", "undefined-value", "redefined-name")


class BrokenFixError(Exception):
    """A fix would have made the file unreadable. That is a bug in dmalens."""


def apply_fixes(data: bytes, fixes: list[Fix]) -> tuple[bytes, int]:
    """The new text, and how many fixes it holds. One that overlaps an earlier one is left out."""
    edits: list[tuple[int, int, str]] = []
    claimed: set[object] = set()
    applied = 0
    for fix in fixes:
        wanted = [(*edit.span.offsets(), edit.text) for edit in fix.edits]
        if (fix.claims is None or fix.claims not in claimed) and not any(_overlaps(edits, edit) for edit in wanted):
            claimed.add(fix.claims)
            applied += 1
            for edit in wanted:
                edits.insert(bisect_left(edits, edit), edit)
    pieces: list[bytes] = []
    position = 0
    for start, end, text in edits:
        pieces += [data[position:start], text.encode()]
        position = end
    return b"".join([*pieces, data[position:]]), applied


def _overlaps(edits: list[tuple[int, int, str]], edit: tuple[int, int, str]) -> bool:
    start, end, _ = edit
    index = bisect_left(edits, edit)
    for other_start, other_end, _ in edits[max(index - 1, 0) : index + 1]:
        if other_start == start or (other_start < end and start < other_end):
            return True
    return False


class Fixed:
    def __init__(self, document: Document, findings: list[Finding], count: int) -> None:
        self.document = document
        self.findings = findings  # those that remain
        self.count = count


def fix_all(document: Document, find: Callable[[Document], list[Finding]], unsafe: bool) -> Fixed:
    """Fix what `find` reports until nothing more can be."""
    fixed = Fixed(document, find(document), 0)
    # Where braces do not balance, which op an edit lands in is a guess.
    for _ in range(0 if document.outline_problems() else _MAX_ROUNDS):
        fixable = [finding for finding in fixed.findings if finding.fixes]
        # Safe ones first: they often make an unsafe one needless.
        chosen = [finding for finding in fixable if finding.fixes[0].safe] or (fixable if unsafe else [])
        if not chosen:
            break
        data, applied = apply_fixes(fixed.document.data, [finding.fixes[0] for finding in chosen])
        after = Document(data)
        if _unreadable(after) > _unreadable(fixed.document):
            raise BrokenFixError(f"the fix '{chosen[0].fixes[0].title}' or one after it gave text that cannot be read")
        fixed = Fixed(after, find(after), fixed.count + applied)
    return fixed


def _unreadable(document: Document) -> int:
    problems = [problem for unit in document.units() for problem in unit.problems if problem.code in _UNREADABLE]
    return len(problems) + len(document.outline_problems())
