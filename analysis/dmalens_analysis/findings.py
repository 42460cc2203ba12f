"""What a rule reports."""

from collections.abc import Iterable
from typing import Final

from dmalens_parser.ir import Note, Op, Span

ERROR: Final = "error"
WARNING: Final = "warning"
INFO: Final = "info"
HINT: Final = "hint"
SEVERITIES: Final = (ERROR, WARNING, INFO, HINT)  # the worst first


class Edit:
    def __init__(self, span: Span, text: str) -> None:
        self.span = span
        self.text = text


class Fix:
    """A safe fix cannot make a working program fail, or change what it computes."""

    def __init__(self, title: str, edits: list[Edit], safe: bool, claims: object = None) -> None:
        self.title = title
        self.edits = edits
        self.safe = safe
        self.claims = claims  # a budget that it draws on; two such fixes are not judged, or made, together


class Finding:
    """It belongs to the op of its span, which is the one that a suppression comment must cover."""

    def __init__(
        self,
        severity: str,
        span: Span,
        message: str,
        notes: list[Note] | None = None,
        advice: str = "",
        fix: Fix | None = None,
    ) -> None:
        self.code = ""  # filled in from the rule
        self.severity = severity
        self.span = span
        self.message = message
        self.notes = notes or []
        self.advice = advice  # the way out
        self.fixes = [] if fix is None else [fix]
        self.cause: Op | None = None  # what is to be changed, if that is not the op where it shows
        self.follows: Op | None = None  # It is left out if the types or the name of that op are at fault.
        self.repeats: list[tuple[str, Op]] = []  # It is left out if one of these, by code and op, is found.
        self.was_search_cut = False  # A longer search may find a fix.
        self.needs_run = False  # It is of a quick rule, but an editor hears of it only from a worker.


Findings = Iterable[Finding]
