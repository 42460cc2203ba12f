"""`upgrade-syntax`: Quidditch's older spellings and MLIR's `std` dialect, as they are written today."""

import re
from typing import Final

from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError
from dmalens_analysis.edit.rounds import Rounds
from dmalens_analysis.edit.text import location_of, set_attribute
from dmalens_analysis.transfers.passes.old_types import upgrade_types
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.spelling import PLURAL_WAIT, has_old_prefix, is_bare_map
from dmalens_parser.attributes import ArrayAttr, Attr, DictAttr, IntAttr, MapAttr, SymbolAttr
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op
from dmalens_parser.layouts import layout_of, memref_type, shaped_type
from dmalens_parser.spec import ALIAS, UNKNOWN, Effect
from dmalens_parser.walks import name_of
from dmalens_sim.transfers.targets import L1

_NAME: Final = "upgrade-syntax"
_OTHER_FAMILIES: Final = ("aie.", "aiex.", "handshake.")
# A function's body may leave out `func.`, and anything `builtin.`.
_STILL_SHORT: Final = ("return", "call", "call_indirect", "module", "unrealized_conversion_cast")
# Ops of `std` that are not declared here, and whose text is otherwise unchanged.
_MOVED: Final = {
    **{name: f"math.{name}" for name in "absf copysign cos exp exp2 log log2 log10 powf rsqrt sin sqrt tanh".split()},  # noqa: SIM905
    "ceilf": "math.ceil",
    "floorf": "math.floor",
    "fmaf": "math.fma",
    "extract_element": "tensor.extract",
    "tensor_cast": "tensor.cast",
    "prefetch": "memref.prefetch",
}
_TYPE_KEYWORD: Final = re.compile(r"=\s*(type\s+)")
_PAD_TO: Final = re.compile(r"\s*(to)\b")


def _entries(op: Op) -> list[Op]:
    """Returns the op, and every op, label and alias in it."""
    return [op] + [entry for owner in [op, *op.descendants()] for region in owner.regions for entry in region.entries]


def _todays_name(op: Op) -> str:
    written, name = op.syntax.name, op.spec.name
    if op.spec is UNKNOWN and (written.startswith("std.") or not op.syntax.generic):
        return _MOVED.get(written.removeprefix("std."), written)
    if "." not in name or (written in _STILL_SHORT and not op.syntax.generic):
        return written
    if name == "arith.constant" and isinstance(op.get("value"), SymbolAttr):
        return "func.constant"
    source = shaped_type(op.operand("source")) if name == "memref.dim" and written != name else None
    return "tensor.dim" if source is not None and source.kind == "tensor" else name


def _upgrade_wait(writer: Writer, op: Op) -> None:
    tokens = [name_of(token) for token in op.operands]
    if len(tokens) > 1:
        combined = writer.fresh(op, "all")
        writer.before(op, [f"{combined} = dma.combine_tokens {', '.join(tokens)}"])
        tokens = [combined]
    if tokens:
        writer.replace(op, [f"dma.wait_for_transfer {tokens[0]}{writer.attributes_of(op)}{location_of(op)}"])
    else:
        writer.remove(op)


def _upgrade_tensor_copy(writer: Writer, op: Op) -> None:
    source, space, fill = op.get("source"), op.get("space"), op.get("fill")
    if op.syntax.generic:
        writer.make(set_attribute(op, "memory_space", L1))
    elif source is not None and space is not None and op.syntax.text.startswith("L1", space.start):
        writer.write(op, source.start, source.start, "of ")
        writer.write(op, space.start, space.end, L1)
        word = _PAD_TO.match(op.syntax.text, fill.end) if fill is not None and op.get("pad") is not None else None
        if word is not None:
            writer.write(op, word.start(1), word.end(1), "by")


def _check_view(op: Op) -> None:
    """The views of 2019 left to their types what is now said by operands."""
    result = memref_type(op.results[0]) if op.results else None
    if op.spec.name == "memref.view" and result is not None and not layout_of(op, result).is_identity:
        reason = "today's `memref.view` cannot have a layout, and this one's result does"
        raise RefusedError(op, reason, "give the offset as the byte shift, and drop the layout from the type")
    lists = [op.get(field) for field in ("offsets", "sizes", "strides")] if op.spec.name == "memref.subview" else []
    source = memref_type(op.operand("source"))
    if source is not None and source.shape and any(isinstance(one, ArrayAttr) and not one.items for one in lists):
        reason = "today's `memref.subview` needs its offsets, sizes and strides, and this one leaves some to its type"
        raise RefusedError(op, reason, "write them between the empty brackets")


def _upgrade_operands(writer: Writer, op: Op) -> None:
    name, text = op.spec.name, op.syntax.text
    index, predicate, symbol, source = op.get("index"), op.get("predicate"), op.get("sym_name"), op.get("source")
    if name == "memref.dim" and isinstance(index, IntAttr):
        which = writer.constant(op, index.value)
        found = shaped_type(op.operand("source"))
        if op.syntax.generic and found is not None:
            operands = f"{name_of(op.operand('source'))}, {which} : {found.text}"
            writer.replace(op, [f"{writer.results_of(op)}{_todays_name(op)} {operands}{location_of(op)}"])
        else:
            writer.write(op, index.start, index.end, which)
    elif op.syntax.generic:
        return
    elif predicate is not None and name.startswith("arith.cmp") and text.startswith('"', predicate.start):
        writer.write(op, predicate.start, predicate.end, text[predicate.start + 1 : predicate.end - 1])
    elif op.effect() is Effect.FUNCTION and symbol is not None and op.syntax.name != name:
        if not op.regions and op.get("sym_visibility") is None:
            writer.write(op, symbol.start, symbol.start, "private ")
    elif name == "memref.view" and source is not None and op.get("byte_shift") is None:
        at = text.index("[", source.end) + 1
        writer.write(op, at, at, writer.constant(op, 0))


def _upgrade_maps(writer: Writer, op: Op) -> None:
    pending: list[Attr | None] = [*op.syntax.fields.values(), op.syntax.dictionary]
    done: set[int] = set()
    while pending:
        attr = pending.pop()
        if isinstance(attr, ArrayAttr):
            pending += attr.items
        elif isinstance(attr, DictAttr):
            pending += [entry.value for entry in attr.entries]
        elif isinstance(attr, MapAttr) and is_bare_map(op, attr) and attr.start not in done:
            done.add(attr.start)
            gap = " " if op.syntax.text[attr.start - 1].isalnum() else ""
            writer.write(op, attr.start, attr.start, f"{gap}affine_{'map' if attr.map.equalities is None else 'set'}<")
            writer.write(op, attr.end, attr.end, ">")


def _is_obscure(op: Op) -> bool:
    syntax = op.syntax
    if op.spec is not UNKNOWN:
        return syntax.fault is not None
    is_std = syntax.name.startswith("std.") or not (syntax.generic or "." in syntax.name)
    return is_std and _todays_name(op) == syntax.name


def _upgrade(writer: Writer, op: Op) -> None:
    syntax, name = op.syntax, _todays_name(op)
    if _is_obscure(op):
        raise RefusedError(op, f"today's spelling of this `{syntax.name}` is not known", "upgrade it by hand")
    if op.effect() is Effect.FUNCTION and any(_is_obscure(inner) for inner in op.descendants()):
        name = syntax.name  # under today's name, what is left in it would be a syntax error
    if name != syntax.name:
        _check_view(op)
    if name == PLURAL_WAIT:
        _upgrade_wait(writer, op)
        return
    if name != syntax.name:
        writer.write(op, syntax.name_start, syntax.name_end, f'"{name}"' if syntax.generic else name)
    if has_old_prefix(op) and op.effect() is Dma.TENSOR_START:
        _upgrade_tensor_copy(writer, op)
    keyword = _TYPE_KEYWORD.search(syntax.text, syntax.name_end) if op.spec is ALIAS else None
    if keyword is not None and syntax.name.startswith("!"):
        writer.write(op, keyword.start(1), keyword.end(1), "")
    _upgrade_operands(writer, op)
    _upgrade_maps(writer, op)
    upgrade_types(writer, op)


def _is_ours(chunk: Op) -> bool:
    return not any(op.spec.name.startswith(_OTHER_FAMILIES) for op in chunk.descendants())


def _is_old(op: Op) -> bool:
    return op.spec.name == PLURAL_WAIT or _todays_name(op) != op.syntax.name


def _run(call: PassCall) -> PassResult:
    rounds, scope = Rounds(call, _NAME, Writer), call.scope
    # A token's type is in signatures too, so the ops of the old prefix can only change together.
    tops = call.document.chunks() if scope is None else [scope.chunk() if has_old_prefix(scope) else scope]
    writer = rounds.writer()
    for top in [top for top in tops if _is_ours(top.chunk())]:
        entries = _entries(top)
        writer.spelling(top).std_arith = False  # for the constants that are added
        has_std = any(_is_old(op) and not has_dma_effect(op) for op in entries)
        for op in entries if top.parent is not None else entries[1:]:
            try:
                if _is_old(op):
                    rounds.require_readable(op, strict=False)
                if op.spec is UNKNOWN and not has_std:
                    upgrade_types(writer, op)
                elif has_std or op.syntax.fault is None:
                    _upgrade(writer, op)
            except RefusedError as refusal:
                rounds.leave(refusal)
    rounds.commit(writer)
    return rounds.result(partly=True)


def _title(op: Op) -> str | None:
    if not _is_old(op) or not _is_ours(op.chunk()):
        return None
    if has_old_prefix(op):
        return "Upgrade this module to the `dma` dialect"
    return f"Upgrade this `{op.syntax.name}` to today's syntax"


PASS: Final[Pass] = Pass(
    _NAME, "Write `std` ops, bare affine maps and Quidditch's older DMA ops as they are today.", _run, title_at=_title
)
