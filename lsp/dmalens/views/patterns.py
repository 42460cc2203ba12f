"""Finds the transfers whose access patterns can be drawn. Nothing is simulated for that."""

from itertools import islice

from dmalens_analysis.config import Config
from dmalens_analysis.ide.facts import FactsByDialect
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.navigation import op_at

MOST_LISTED = 2000


def _pattern(op: Op, file: File, known: FactsByDialect) -> Data | None:
    found = known.of(op.spec).pattern(file, op)
    if found is None:
        return None
    lines = file.document.lines()
    return found | place(op, lines) | {"lines": [lines.line_of(offset) + 1 for offset in (op.start(), op.end())]}


def pattern_at(document: Document, config: Config, offset: int) -> Data | None:
    """Returns the picture of the transfer at that byte, or on its line."""
    file, lines = File(document, config), document.lines()
    line = lines.line_of(min(max(offset, 0), len(document.data)))
    text = document.data[lines.start(line) : lines.end(line)]
    op = op_at(document, max(offset, lines.end(line) - len(text.lstrip())))
    on_line = op_at(document, lines.end(line) - len(text.lstrip()))
    known = FactsByDialect()
    candidates = [op, on_line, *(one for near in (op, on_line) for one in known.of(near.spec).transfers_behind(near))]
    return next((found for one in candidates if (found := _pattern(one, file, known))), None)


def all_patterns(file: File) -> list[Data]:
    known = FactsByDialect()
    return list(islice((found for op in file.document.ops() if (found := _pattern(op, file, known))), MOST_LISTED))
