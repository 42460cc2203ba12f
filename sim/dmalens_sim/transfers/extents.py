"""The part of a buffer that a transfer or an access touches, and whether two such parts meet."""

from typing import Final

from dmalens_parser.ir import Value
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.memory import View
from dmalens_sim.model.patterns import Footprint, Pattern, shared_byte

_MAX_PARENTS: Final = 64


class Extent:
    """With no `footprint` it is some part of the view, but who knows which."""

    def __init__(self, value: Value | None, view: View, writes: bool) -> None:
        self.value = value  # through which the op names it
        self.view = view
        self.writes = writes
        self.is_whole = False
        self.is_empty = False
        self.footprint: Footprint | None = None
        self.at = 0  # where the footprint begins

    def name(self) -> str:
        return self.view.memory.name if self.value is None else f"`{self.value.definition.name}`"

    def end(self) -> int:
        return self.at if self.footprint is None else self.at + self.footprint.extents[0]

    def place(self, at: int | None, dimensions: list[tuple[int, int]], count: int) -> None:
        """`count` elements along these (size, stride) pairs, from the byte `at`."""
        self.is_empty = count <= 0
        if at is None or self.view.strays or self.is_empty:
            return
        unit = self.view.unit
        for size, stride in dimensions:
            at += min((size - 1) * stride, 0)
        forward = [(size, abs(stride)) for size, stride in dimensions]
        self.at, self.footprint = at, Pattern(0, unit, forward).footprint(count * unit)


def whole(value: Value | None, view: View, writes: bool) -> Extent:
    extent = Extent(value, view, writes)
    extent.is_whole = True
    if DYNAMIC not in view.shape:
        extent.place(view.offset, list(zip(view.shape, view.strides)), view.count())  # noqa: B905
    return extent


def element(value: Value | None, view: View, indices: list[int] | None, writes: bool, width: int = 1) -> Extent:
    extent = Extent(value, view, writes)
    address = view.address(indices)
    if address is not None and indices is not None and not view.strays and _stays_apart(view, indices):
        extent.at, extent.footprint = address, Footprint(0, view.unit * width, [])
    return extent


def _stays_apart(view: View, indices: list[int]) -> bool:
    """Whether it is in bounds, or beyond the end of the whole buffer, where it is no other element."""
    return view.holds(indices) or (view.parent is None and view.is_dense() and view.holds([0, *indices[1:]]))


class Stretch:
    """The elements that one side of a tagged transfer moves. They count in the view's row-major order."""

    def __init__(self, view: View, indices: list[int], count: int, stride: int, chunk: int) -> None:
        self.view = view
        self.indices = indices
        self.count = count
        self.stride = stride
        self.chunk = chunk  # 0 for a side that is not strided
        self.first = 0
        for at, index in enumerate(indices):
            self.first = self.first * max(view.shape[at], 1) + index

    def position(self, element: int) -> int:
        return self.first + (element // self.chunk * self.stride + element % self.chunk if self.chunk else element)

    def fits(self) -> bool:
        ends = [self.count - 1]
        if self.chunk and self.count > self.chunk:
            last_chunk = (self.count - 1) // self.chunk * self.chunk
            ends += [last_chunk, last_chunk - 1]
        size = self.view.count()
        inside = DYNAMIC in self.view.shape or all(0 <= self.position(end) < size for end in ends)
        return inside and self.view.holds(self.indices)

    def addresses(self) -> list[int]:
        """Only for moving real data."""
        view, offset = self.view, self.view.offset or 0
        positions = [self.position(element) for element in range(self.count)]
        if view.is_dense():
            return [offset + position * view.unit for position in positions]
        found: list[int] = []
        for position in positions:
            address = offset
            for at in range(len(view.shape) - 1, -1, -1):
                address += position % view.shape[at] * view.strides[at]
                position //= view.shape[at]
            found.append(address)
        return found

    def extent(self, value: Value | None, writes: bool) -> Extent:
        view, count = self.view, self.count
        is_gapless = not self.chunk or self.chunk == self.stride or count <= self.chunk
        if is_gapless and self.first == 0 and count == view.count():
            return whole(value, view, writes)
        in_one_row = is_gapless and bool(view.shape) and self.indices[-1] + count <= view.shape[-1]
        if count > 0 and not (self.fits() and (view.is_dense() or in_one_row)):
            return element(value, view, self.indices, writes)
        extent, step = Extent(value, view, writes), view.unit if view.is_dense() or not in_one_row else view.strides[-1]
        dimensions = [(count, step)] if is_gapless else [(count // self.chunk, self.stride * step), (self.chunk, step)]
        extent.place(view.address(self.indices), dimensions, count)
        return extent


def meet(a: Extent, b: Extent) -> bool:
    """Whether they are sure to share a byte."""
    if a.view.memory is not b.view.memory or a.is_empty or b.is_empty:
        return False
    if (a.is_whole and _lies_in(b.view, a.view)) or (b.is_whole and _lies_in(a.view, b.view)):
        return True
    if a.footprint is None or b.footprint is None or a.at >= b.end() or b.at >= a.end():
        return False
    return shared_byte(a.footprint, a.at, b.footprint, b.at) is not None


def _lies_in(view: View, outer: View) -> bool:
    around: View | None = view
    for _ in range(_MAX_PARENTS):
        if around is None:
            break
        if around is outer or _is_same(around, outer):
            return True
        around = around.parent
    return False


def _is_same(a: View, b: View) -> bool:
    return a.offset is not None and a.offset == b.offset and a.shape == b.shape and a.strides == b.strides
