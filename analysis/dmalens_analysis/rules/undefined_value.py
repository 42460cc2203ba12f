from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import findings_of
from dmalens_analysis.subjects import Part


def check(part: Part) -> list[Finding]:
    return findings_of(part.unit.problems, "undefined-value")


RULE: Final[Rule] = Rule(
    code="undefined-value",
    summary="A `%value` that is not defined where it is used.",
    severity="error",
    explanation="""
A value is in scope in the region that defines it and in the regions inside that one. It does not reach
into a function, module or device. Its definition must come first on every path to the use, except in a
module's body and in the regions of ops that dmalens does not know.
""",
    bad="""
func.func @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %y : i32
  return %sum : i32
}
""",
    good="""
func.func @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  return %sum : i32
}
""",
    on_part=check,
)
