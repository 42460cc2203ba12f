"""`// dmalens: ignore[code, ...]`, at the end of one of an op's lines or on the lines above it."""

import re
from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.tokens import comments_in

_MARK: Final = b"dmalens:"
_DIRECTIVE: Final = re.compile(r"\bdmalens:\s*ignore(?:\s*\[([^\]]*)\]|\s*$)")


def may_suppress(data: bytes) -> bool:
    return _MARK in data


def is_suppressed(finding: Finding, lines: Lines) -> bool:
    op = finding.span.op
    own = [lines.line_of(finding.span.offsets()[0])] if op.parent is None else _own_lines(op, lines)
    if any(_silences(lines.text(line), finding.code) for line in own):
        return True
    line = own[0] - 1
    while line >= 0 and lines.text(line).lstrip().startswith("//"):
        if _silences(lines.text(line), finding.code):
            return True
        line -= 1
    return False


def _own_lines(op: Op, lines: Lines) -> list[int]:
    """Returns the lines of the op's text, but for those inside its regions."""
    found: list[int] = []
    start = op.start()
    for region in op.regions:
        opening, closing = op.span(region.hole, region.hole + 1).offsets()
        found += range(lines.line_of(start), lines.line_of(opening) + 1)
        start = closing
    return found + list(range(lines.line_of(start), lines.line_of(op.end()) + 1))


def _silences(line: str, code: str) -> bool:
    if "dmalens:" not in line:
        return False
    for directive in _DIRECTIVE.finditer("".join(comments_in(line))):
        if directive[1] is None or code in directive[1].replace(",", " ").split():
            return True
    return False
