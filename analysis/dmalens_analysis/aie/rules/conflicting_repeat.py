from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.findings import ERROR, Finding, Findings
from dmalens_analysis.subjects import ByEffect, File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op


def check(file: File, around: Op, ops: ByEffect) -> Findings:
    for start in ops.ops(Aie.START):
        given = [f"`{field}`" for field in ("repeat", "repeat_count", "repeat_parameter") if start.get(field)]
        if len(given) > 1:
            message = f"this start has {' and '.join(given)}, but takes only one repeat count"
            yield Finding(ERROR, start.head_span(), message, advice="keep one of them")


_TWO: Final = "%two = arith.constant 2 : i32"

RULE: Final = AieRule(
    code="conflicting-repeat",
    summary="A start with more than one repeat count.",
    severity="error",
    explanation="""
A start may replace its task's count in one of three ways: the attribute `repeat_count`, the operand
`repeat %n`, or a scratchpad `repeat_parameter`. The compiler rejects a start that has two of them.
""",
    bad=in_sequence(task("%t"), _TWO, "aiex.dma_start_task(%t) repeat %two : i32 {repeat_count = 3 : i32}"),
    good=in_sequence(task("%t"), _TWO, "aiex.dma_start_task(%t) repeat %two : i32"),
    on_ops=check,
)
