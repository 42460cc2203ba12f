import re
from typing import Final

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import findings_of
from dmalens_analysis.subjects import File, Part
from dmalens_parser.ir import Span

_COLOUR: Final = re.compile(rb"\x1b\[[0-9;]{0,32}m")


def check_braces(file: File) -> list[Finding]:
    return findings_of(file.document.outline_problems(), "syntax-error")


def of_colour_codes(findings: list[Finding], file: File) -> Finding | None:
    """Returns one finding in place of all, if a syntax error stands on a line with a terminal's colour code."""
    data = file.document.data
    for finding in [one for one in findings if one.code == "syntax-error"]:
        lines, start = file.document.lines(), finding.span.offsets()[0]
        line = lines.line_of(start)
        if (code := _COLOUR.search(data, lines.start(line), lines.end(line))) is not None:
            chunk = finding.span.op.chunk()
            message = f"the file holds terminal colour codes, such as this `ESC{code[0][1:].decode()}`"
            advice = "have the tool that printed it leave colour out, or remove them with `sed 's/\\x1b\\[[0-9;]*m//g'`"
            found = Finding(
                ERROR, Span(chunk, code.start() - chunk.start(), code.end() - chunk.start()), message, advice=advice
            )
            found.code = finding.code
            return found
    return None


def check_ops(part: Part) -> list[Finding]:
    return findings_of(part.unit.problems, "syntax-error")


RULE: Final = Rule(
    code="syntax-error",
    summary="Text that MLIR cannot parse.",
    severity="error",
    explanation="""
The text matches no spelling of its op, old or new, or a bracket or string is not closed. The error stays
on that op: the rest of the file is still read and checked. When braces do not balance, indentation
decides which one is missing.

An op that dmalens does not know is accepted in any form whose brackets and strings are closed.
""",
    bad="%tile = aie.tile(0, )",
    good="%tile = aie.tile(0, 2)",
    on_file=check_braces,
    on_part=check_ops,
)
