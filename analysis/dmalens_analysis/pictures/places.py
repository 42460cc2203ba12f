"""What every picture's data has in common."""

from typing import Any

from dmalens_parser.ir import Op, Span
from dmalens_parser.lines import CHARACTERS, Lines

Data = dict[str, Any]


def place(op: Op, lines: Lines) -> Data:
    """Returns where a click leads."""
    return place_of(op.name_span(), lines)


def place_of(span: Span, lines: Lines) -> Data:
    line, column = lines.position(span.offsets()[0], CHARACTERS)
    return {"line": line + 1, "column": column + 1}
