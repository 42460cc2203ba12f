"""Fixes a document until nothing more can be."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.fixes.edits import apply_fixes
from dmalens_parser.document import Document

_MAX_ROUNDS: Final = 100
_UNREADABLE: Final = ("syntax-error", "undefined-value", "redefined-name")


class BrokenFixError(Exception):
    """A fix would have made the file unreadable. That is a bug in dmalens."""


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
