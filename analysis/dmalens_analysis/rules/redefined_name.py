from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import findings_of
from dmalens_analysis.subjects import Part


def check(part: Part) -> list[Finding]:
    return findings_of(part.unit.problems, "redefined-name", "give one of the two another name")


RULE: Final = Rule(
    code="redefined-name",
    summary="A value, block, symbol or alias that is defined twice.",
    severity="error",
    explanation="""
MLIR has no shadowing: a value's name is taken in every region inside its own, functions included. Block
names must differ within a region, and symbols within a module or device. The `sym_name` of a buffer or
lock is a symbol too.
""",
    bad="%tile = aie.tile(0, 2)\n%tile = aie.tile(0, 3)",
    good="%lower = aie.tile(0, 2)\n%upper = aie.tile(0, 3)",
    on_part=check,
)
