from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.attributes import IntAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.descriptors import UNFILLED_SLOT, Form
from dmalens_sim.aie.model.design import items
from dmalens_sim.aie.model.targets import MAX_AXCACHE, WORD, TileKind
from dmalens_sim.aie.model.transfers import Transfer

_BUFFERS: Final = ("aie.buffer", "aie.external_buffer", "aie.get_buffer")
_NOT_THE_HOSTS: Final = ["memref.alloc", *_BUFFERS]
_VIEWS: Final = ("memref.subview", "memref.view", "memref.cast", "memref.reinterpret_cast")


def check(scope: Scope) -> Findings:
    for transfer in scope.transfers:
        if transfer.form is Form.MEMCPY:
            yield from _of_memcpy(scope, transfer)
        elif transfer.form is Form.STATIC:
            yield from _of_static(scope, transfer)
        yield from of_shim_fields(scope, transfer.op, transfer.kind)


def _of_static(scope: Scope, transfer: Transfer) -> list[Finding]:
    op, buffer = transfer.op, transfer.buffer
    is_ranked = transfer.type is not None and transfer.type.shape is not None
    if is_ranked and buffer is not None and not buffer.owner.syntax.guessed and buffer.owner.spec.name not in _BUFFERS:
        message = "a static descriptor takes an `aie.buffer` or `aie.external_buffer` itself"
        return [scope.rejected(at(op, "buffer"), message, "use `offset` to move part of one")]
    if None in transfer.sizes + transfer.strides and all(value is not None for value in op.operands):
        return [scope.rejected(at(op, "sizes"), "the sizes and strides of a static descriptor must be constants")]
    return []


def _of_memcpy(scope: Scope, transfer: Transfer) -> list[Finding]:
    op, shaped = transfer.op, transfer.type
    if shaped is not None and transfer.unit > WORD and shaped.element.bits:
        message = f"a memcpy moves elements of up to 32 bits, and `{shaped.element.text}` has {shaped.element.bits}"
        return [scope.rejected(at(op, "memref"), message, "use a task, or count the buffer in `i32`")]
    if transfer.capacity is not None and 0 < transfer.capacity * transfer.unit < WORD:
        message = f"this buffer is smaller than the {WORD} bytes that a DMA moves at least"
        return [scope.rejected(at(op, "memref"), message)]
    for attr in items(op, op.get("offsets")):
        if isinstance(attr, IntAttr) and UNFILLED_SLOT < attr.value < 0:
            return [scope.rejected(at(op, "offsets"), f"offset {attr.value} is negative")]
    source = transfer.buffer
    while source is not None and source.is_result and source.owner.spec.name in _VIEWS and source.owner.operands:
        source = source.owner.operands[0]
    if source is not None and source.is_result and source.owner.spec.name in _NOT_THE_HOSTS:
        message = "a memcpy moves an argument of its sequence, or a view of one"
        notes = [Note(source.span(), "this is neither")]
        return [scope.rejected(at(op, "memref"), message, "use a task for a buffer on a tile", notes)]
    return []


def of_shim_fields(scope: Scope, op: Op, kind: TileKind | None) -> list[Finding]:
    burst, cache, allowed = op.integer("burst_length"), op.integer("axcache"), scope.target.architecture.burst_bytes
    if burst and kind is not None and kind is not TileKind.SHIM:
        message = f"only a shim has a burst length, and this is on a {kind.value}"
        return [scope.rejected(at(op, "burst_length"), message)]
    if burst and allowed and burst not in allowed:
        choices = ", ".join([str(one) for one in allowed])
        message = f"a burst of {burst} bytes is not among those of `{scope.target.name}`: {choices}"
        return [scope.rejected(at(op, "burst_length"), message, "0 selects the largest")]
    if cache is not None and kind is not None and kind is not TileKind.SHIM and op.spec.effect is Aie.DESCRIPTOR:
        return [scope.rejected(at(op, "axcache"), f"only a shim has `axcache`, and this is on a {kind.value}")]
    if cache is not None and not 0 <= cache <= MAX_AXCACHE:
        return [scope.rejected(at(op, "axcache"), f"`axcache` {cache} is outside 0 to {MAX_AXCACHE}")]
    return []


RULE: Final = AieRule(
    code="unsupported-transfer",
    summary="A buffer, element type or option that this kind of transfer does not take.",
    severity="error",
    explanation="""
A memcpy moves an argument of its sequence, or a view of one, with elements of at most 32 bits and no negative offset.
A static descriptor names a buffer itself, and has constant sizes and strides. `burst_length` and `axcache` are for
shims; a burst is 64, 128 or 256 bytes, or 512 on `npu2`.
""",
    bad=examples.memcpy("[0, 0, 0, 0][1, 1, 1, 64][0, 0, 0, 1]", "memref<64xi32>", "burst_length = 100 : i64, "),
    good=examples.memcpy("[0, 0, 0, 0][1, 1, 1, 64][0, 0, 0, 1]", "memref<64xi32>", "burst_length = 128 : i64, "),
    on_hardware=check,
)
