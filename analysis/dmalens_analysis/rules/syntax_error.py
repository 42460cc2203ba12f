from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import findings_of
from dmalens_analysis.subjects import File, Part


def check_braces(file: File) -> list[Finding]:
    return findings_of(file.document.outline_problems(), "syntax-error")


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
