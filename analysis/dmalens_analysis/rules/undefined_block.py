from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import findings_of
from dmalens_analysis.subjects import Part


def check(part: Part) -> list[Finding]:
    return findings_of(part.unit.problems, "undefined-block")


RULE: Final = Rule(
    code="undefined-block",
    summary="A `^block` that its region does not have.",
    severity="error",
    explanation="""
A branch, `aie.dma_start` or `aie.next_bd` can name only a block of the region that it is in.
""",
    bad="func.func @f() {\n  cf.br ^done\n^exit:\n  return\n}",
    good="func.func @f() {\n  cf.br ^exit\n^exit:\n  return\n}",
    on_part=check,
)
