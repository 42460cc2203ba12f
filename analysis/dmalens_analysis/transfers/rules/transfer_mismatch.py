from typing import Final

from dmalens_analysis.edit.text import written
from dmalens_analysis.findings import Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import VECTOR, function, wait
from dmalens_analysis.transfers.rules._following import follower
from dmalens_analysis.transfers.rules._verifiers import fault, malformed
from dmalens_parser.applied import uses_of
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import shaped_type
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import maker, name_of
from dmalens_sim.model.dataflow import first_values
from dmalens_sim.model.hazards import counted, note
from dmalens_sim.model.sizes import Sizes
from dmalens_sim.transfers.buffers import shape_text
from dmalens_sim.transfers.hazards import TransferKind


def check(part: Part) -> Findings:
    for op in [op for op in part.unit.actors if has_dma_effect(op)]:
        effect = op.effect()
        found = _wrong_start(op) if effect is Dma.TENSOR_WAIT else None
        if effect is Dma.TAGGED_START or effect is Dma.TOKEN_START or effect is Dma.TENSOR_START:
            target = op.results[0] if effect is Dma.TENSOR_START and op.results else op.operand("target")
            found = _unequal_ends(op, op.operand("source"), target, not part.unit.problems)
        if found is not None and malformed(op) is None:
            yield found


def _unequal_ends(op: Op, source: Value | None, target: Value | None, is_bound: bool) -> Finding | None:
    first, second = shaped_type(source), shaped_type(target)
    if first is None or second is None or first.shape is None or second.shape is None:
        return None
    if are_different(op, first.element, second.element):
        message = f"the source holds `{first.element.text}`, but the destination `{second.element.text}`"
        return fault(op, message, advice="a transfer copies bits, and converts nothing")
    if op.effect() is Dma.TAGGED_START or (
        first.shape == second.shape and DYNAMIC not in first.shape and not op.get("pad")
    ):
        return None
    shapes = f"the source is {shape_text(first.shape)}, but the destination is {shape_text(second.shape)}"
    advice = "a transfer copies all of its source: take a subview of the larger end" if op.get("target") else ""
    if len(first.shape) != len(second.shape):
        return fault(op, shapes, advice=advice)
    if not is_bound:
        return None
    sizes = Sizes()
    pad = sizes.numbers(op, "pad")
    if op.get("pad") is not None and len(pad) != len(first.shape):
        return fault(op, f"the source has {counted(len(first.shape), 'dimension')}, but the padding {len(pad)}")
    for at in range(len(first.shape)):
        size, wanted = sizes.size(source, at), sizes.size(target, at)
        extra = None if size is None or wanted is None else wanted.minus(size.plus(pad[at]) if pad else size).number()
        if extra:
            amount = f"{counted(abs(extra), 'element')} {'more' if extra > 0 else 'fewer'}"
            detail = f"along dimension {at} the destination has {amount} than the {'padded ' if pad else ''}source"
            return fault(op, detail if pad or DYNAMIC in first.shape + second.shape else shapes, advice=advice)
    return None


def _wrong_start(op: Op) -> Finding | None:
    start = maker(op.operand("copy"))
    if start is None or start.effect() is not Dma.TENSOR_START:
        return None
    for use, own in zip(uses_of(op, "token") + uses_of(op, "source"), [*start.results[1:], start.operand("source")]):  # noqa: B905
        given = first_values(op.operands[use.slot])
        is_combined = any(value is None or value.owner.spec.name == "dma.combine_tokens" for value in given)
        if own is not None and not is_combined and set(given).isdisjoint(first_values(own)):
            finding = fault(
                op, f"this copy was started with `{name_of(own)}`, not with `{written(op, use.start, use.end)}`", use
            )
            finding.notes.append(note(start, "the copy starts here"))
            return finding
    return None


def _program(kind: str) -> str:
    return function(
        f"%a: {VECTOR}, %b: {kind}", f"%t = dma.start_transfer from %a : {VECTOR} to %b : {kind}", wait("%t")
    )


RULE: Final = Rule(
    code="transfer-mismatch",
    summary="A transfer whose two ends, or whose start and wait, do not agree.",
    severity="error; warning for the count of a wait",
    explanation="""
Both ends of a transfer hold one element type, and those of `dma.start_transfer` have one shape; dynamic sizes are
compared where the function computes them. A tensor copy has the shape of its source plus its padding, and its wait
names the source, the copy and the token of one start. A `dma_wait` repeats the count of the transfer on its tag.
MLIR's verifier checks none of this for `memref.dma_start` and `affine.dma_start`.
""",
    bad=_program("memref<32xf32>"),
    good=_program(VECTOR),
    on_part=check,
    on_file=follower(TransferKind.MISMATCH),
)
