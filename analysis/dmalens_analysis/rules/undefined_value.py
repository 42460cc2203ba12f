from typing import Final

from dmalens_analysis.edit.suggestions import suggest
from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import findings_of
from dmalens_analysis.subjects import Part
from dmalens_parser.ir import Op, Value
from dmalens_parser.lines import decode

_MOST_SUGGESTIONS: Final = 20


def check(part: Part) -> list[Finding]:
    findings = findings_of(part.unit.problems, "undefined-value")
    for finding in findings[:_MOST_SUGGESTIONS]:
        start, end = finding.span.offsets()
        name = decode(part.file.document.data[start + 1 : end])
        if not finding.notes and "#" not in name:  # a note says where the value itself is
            suggest(finding, finding.span, "%", name, _names_before(finding.span.op))
    return findings


def _names_before(user: Op) -> list[str]:
    """Returns the names of the values that are sure to be in scope."""
    values: list[Value] = []
    op = user
    while op.parent is not None and op.block is not None:
        values += op.block.arguments() + [
            value for other in op.block.ops if other.index < op.index for value in other.results
        ]
        if op.block.index > 0:
            first = op.block.region.blocks[0]
            values += first.arguments() + [value for other in first.ops for value in other.results]
        if op.parent.spec.isolated:
            break
        op = op.parent
    return [value.definition.name[1:] for value in values]


def _program(name: str) -> str:
    return f"func.func @twice(%count: i32) -> i32 {{\n  %sum = arith.addi %count, {name} : i32\n  return %sum : i32\n}}"


RULE: Final = Rule(
    code="undefined-value",
    summary="A `%value` that is not defined where it is used.",
    severity="error",
    explanation="""
A value is in scope in the region that defines it and in the regions inside that one. It does not reach
into a function, module or device. Its definition must come first on every path to the use, except in a
module's body and in the regions of ops that dmalens does not know.
""",
    bad=_program("%cuont"),
    good=_program("%count"),
    on_part=check,
)
