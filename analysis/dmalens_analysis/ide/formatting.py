"""Indentation, two blanks a region as MLIR prints it. No token changes, and no line is joined or broken."""

import re
from typing import Final

from dmalens_analysis.ide.differences import Replacement
from dmalens_analysis.ide.spacing import may_end_in_blank, respace
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Problem, Region
from dmalens_parser.lines import indentation, line_start
from dmalens_parser.spec import LABEL
from dmalens_parser.tokens import region_ranges

_STEP: Final = 2
_LINE_START: Final = re.compile(rb"(?:\r\n?|\n|\A)([ \t]*+)")
_TRAILING_BLANKS: Final = re.compile(rb"(?<![ \t])[ \t]++(?=[\r\n]|\Z)")
# FileCheck's lines often stand in a column of their own.
_CHECK_LINE: Final = re.compile(rb"//[ \t]*[A-Z][A-Z0-9_-]*(?:\{[A-Z]+\})?:")


def format_document(document: Document) -> tuple[list[Replacement], list[Problem]]:
    """Returns the edits in order, and the first unmatched brace of each part that was therefore left as it is."""
    formatter = _Formatter(document.data)
    obstacles: list[Problem] = []
    problems = sorted(document.outline_problems(), key=_start)
    chunks = document.chunks()
    for chunk in chunks:
        end = chunk.end() + (1 if chunk is chunks[-1] else 0)
        own = [problem for problem in problems if chunk.start() <= _start(problem) < end]
        obstacles += own[:1]
        if not own:
            formatter.region(chunk.regions[0], chunk.start(), chunk.end(), 0)
    return formatter.replacements(), obstacles


def _start(problem: Problem) -> int:
    return problem.span.offsets()[0]


def formatted(data: bytes, replacements: list[Replacement]) -> bytes:
    pieces: list[bytes] = []
    position = 0
    for start, end, text in replacements:
        pieces += [data[position:start], text.encode()]
        position = end
    return b"".join([*pieces, data[position:]])


class _Formatter:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._blanks: dict[int, tuple[int, int]] = {}  # by the start of a run of blanks: its end, and its new width
        self._has_trailing_blanks = _TRAILING_BLANKS.search(data) is not None
        self._indent = 0  # of the current line, as it will be
        self._shift = 0  # how far the last line that begins an op, or closes a region, has moved

    def replacements(self) -> list[Replacement]:
        return [(start, end, " " * width) for start, (end, width) in sorted(self._blanks.items())]

    def region(self, region: Region, start: int, end: int, indent: int) -> None:
        """Formats a region from after its `{` to before its `}`."""
        previous: Op | None = None
        for op in region.entries:
            op_start = op.start()
            self._gap(start, op_start, indent, previous)
            self._place(op_start, max(indent - _STEP, 0) if op.spec is LABEL else indent)
            self._op(op, op_start, self._indent)
            start, previous = op.end(), op
        self._gap(start, end, indent, previous)

    def _op(self, op: Op, start: int, indent: int) -> None:
        for region, (opening, closing) in zip(op.regions, region_ranges(op)):  # noqa: B905
            self._own_text(op, start, opening)
            base = self._indent if op.syntax.guessed and self._are_aligned(opening, closing - 1) else indent
            self.region(region, opening + 1, closing - 1, base + _STEP)
            self._place(closing - 1, base)
            start = closing
        self._own_text(op, start, op.end())

    def _are_aligned(self, opening: int, closing: int) -> bool:
        """Some ops print a region under a further line of theirs, and close it in that line's column."""
        data = self._data
        start = line_start(data, opening)
        start = max(start, data.rfind(b"\r", start, opening) + 1)
        return indentation(data, closing) == opening - start - len(data[start:opening].lstrip(b" \t"))

    def _place(self, offset: int, indent: int) -> None:
        """Indent the line, if it begins here."""
        width = indentation(self._data, offset)
        if width >= 0:
            self._shift = indent - self._columns(offset - width, offset)
            self._indent = indent
            self._set(offset - width, offset, indent)

    def _own_text(self, op: Op, start: int, end: int) -> None:
        """Its further lines keep their place relative to its first."""
        data = self._data
        for first, last, width in respace(op, data, start, end):
            self._set(first, last, width)
        if data.find(b"\n", start, end) < 0 and data.find(b"\r", start, end) < 0:
            return
        self._trim(start, end + 1, start if may_end_in_blank(op) else -1, end)
        for line in _LINE_START.finditer(data, start, end):
            first, last = line.start(1), line.end(1)
            if first > 0 and not self._ends_line(last) and not _CHECK_LINE.match(data, last):
                self._indent = max(self._columns(first, last) + self._shift, 0)
                self._set(first, last, self._indent)

    def _gap(self, start: int, end: int, indent: int, previous: Op | None) -> None:
        """Formats blank lines and comments."""
        data = self._data
        if data.find(b"{-#", start, end) >= 0:
            return
        if self._has_trailing_blanks:
            self._trim(start, end + 1, start if previous is not None and may_end_in_blank(previous) else -1, start)
        if data.find(b"//", start, end) < 0:
            return
        for line in _LINE_START.finditer(data, start, end):
            first, last = line.start(1), line.end(1)
            if last < end and data.startswith(b"//", last) and not _CHECK_LINE.match(data, last):
                self._set(first, last, indent)

    def _trim(self, start: int, end: int, spared_from: int, spared_to: int) -> None:
        """Remove the blanks that end lines, but for single ones after text in the spared range."""
        data = self._data
        for blanks in _TRAILING_BLANKS.finditer(data, start, min(end, len(data))):
            first, last = blanks.start(), blanks.end()
            is_spared = 0 <= spared_from <= first <= spared_to and blanks[0] == b" " and indentation(data, first) < 0
            if self._ends_line(last) and not is_spared:
                self._set(first, last, 0)

    def _ends_line(self, offset: int) -> bool:
        return offset == len(self._data) or self._data[offset] == 10 or self._data[offset] == 13

    def _columns(self, start: int, end: int) -> int:
        return end - start + (_STEP - 1) * self._data.count(b"\t", start, end)

    def _set(self, start: int, end: int, width: int) -> None:
        if end - start != width or self._data.find(b"\t", start, end) >= 0:
            self._blanks[start] = (end, width)
