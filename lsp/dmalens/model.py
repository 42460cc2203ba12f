"""Findings as plain values, for the Python API and the reports."""

from typing import Literal, NamedTuple, cast

from dmalens_analysis import findings as core
from dmalens_analysis.origins import Origin, origins_of
from dmalens_parser.ir import Span
from dmalens_parser.lines import CHARACTERS, Lines

Severity = Literal["error", "warning", "info", "hint"]


class Range(NamedTuple):
    """Lines and columns count from 1, in characters. The end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


class Related(NamedTuple):
    message: str
    range: Range


class Edit(NamedTuple):
    range: Range
    text: str


class Fix(NamedTuple):
    """Its edits do not overlap, and all refer to the text as it was checked."""

    title: str
    safety: Literal["safe", "unsafe"]
    edits: tuple[Edit, ...]


class Finding(NamedTuple):
    path: str
    code: str
    severity: Severity
    message: str
    range: Range
    related: tuple[Related, ...]
    fixes: tuple[Fix, ...]
    help: str | None
    origins: tuple[Origin, ...] = ()


def range_of(span: Span, lines: Lines) -> Range:
    start, end = span.offsets()
    (line, column), (end_line, end_column) = (lines.position(start, CHARACTERS), lines.position(end, CHARACTERS))
    return Range(line + 1, column + 1, end_line + 1, end_column + 1)


def _fix(fix: core.Fix, lines: Lines) -> Fix:
    edits = sorted(Edit(range_of(edit.span, lines), edit.text) for edit in fix.edits)
    return Fix(fix.title, "safe" if fix.safe else "unsafe", tuple(edits))


def located(finding: core.Finding, path: str, lines: Lines) -> Finding:
    return Finding(
        path,
        finding.code,
        cast("Severity", finding.severity),
        finding.message,
        range_of(finding.span, lines),
        tuple(Related(note.message, range_of(note.span, lines)) for note in finding.notes),
        tuple(_fix(fix, lines) for fix in finding.fixes),
        finding.advice or None,
        tuple(origins_of(finding.span.op)),
    )
