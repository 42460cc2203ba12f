"""What one load, store or tagged transfer touches of a buffer, to tell overlap and containment."""

from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import Role
from dmalens_sim.model.boxes import Box, Interval
from dmalens_sim.model.linear import ZERO, Linear
from dmalens_sim.model.nests import Indices


def space_of(op: Op, field: str) -> int | None:
    found = memref_type(op.operand(field))
    return None if found is None else layout_of(op, found).space_number()


def is_incoming(op: Op) -> bool:
    """Returns whether it is a tagged transfer into a faster space, which is one with a higher number."""
    if op.effect() is not Dma.TAGGED_START:
        return False
    source, target = space_of(op, "source"), space_of(op, "target")
    return source is not None and target is not None and source < target


def footprint(op: Op, side: str, indices: Indices) -> Box:
    """`side` is `source` or `target` for a transfer, and empty for a load or store."""
    found = Box()
    is_element = (op.spec.role is Role.LOAD or op.spec.role is Role.STORE) and "vector" not in op.spec.name
    if not is_element and op.effect() is not Dma.TAGGED_START:
        return found
    kind, place = memref_type(op.operand(side or "memref")), indices.subscripts(op, side)
    if kind is None or kind.shape is None or place is None or len(place) != len(kind.shape):
        return found
    layout = layout_of(op, kind)
    if not layout.is_identity:
        return found
    pitches = [pitch or 0 for pitch in layout.strides or []]
    first = ZERO
    for at, index in enumerate(place):
        first = first.plus(index.times(pitches[at]))
    is_known = all(pitches[at] or index == ZERO for at, index in enumerate(place))
    counts = [Linear(1)] if is_element else indices.minimum(op.operand("count"))
    lengths: dict[int, list[Linear]] | None = {len(place) - 1: counts}
    if op.operand("stride") is not None and (side == "source" or not is_incoming(op)):
        counts, lengths = _strided(op, counts, pitches, indices)
    if is_known and counts:
        found.flat = Interval(first, [first.plus(count) for count in counts])
    if lengths is not None:
        box = [
            Interval(index, [index.plus(one) for one in lengths.get(at, [Linear(1)])]) for at, index in enumerate(place)
        ]
        loops = indices.around(op)
        # A transfer runs on past the end of a row.
        stays = [Interval(Linear(size), []) for size in kind.shape]
        if is_element or all(at < 1 or box[at].precedes(stays[at], loops) for at in lengths):
            found.sides = box
    return found


def _strided(
    op: Op, counts: list[Linear], pitches: list[int], indices: Indices
) -> tuple[list[Linear], dict[int, list[Linear]] | None]:
    """Returns how far it spreads, and its length along the two dimensions that it moves in."""
    stride = indices.of(op.operand("stride")).number() or 0
    chunk = 0 if op.operand("chunk") is None else indices.of(op.operand("chunk")).number() or 0
    if not 0 < chunk <= stride:
        return [], None
    rows = [count.shifted(chunk - 1).divided(chunk) for count in counts]
    spread = [count.shifted(-1).times(stride).shifted(chunk) for count in rows]
    if stride not in pitches[:-1]:
        return spread, None
    return spread, {pitches.index(stride): rows, len(pitches) - 1: [Linear(chunk)]}
