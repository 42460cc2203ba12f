"""The edit behind "ignore this finding"."""

import re
from typing import Final

from dmalens_analysis.ide.differences import Replacement
from dmalens_parser.lines import Lines

_DIRECTIVE: Final = re.compile(rb"[ \t]*//\s*dmalens:\s*ignore\s*\[([^\]\r\n]*)\]")
_INDENTATION: Final = re.compile(rb"[ \t]*")


def silence(lines: Lines, op_start: int, code: str) -> Replacement:
    """Returns a comment above the op, or one more code in the comment that is there."""
    data, line = lines.data, lines.line_of(op_start)
    start = lines.start(line)
    above = _DIRECTIVE.match(data, lines.start(line - 1), start) if line else None
    if above is not None:
        return above.end(1), above.end(1), f", {code}" if above[1].strip() else code
    indentation = _INDENTATION.match(data, start)
    newline = data[lines.end(0) : lines.start(1)].decode() if lines.count() > 1 else "\n"
    return start, start, f"{indentation[0].decode() if indentation else ''}// dmalens: ignore[{code}]{newline}"
