"""Makes the edits of fixes."""

from bisect import bisect_left
from typing import Final

from dmalens_analysis.analyze import analyze
from dmalens_analysis.config import Config
from dmalens_analysis.findings import Finding, Fix
from dmalens_parser.document import Document

_MAX_ROUNDS: Final = 20
_UNREADABLE: Final = ("syntax-error", "undefined-value", "redefined-name")


class BrokenFixError(Exception):
    """A fix would have made the file unreadable. That is a bug in dmalens."""


def apply_fixes(data: bytes, fixes: list[Fix]) -> tuple[bytes, int]:
    """The new text, and how many fixes it holds. One that overlaps an earlier one is left out."""
    edits: list[tuple[int, int, str]] = []
    applied = 0
    for fix in fixes:
        wanted = [(*edit.span.offsets(), edit.text) for edit in fix.edits]
        if not any(_overlaps(edits, edit) for edit in wanted):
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


def fix_all(document: Document, config: Config, unsafe: bool) -> tuple[Document, list[Finding], int]:
    """Fix until nothing more can be. Returns the new document, its findings and the number of fixes made."""
    findings = analyze(document, config)
    total = 0
    for _ in range(_MAX_ROUNDS):
        offered = [fix for finding in findings for fix in finding.fixes[:1]]
        # Safe ones first: they often make an unsafe one needless.
        fixes = [fix for fix in offered if fix.safe] or (offered if unsafe else [])
        if not fixes:
            break
        data, applied = apply_fixes(document.data, fixes)
        before = _unreadable(document)
        document = Document(data)
        if _unreadable(document) > before:
            raise BrokenFixError(f"the fix '{fixes[0].title}' or one after it gave text that cannot be read")
        findings = analyze(document, config)
        total += applied
    return document, findings, total


def _unreadable(document: Document) -> int:
    problems = [problem for unit in document.units() for problem in unit.problems if problem.code in _UNREADABLE]
    return len(problems) + len(document.outline_problems())
