"""Fixes a document until nothing more can be."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.edit.readable import reread
from dmalens_analysis.edit.splices import apply_fixes
from dmalens_analysis.findings import Finding, Fix
from dmalens_parser.document import Document

_MAX_ROUNDS: Final = 100


class Fixed:
    def __init__(self, document: Document, findings: list[Finding], count: int) -> None:
        self.document = document
        self.findings = findings  # those that remain
        self.count = count


def fix_all(
    document: Document, find: Callable[[Document], list[Finding]], unsafe: bool, found: list[Finding] | None = None
) -> Fixed:
    """Fixes what `find` reports until nothing more can be. `found` is what it has already said of the document."""
    fixed = Fixed(document, find(document) if found is None else found, 0)
    # Where braces do not balance, which op an edit lands in is a guess.
    for _ in range(0 if document.outline_problems() else _MAX_ROUNDS):
        fixable = [finding for finding in fixed.findings if finding.fixes]
        # Safe ones first: they often make an unsafe one needless.
        chosen = [finding for finding in fixable if finding.fixes[0].safe] or (fixable if unsafe else [])
        if not chosen:
            break
        after, applied = _apply(fixed.document, [finding.fixes[0] for finding in chosen])
        if not applied:
            break
        fixed = Fixed(after, find(after), fixed.count + applied)
    return fixed


def _apply(document: Document, fixes: list[Fix]) -> tuple[Document, int]:
    """A fix that copies a half-typed op would copy its error too, so it waits until that is mended."""
    data, applied = apply_fixes(document.data, fixes)
    try:
        return reread(document, data, f"the fix '{fixes[0].title}' or one after it"), applied
    except RefusedError:
        if len(fixes) == 1:
            return document, 0
    half = len(fixes) // 2
    after, applied = _apply(document, fixes[:half])
    return (after, applied) if applied else _apply(document, fixes[half:])
