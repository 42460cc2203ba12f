"""What the compilers' verifiers demand of the operands of DMA ops. Each check returns the first fault of one op."""

from typing import Final

from dmalens_analysis.findings import ERROR, Finding
from dmalens_parser.applied import map_of, tag_and_sizes, uses_of
from dmalens_parser.attributes import ArrayAttr, Use
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op
from dmalens_parser.layouts import resolve_type
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import INDEX, ShapedType, Type
from dmalens_sim.model.hazards import counted
from dmalens_sim.transfers.operands import TOKEN_TYPES

_NOUNS: Final = {"source": "source", "target": "destination", "tag": "tag", "memref": "buffer"}


def fault(op: Op, message: str, use: Use | None = None, advice: str = "") -> Finding:
    return Finding(ERROR, op.head_span() if use is None else op.span_of(use), message, advice=advice)


def type_of(op: Op, use: Use) -> Type | None:
    """Returns the type as its definition has it, or else as it is written here."""
    value = op.operands[use.slot]
    return resolve_type(op, (None if value is None else value.type()) or use.type)


def not_an_index(op: Op, uses: list[Use], what: str) -> Finding | None:
    for use in uses:
        found = type_of(op, use)
        if found is not None and found is not INDEX:
            advice = "convert it with `arith.index_cast`" if found.text.startswith("i") else ""
            return fault(op, f"{what} must be an `index`, but `{use.name}` is of type `{found.text}`", use, advice)
    return None


def _not_a(kind: str, op: Op, use: Use, noun: str) -> Finding | None:
    found = type_of(op, use)
    if found is None or (isinstance(found, ShapedType) and found.kind == kind and found.shape is not None):
        return None
    return fault(op, f"the {noun} must be a ranked {kind}, but `{use.name}` is of type `{found.text}`", use)


def _rank(op: Op, use: Use) -> int | None:
    found = type_of(op, use)
    return len(found.shape) if isinstance(found, ShapedType) and found.shape is not None else None


def bad_access(op: Op, side: str) -> Finding | None:
    """Checks a buffer and its indices, with or without a map."""
    prefix, buffer = "" if side == "memref" else f"{side}_", op.get(side)
    if not isinstance(buffer, Use):
        return fault(op, f"the {_NOUNS[side]} is missing: this has only {counted(len(op.operands), 'operand')}")
    found = _not_a("memref", op, buffer, _NOUNS[side])
    if found is not None:
        return found
    uses = tag_and_sizes(op)[0] if side == "tag" else uses_of(op, f"{prefix}indices")
    count, rank = len(uses), _rank(op, buffer)
    if f"{prefix}map" in op.spec.fields:
        applied = map_of(op, f"{prefix}map")
        if applied is None:
            return None
        if applied.inputs != len(uses):
            return fault(
                op, f"the map of the {_NOUNS[side]} takes {counted(applied.inputs, 'operand')}, not {len(uses)}"
            )
        count = len(applied.results)
    if rank is not None and count != rank:
        return fault(op, f"`{buffer.name}` needs {counted(rank, 'index', 'indices')}, but has {count}", buffer)
    return not_an_index(op, uses, f"an index of the {_NOUNS[side]}")


def _bad_tagged(op: Op) -> Finding | None:
    starts = op.effect() is Dma.TAGGED_START
    for side in ["source", "target", "tag"] if starts else ["tag"]:
        found = bad_access(op, side)
        if found is not None:
            return found
    sizes = tag_and_sizes(op)[1]
    last = max([use.slot for field in ("tag", "tag_indices", "count", "stride", "chunk") for use in uses_of(op, field)])
    if not sizes:
        return fault(op, "the count of elements is missing")
    if len(sizes) == 2 and starts:
        message = "a stride needs the number of elements in each chunk after it"
        return fault(op, message, sizes[1], "give both, or neither")
    if op.syntax.generic and (last + 1 < len(op.operands) or len(sizes) > (3 if starts else 1)):
        return fault(op, f"{len(op.operands)} operands are too many for the ranks of its buffers")
    return not_an_index(op, sizes[:1], "the count") or not_an_index(op, sizes[1:], "a stride or chunk")


def _not_tokens(op: Op, uses: list[Use]) -> Finding | None:
    for use in uses:
        found = type_of(op, use)
        if found is not None and found.text not in TOKEN_TYPES:
            return fault(op, f"`{use.name}` is not a DMA token, but of type `{found.text}`", use)
    return None


def _bad_operands(op: Op, kind: str, fields: list[str]) -> Finding | None:
    expected = [field for field in op.spec.fields.values() if field.kind == "value"]
    if len(op.operands) < len(expected) or (len(op.operands) > len(expected) and "pad" not in op.spec.fields):
        return fault(op, f"this takes {counted(len(expected), 'operand')}, not {len(op.operands)}")
    for field in fields:
        for use in uses_of(op, field):
            found = _not_a(kind, op, use, _NOUNS.get(field, field))
            if found is not None:
                return found
            if kind == "memref" and _rank(op, use) == 0:
                return fault(op, f"`{use.name}` has rank 0, and a transfer needs at least one dimension", use)
    return None


def _is_plainly_right(op: Op) -> bool:
    """A custom `memref` DMA op whose types are written as they are defined. One pass settles these."""
    for use in op.syntax.uses:
        value, written = op.operands[use.slot], use.type
        if value is None or value.type() is not (written or INDEX):
            return False
        if written is not None:
            field = "tag_indices" if use is op.get("tag") else "target_indices" if use.slot else "source_indices"
            indices = op.get(field)
            shape = written.shape if isinstance(written, ShapedType) and written.kind == "memref" else None
            if shape is None or not isinstance(indices, ArrayAttr) or len(indices.items) != len(shape):
                return False
    return op.get("stride") is None or op.get("chunk") is not None


def malformed(op: Op) -> Finding | None:
    effect = op.effect()
    found: Finding | None = None
    if effect is Dma.TAGGED_START or effect is Dma.TAGGED_WAIT:
        if not op.syntax.generic and "tag_map" not in op.spec.fields and _is_plainly_right(op):
            return None
        found = _bad_tagged(op)
    elif effect is Dma.TOKEN_START:
        found = _bad_operands(op, "memref", ["source", "target"])
    elif effect is Dma.TENSOR_START:
        found = _bad_operands(op, "tensor", ["source"]) or not_an_index(op, uses_of(op, "pad"), "a padding")
    elif effect is Dma.TENSOR_WAIT:
        found = _bad_operands(op, "tensor", ["source", "copy"]) or _not_tokens(op, uses_of(op, "token"))
    elif op.spec.name == "dma.wait_for_transfer" and effect is Dma.TOKEN_WAIT and len(op.operands) != 1:
        found = fault(op, f"this takes one token, not {len(op.operands)}", advice="join them with `dma.combine_tokens`")
    elif effect is Dma.TOKEN_WAIT or effect is Dma.COMBINE_TOKENS:
        found = _not_tokens(op, op.syntax.uses)
    else:
        return None
    return found


def is_malformed(op: Op) -> bool:
    is_miswritten = any(are_different(op, type_of(op, use), use.type) for use in op.syntax.uses)
    return is_miswritten or op.syntax.flaw is not None or (has_dma_effect(op) and malformed(op) is not None)
