"""Today's spelling of descriptors, locks and the ops of a sequence."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.aie.fixes.descriptor_text import clauses_of, todays_clauses
from dmalens_analysis.aie.passes.rewriter import Rewriter, entries_of, text_of
from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.edit.text import written
from dmalens_parser.attributes import ArrayAttr, IntAttr, Use
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import channel_of
from dmalens_sim.aie.model.descriptors import has_ambiguous_offsets
from dmalens_sim.aie.model.design import items, pairs

_SEGMENTS: Final = ("operandSegmentSizes", "operand_segment_sizes")
_OLD_CLAUSES: Final = ("offset", "len", "dimensions", "pad_dimensions", "pad_value", "AB", *_SEGMENTS)


def _typed(op: Op, field: str) -> str:
    use = op.get(field)
    return use.type.text if isinstance(use, Use) and use.type is not None else ""


def _descriptor(rewriter: Rewriter, op: Op) -> None:
    if op.integer("pad_value"):
        advice = "put `pad_value` on the channel's `aie.dma_start` by hand; it now holds for all its descriptors"
        raise RefusedError(op, "a descriptor no longer has a `pad_value` of its own", advice)
    if op.get("half") is not None and (op.integer("half") or op.integer("offset")):
        raise RefusedError(op, "in this spelling the offset counted bytes and chose a half, which has no equal today")
    clauses = "".join([f" {field} = {text_of(op, field)}" for field in ("offset", "len") if op.get(field) is not None])
    sizes, strides = items(op, op.get("sizes")), items(op, op.get("strides"))
    if sizes:
        lists = [", ".join([written(op, one.start, one.end) for one in listed]) for listed in (sizes, strides)]
        clauses += f" sizes = [{lists[0]}] strides = [{lists[1]}]"
    else:
        clauses += todays_clauses(pairs(op, op.get("dimensions")))  # through an alias
    padding = pairs(op, op.get("pad_dimensions"))
    records = ", ".join([f"<const_pad_before = {before}, const_pad_after = {after}>" for before, after in padding])
    clauses += f" pad [{records}]" if padding else ""
    is_plain = op.syntax.name == op.spec.name and not any(entry.key in _OLD_CLAUSES for entry in entries_of(op))
    if is_plain and not op.syntax.generic and op.get("half") is None:
        start, end = clauses_of(op)
        rewriter.reword(op, start, end, clauses)
    else:
        rewriter.respell(op, f"({text_of(op, 'buffer')} : {_typed(op, 'buffer')}{clauses})", _OLD_CLAUSES)


def _memcpy(rewriter: Rewriter, op: Op) -> None:
    if has_ambiguous_offsets(op):
        reason = "compilers that read this spelling weighted its offsets by the memref's shape or by the strides"
        raise RefusedError(op, f"{reason}, and here the two differ", "put the whole offset in the last place")
    lists = ""
    for field in ("offsets", "sizes", "strides"):
        numbers = [written(op, one.start, one.end) or "1" for one in items(op, op.get(field))]  # the implied stride
        lists += f"[{', '.join(numbers)}]"
    memref, strides, syntax = op.get("memref"), op.get("strides"), op.syntax
    if syntax.generic or memref is None or not isinstance(strides, ArrayAttr):
        dropped = ("x", "y", "static_offsets", "static_sizes", "static_strides", *_SEGMENTS)
        rewriter.respell(op, f"({text_of(op, 'memref')}{lists})", dropped, f" : {_typed(op, 'memref')}")
        return
    rewriter.reword(op, syntax.name_start, memref.start, f"{op.spec.name}(")
    if strides.items and strides.items[-1].start == strides.items[-1].end:
        rewriter.reword(op, strides.end - 1, strides.end - 1, ", 1")


def _use_lock(rewriter: Rewriter, op: Op) -> None:
    blocking = "" if op.get("blocking") is None else f", {op.string('blocking')}"
    value = rewriter.operand(op, op.get("value"), 1)
    rewriter.respell(
        op, f"({text_of(op, 'lock')}, {op.string('action')}, {value}{blocking})", ("action", "value", "blocking")
    )


def _set_lock(rewriter: Rewriter, op: Op) -> None:
    rewriter.respell(op, f"({text_of(op, 'lock')}, {rewriter.operand(op, op.get('value'))})", ("value",))


def _with_operands(rewriter: Rewriter, op: Op) -> None:
    """Rewrites an op whose operands were all attributes."""
    fields = tuple(op.spec.dropped)
    operands = [rewriter.operand(op, op.get(field), int(field.endswith("_num"))) for field in fields]
    rewriter.respell(op, f"({', '.join(operands)})", fields, f" : {', '.join(['i32'] * len(fields))}")


def _push(rewriter: Rewriter, op: Op) -> None:
    channel = channel_of(op)
    if not channel.is_placed():
        raise RefusedError(op, "a push now names its channel by number, and the compiler has yet to choose this one")
    bd_id, repeat = rewriter.operand(op, op.get("bd_id")), rewriter.operand(op, op.get("repeat_count"))
    head = f"({channel.column}, {channel.row}, {channel.direction} : {channel.index}) bd_id {bd_id} repeat {repeat}"
    dropped = ("metadata", "bd_id", "repeat_count", "column", "row", "direction", "channel")
    rewriter.respell(op, head, dropped, " : i32, i32")


def _rtp_write(rewriter: Rewriter, op: Op) -> None:
    symbol = op.symbol("buffer")
    name = op.string("buffer_sym_name") if symbol is None else symbol.name
    if name is None:
        raise RefusedError(op, "a run-time parameter now names its buffer, and this names none")
    head = f"(@{name}, {op.integer('index')}, {rewriter.operand(op, op.get('value'))})"
    rewriter.respell(op, head, ("buffer", "buffer_sym_name", "col", "row", "index", "value"), " : i32")


def _address_patch(rewriter: Rewriter, op: Op) -> None:
    rewriter.respell(op, f"({rewriter.operand(op, op.get('arg_plus'))} : i32)", ("arg_plus",))


def _writebd(rewriter: Rewriter, op: Op) -> None:
    if isinstance(op.get("ddr_id"), IntAttr):
        advice = "follow the descriptor with an `aiex.npu.address_patch` for that argument"
        raise RefusedError(op, "`ddr_id` is gone: a raw descriptor no longer names its host buffer", advice)
    rewriter.respell(op, "", ())


UPGRADES: Final[dict[str, Callable[[Rewriter, Op], None]]] = {
    "aie.dma_bd": _descriptor,
    "aie.use_lock": _use_lock,
    "aiex.set_lock": _set_lock,
    "aiex.npu.dma_memcpy_nd": _memcpy,
    "aiex.npu.sync": _with_operands,
    "aiex.npu.write32": _with_operands,
    "aiex.npu.maskwrite32": _with_operands,
    "aiex.npu.maskpoll": _with_operands,
    "aiex.npu.push_queue": _push,
    "aiex.npu.rtp_write": _rtp_write,
    "aiex.npu.address_patch": _address_patch,
    "aiex.npu.writebd": _writebd,
}
