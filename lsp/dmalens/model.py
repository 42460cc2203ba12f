"""Findings as plain values, for the Python API and the reports."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, cast

from dmalens_analysis import findings as core
from dmalens_analysis.origins import Origin, origins_of
from dmalens_parser.ir import Span
from dmalens_parser.lines import CHARACTERS, Lines

Severity = Literal["error", "warning", "info", "hint"]

_MOST_LINES = 3  # shown of a range that has more


class Range(NamedTuple):
    """Lines and columns count from 1, in characters. The end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


class Related(NamedTuple):
    message: str
    range: Range


class Elsewhere(NamedTuple):
    """A related place in another file. Only a finding on Python has one."""

    message: str
    range: Range
    path: str


class Edit(NamedTuple):
    range: Range
    text: str


class Fix(NamedTuple):
    """Its edits do not overlap, and all refer to the text as it was checked."""

    title: str
    safety: Literal["safe", "unsafe"]
    edits: tuple[Edit, ...]


class _Fields(NamedTuple):
    path: str
    code: str
    severity: Severity
    message: str
    range: Range
    related: tuple[Related | Elsewhere, ...]
    fixes: tuple[Fix, ...]
    help: str | None
    origins: tuple[Origin, ...] = ()


class Finding(_Fields):
    """It prints as the command prints it."""

    excerpt: Mapping[int, str] = MappingProxyType({})  # the lines that it points at, by number

    def quoting(self, text_of: Callable[[int], str]) -> "Finding":
        """Keeps the lines that it points at. `text_of` counts them from 0."""
        ranges = [self.range, *(note.range for note in self.related if isinstance(note, Related))]
        self.excerpt = {line: text_of(line - 1) for line in sorted({line for at in ranges for line in shown_lines(at)})}
        return self

    def other_origins(self) -> list[Origin]:
        """A finding that is shown on its source needs no pointer to it."""
        return [one for one in self.origins if (one.path, one.line) != (self.path, self.range.line)]

    def __str__(self) -> str:
        from dmalens.reports import terminal

        return (terminal.full if self.excerpt else terminal.concise)([self], False).rstrip()


def fails(findings: list[Finding], strict: bool) -> bool:
    return any(finding.severity == "error" or (strict and finding.severity == "warning") for finding in findings)


def shown_lines(at: Range) -> range:
    return range(at.line, min(at.end_line + 1, at.line + _MOST_LINES))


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
    ).quoting(lines.text)
