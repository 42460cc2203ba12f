from typing import Final

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import function
from dmalens_analysis.transfers.rules._verifiers import fault, not_an_index
from dmalens_parser.applied import uses_of
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Block, Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import Effect
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import INDEX
from dmalens_sim.model.hazards import counted


def check(part: Part) -> list[Finding]:
    found = [_bad_kernel(op) for op in part.ops(Dma.KERNEL)] + [_bad_pipeline(op) for op in part.ops(Dma.PIPELINE)]
    return [finding for finding in found if finding is not None]


def _bad_kernel(op: Op) -> Finding | None:
    if op.regions:
        return _misfit(op, op.regions[0].blocks[0], 0, op.operands, "the kernel is given")
    for use in op.syntax.uses:
        found = memref_type(op.operands[use.slot])
        layout = None if found is None else layout_of(op, found)
        if layout is not None and layout.space != "?" and (layout.strides is None or None in layout.strides):
            return fault(op, f"the strides of `{use.name}` must be static for a kernel in assembly", use)
    return None


def _bad_pipeline(op: Op) -> Finding | None:
    found = not_an_index(op, uses_of(op, "lower") + uses_of(op, "upper") + uses_of(op, "step"), "a bound or step")
    given, giver = op.operand_list("inits"), "the pipeline begins with"
    for stage in op.regions:
        block = stage.blocks[0]
        counters = block.arguments()[:1]
        if found is None and (not counters or are_different(op, counters[0].type(), INDEX)):
            found = fault(block.label or op, "the first argument of a stage must be the `index` of its iteration")
        found = found or _misfit(op, block, 1, given, giver)
        if any(inner.syntax.fault is not None for inner in block.ops):
            return found
        ends = [inner for inner in block.ops[-1:] if inner.effect() is Effect.YIELD]
        given, giver = ends[0].operands if ends else [], "the stage before yields"
    results = len(op.syntax.result_types)
    if found is None and len(given) != results:
        return fault(op, f"the pipeline has {counted(results, 'result')}, but its last stage yields {len(given)}")
    return found


def _misfit(op: Op, block: Block, skipped: int, given: list[Value | None], giver: str) -> Finding | None:
    arguments, head = block.arguments()[skipped:], block.label or op
    if len(arguments) != len(given):
        return fault(head, f"{giver} {counted(len(given), 'value')}, but this block takes {len(arguments)}")
    for argument, value in zip(arguments, given):  # noqa: B905
        own, other = argument.type(), None if value is None else value.type()
        if own is not None and other is not None and are_different(op, own, other):
            return Finding(ERROR, argument.span(), f"{giver} a `{other.text}`, but this is a `{own.text}`")
    return None


def _program(argument: str) -> str:
    pipeline = f"""\
quidditch_snitch.pipeline %from to %to step %by {{
^bb0(%i: index):
  %done = dma.completed_token
  quidditch_snitch.pipeline_yield %done : !dma.token
}}, {{
^bb0(%i: index{argument}):
}}"""
    return function("%from: index, %to: index, %by: index", pipeline)


RULE: Final = Rule(
    code="malformed-kernel",
    summary="A Snitch kernel or pipeline whose blocks do not fit what they are given.",
    severity="error",
    explanation="""
The block of a `memref.microkernel` has one argument for each operand, of the same type. The buffers of a
`call_microkernel` have static strides. Each stage of a `pipeline` takes the `index` of its iteration, and then what the
stage before it yields; the first stage takes the `inits`, and the last yields the results.
""",
    bad=_program(""),
    good=_program(", %token: !dma.token"),
    on_part=check,
)
