"""What every picture's data has in common."""

from typing import Any

from dmalens_parser.ir import Op
from dmalens_parser.lines import CHARACTERS, Lines

Data = dict[str, Any]


def place(op: Op, lines: Lines) -> Data:
    """Returns where a click leads."""
    line, column = lines.position(op.name_span().offsets()[0], CHARACTERS)
    return {"line": line + 1, "column": column + 1}
