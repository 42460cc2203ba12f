from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import (
    amount,
    beyond_repair,
    dimension_name,
    number_span,
    oversized,
    with_relayout,
)
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import Finding
from dmalens_parser.dialects.aie.changes import LATEST_REPAIRS
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.targets import AIE1, WORD, TileLimits
from dmalens_sim.aie.model.transfers import Transfer


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    if transfer.limits is None or not transfer.unit or len(transfer.sizes) != len(transfer.strides):
        return None
    for level, stride in enumerate(transfer.strides):
        if stride is not None and (finding := _judge(scope, transfer, transfer.limits, level, stride)):
            return finding
    return None


def _judge(scope: Scope, transfer: Transfer, limits: TileLimits, level: int, stride: int) -> Finding | None:
    size, is_static, most = transfer.sizes[level], transfer.form is Form.STATIC, limits.max_stride()
    words = stride if is_static else stride * transfer.unit // WORD
    steps, least = size is not None and size > 1, 0 if level < transfer.outer_count() else 1
    if (least <= stride and words <= most) or not (steps or (is_static and stride)):
        return None
    if transfer.form is Form.MEMCPY and scope.target.architecture is AIE1:
        return None
    span, name = number_span(transfer, transfer.stride_attrs, level), dimension_name(transfer, level)
    if stride < least:
        message = f"the stride of {name} is {stride}, and must be at least {least}"
        advice = (
            "to send the same elements again, use a repeat count" if stride == 0 else "a descriptor only steps forwards"
        )
    else:
        written = f"{stride} elements" if is_static else amount(stride, transfer.unit)
        message = (
            f"the stride of {name} is {written}, above the {most}{'' if is_static else ' words'} of {transfer.place()}"
        )
        advice = "give each step of that dimension its own descriptor"
    # Dimensions beyond the fourth become offsets when the compiler divides the task.
    if level < transfer.outer_count() - 1:
        return None
    if stride >= least and not is_static and transfer.walk() is not None and beyond_repair(scope, transfer) is None:
        return oversized(scope, transfer, span, message, LATEST_REPAIRS)
    return with_relayout(scope, transfer, scope.rejected(span, message, advice))


def _chained(first: str, *others: tuple[str, str]) -> str:
    blocks = f"{first})"
    for label, clauses in others:
        blocks += f"\n  aie.next_bd {label}\n{label}:\n  aie.dma_bd(%data : memref<4194304xi32> {clauses})"
    return examples.started(blocks, buffer="memref<4194304xi32>")


RULE: Final = AieRule(
    code="stride-out-of-range",
    summary="A stride that does not fit its field.",
    severity="error; info where the compiler divides the transfer",
    explanation="""
A stride is 1 to 1048576 words on a shim, to 131072 on a mem tile and to 8192 on a core tile. In a static
descriptor the compiler compares it in elements. Only the iteration dimension may have stride 0, which repeats.
Compilers after August 2026 repair a long stride in a constant task or memcpy, with one piece for each step.

The fix gives each step its own descriptor or memcpy, if eight are enough.
""",
    bad=_chained("len = 512 sizes = [2, 256] strides = [2097152, 1]", ("^last", "offset = 512 len = 256")),
    good=_chained("len = 256", ("^part1", "offset = 2097152 len = 256"), ("^last", "offset = 512 len = 256")),
    on_transfer=check,
    also_of_fifos=True,
)
