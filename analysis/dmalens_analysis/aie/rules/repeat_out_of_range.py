from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.subjects import rejected_on, target_in
from dmalens_analysis.findings import ERROR, Finding, Findings
from dmalens_analysis.subjects import ByEffect, File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tasks import Repeat, own_repeat, repeat_of


def check(file: File, around: Op, ops: ByEffect) -> Findings:
    target = target_in(file, around)
    for op in ops.ops(Aie.STATIC_START, Aie.PUSH, Aie.CONFIGURE, Aie.START, Aie.CONFIGURE_AND_START):
        own = own_repeat(op)
        if own is not None and own.written is not None and (own.count or 0) < 0:
            message = f"repeat count {own.count} is negative"
            advice = "the count is the number of runs after the first, so 0 runs once"
            yield Finding(ERROR, op.span_of(own.written), message, advice=advice)
        elif target is not None and op.effect() is not Aie.CONFIGURE:
            is_start = op.effect() is Aie.START or op.effect() is Aie.CONFIGURE_AND_START
            limit = target.architecture.max_repeat
            repeat = (repeat_of(op) if not limit else None) if is_start else own
            if repeat is not None and (repeat.count or 0) > limit:
                yield _too_large(op, repeat, target)


def _too_large(op: Op, repeat: Repeat, target: Target) -> Finding:
    limit = target.architecture.max_repeat
    written = repeat.op.span_of(repeat.written) if repeat.written else repeat.op.head_span()
    if not limit:
        message = f"repeat count {repeat.count}, but `{target.name}` ({target.architecture.name}) has no repeat field"
        advice = "chain the descriptors, or close them into a ring"
    else:
        message = f"repeat count {repeat.count} is above the {limit} that one push can carry"
        advice = f"the compiler splits only `aiex.dma_start_task`, never `{op.syntax.name}`"
    if repeat.op is op:
        return Finding(rejected_on(target), written, message, advice=advice)
    return Finding(rejected_on(target), op.head_span(), message, [Note(written, "the count is set here")], advice)


def _program(count: int) -> str:
    start = f"aie.dma_start(MM2S, 0, ^bd, ^end, repeat_count = {count})"
    return examples.program(examples.descriptor("len = 64"), start=start)


RULE: Final = AieRule(
    code="repeat-out-of-range",
    summary="A repeat count that the hardware cannot hold and no compiler repairs.",
    severity="error",
    explanation="""
A repeat count is never negative. On `aie.dma_start`, `aie.dma` and `aiex.npu.push_queue` it goes straight
into an 8-bit field, so it is at most 255. AIE1 devices have no such field, so every count there must be 0;
IR with no `aie.device` is for `xcvc1902`, which is one of them.
""",
    bad=_program(256),
    good=_program(255),
    on_ops=check,
)
