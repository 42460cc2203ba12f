from typing import Final

from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import fetch, wait_on, with_tags
from dmalens_analysis.transfers.rules._verifiers import fault
from dmalens_parser.applied import tag_and_sizes
from dmalens_parser.attributes import Use
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted
from dmalens_sim.transfers.dma_steps import strided_side


def check(part: Part) -> list[Finding]:
    found = [_fault(op, tag_and_sizes(op)[1]) for op in part.ops(Dma.TAGGED_START) if _may_be_off(op)]
    return [finding for finding in found if finding is not None]


def _may_be_off(op: Op) -> bool:
    count = op.operand("count")
    written = None if count is None or not count.is_result else count.owner.integer("value")
    return written is None or written < 0 or op.get("stride") is not None or op.syntax.generic


def _fault(op: Op, uses: list[Use]) -> Finding | None:
    numbers = [CONSTANTS.value(value) for value in [op.operands[use.slot] for use in uses]]
    if numbers and numbers[0] is not None and numbers[0] < 0:
        return fault(op, f"a transfer cannot move {numbers[0]} elements", uses[0])
    if len(numbers) != 3:
        return None
    count, stride, chunk = numbers[0], numbers[1], numbers[2]
    if chunk is not None and chunk <= 0:
        return fault(op, f"a chunk must have at least one element, not {chunk}", uses[2])
    if count is None or chunk is None:
        return None
    if count % chunk:
        message = f"{count} elements are {counted(count // chunk, 'chunk')} of {chunk}, and {count % chunk} left over"
        advice = "the count is the total, in elements; after the tag come the stride and then the chunk"
        return Finding(WARNING, op.span_of(uses[0]), message, advice=advice)
    if stride is not None and 0 <= stride < chunk < count and strided_side(op) == "target":
        message = f"chunks of {chunk} elements that begin {stride} apart overwrite each other"
        return Finding(WARNING, op.span_of(uses[1]), message, advice="the stride comes first, and then the chunk")
    return None


def _program(chunk: int) -> str:
    return with_tags(f"%chunk = arith.constant {chunk} : index", fetch("%c0", "%c0", ", %c16, %chunk"), wait_on("%c0"))


RULE: Final = Rule(
    code="partial-chunk",
    summary="A strided transfer whose count is not a whole number of chunks.",
    severity="warning; error for a count or chunk that cannot be",
    explanation="""
The two operands after the tag are the stride and the chunk: the transfer moves `chunk` elements, goes on `stride`
elements after the start of those, and so on until it has moved `count` in all. MLIR does not say what becomes of a
last chunk that is incomplete. A chunk that is larger than the stride usually means that the two are swapped.
""",
    bad=_program(12),
    good=_program(8),
    on_part=check,
)
