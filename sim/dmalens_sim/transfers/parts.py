"""Which rows of which buffer an op touches, as expressions that hold for every iteration."""

from itertools import product
from math import lcm, prod
from typing import Final

from dmalens_parser.applied import subscripts
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import DYNAMIC
from dmalens_sim.model.dataflow import views_behind
from dmalens_sim.model.linear import Division, Linear
from dmalens_sim.model.ranges import Loop, at_most
from dmalens_sim.model.sizes import Sizes

_MAX_CASES: Final = 64


class Rows:
    """`count` steps of a buffer's outermost dimension. With no `first`, it may be any part of the buffer."""

    def __init__(self, root: Value, writes: bool, first: Linear | None = None, count: int = 0) -> None:
        self.root = root
        self.writes = writes
        self.first = first
        self.count = count

    def covers(self, other: "Rows") -> bool:
        if self.root is not other.root or self.writes != other.writes:
            return False
        return self.first is None or (self.count == other.count and are_equal(self.first, other.first))

    def is_apart_from(self, other: "Rows", loops: list[Loop]) -> bool:
        if self.first is None or other.first is None:
            return False
        gaps = differences(self.first, other.first)
        if gaps is not None:
            return all(gap >= other.count or gap <= -self.count for gap in gaps)
        is_before = at_most(self.first.shifted(self.count), other.first, loops)
        return is_before or at_most(other.first.shifted(other.count), self.first, loops)


def is_whole_buffer(value: Value | None) -> bool:
    """Returns whether it shares no memory with any other such. Two arguments are taken never to overlap."""
    if value is None:
        return False
    return value.owner.spec.role is Role.ALLOCATE or (
        not value.is_result and value.owner.spec.effect is Effect.FUNCTION
    )


def rows_of(op: Op, side: str, root: Value, writes: bool, count: int | None, sizes: Sizes) -> Rows:
    """Returns the rows of `count` elements from the op's indices on, or of the view that it names."""
    buffer = op.operand(side)
    if buffer is not root:
        return rows_of_view(buffer, root, writes, sizes)
    found, applied = memref_type(root), subscripts(op, "" if side == "memref" else side)
    indices = sizes.results(applied)
    if found is None or not found.shape or count is None or len(indices) != len(found.shape) or indices[0] is None:
        return Rows(root, writes)
    if not layout_of(op, found).is_identity:
        return Rows(root, writes)
    if count == 1:  # An index that leaves its row is reported as out of bounds.
        return Rows(root, writes, indices[0], 1)
    inner, place = found.shape[1:], 0
    for at, size in enumerate(inner):
        index = indices[at + 1]
        if index is None or index.terms or size == DYNAMIC or not 0 <= index.constant < size:
            return Rows(root, writes)
        place = place * size + index.constant
    return Rows(root, writes, indices[0], -(-(place + count) // prod(inner)))


def rows_of_view(buffer: Value | None, root: Value, writes: bool, sizes: Sizes) -> Rows:
    views, found = views_behind(buffer), memref_type(root)
    if not views or found is None or not layout_of(views[-1], found).is_identity:
        return Rows(root, writes)
    if any(view.spec.name not in ("memref.subview", "memref.cast") for view in views):
        return Rows(root, writes)
    view = views[-1]
    offsets, lengths, strides = (sizes.numbers(view, field) for field in ("offsets", "sizes", "strides"))
    if not (offsets and lengths and strides) or lengths[0].terms or strides[0].number() != 1:
        return Rows(root, writes)
    return Rows(root, writes, offsets[0], lengths[0].constant)


def are_equal(first: Linear | None, second: Linear | None) -> bool:
    if first is None or second is None:
        return False
    gaps = differences(first, second)
    return gaps is not None and not any(gaps)


def differences(first: Linear, second: Linear) -> list[int] | None:
    """Returns all that the one less the other can be, if that repeats as the values in them count up."""
    gap = first.minus(second)
    if not gap.terms:
        return [gap.constant]
    period = 1
    for term in gap.terms:
        if not isinstance(term, Division) or not term.is_remainder:
            return None
        period = lcm(period, _period(term))
    values = gap.values()
    if len(values) == 1 and period <= _MAX_CASES:
        return [gap.at({values[0]: case}) for case in range(period)]
    if period ** len(values) > _MAX_CASES:
        return None
    return [gap.at(dict(zip(values, case, strict=True))) for case in product(range(period), repeat=len(values))]


def _period(division: Division) -> int:
    """Returns a step of any value that changes the dividend by a multiple of the divisor."""
    period = 1
    for term in division.dividend.terms:
        if isinstance(term, Division):
            period = lcm(period, _period(term))
    return period * division.divisor
