"""What every picture's data has in common."""

from typing import Any

from dmalens.model import range_of
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines

Data = dict[str, Any]


def place(op: Op, lines: Lines) -> Data:
    """Where a click leads."""
    at = range_of(op.name_span(), lines)
    return {"line": at.line, "column": at.column}


def plain(name: str) -> str:
    return name.replace("`", "")
