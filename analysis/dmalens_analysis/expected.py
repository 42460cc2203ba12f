"""The `expected-error` and `expected-warning` comments of MLIR's own tests."""

import re
from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.suppressions import lines_of
from dmalens_parser.lines import Lines
from dmalens_parser.tokens import comments_in

_ANY: Final = re.compile(rb"expected-(?:error|warning|note|remark)")
_FAULT: Final = re.compile(r"expected-(?:error|warning)(?:-re)?\s*(?:@(?:([-+]\d{1,9})|(above|below)))?\s*\{\{")


def unexpected(findings: list[Finding], lines: Lines) -> list[Finding]:
    """Returns the findings on ops at which no such comment points."""
    marked = {lines.line_of(found.start()) for found in _ANY.finditer(lines.data)}
    expected: set[int] = set()
    for line in marked:
        for found in _FAULT.finditer("".join(comments_in(lines.text(line)))):
            step = 0 if found[2] is None else -1 if found[2] == "above" else 1
            target = line + step + int(found[1] or 0)
            while step and target in marked:  # Those two mean the nearest line that is no such comment.
                target += step
            expected.add(target)
    return [finding for finding in findings if expected.isdisjoint(lines_of(finding, lines))]
