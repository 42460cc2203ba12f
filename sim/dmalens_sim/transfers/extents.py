"""The part of a buffer that a transfer, a kernel or an op of a function touches."""

from typing import Final

from dmalens_parser.ir import Value
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.races import Access
from dmalens_sim.model.patterns import Pattern

_MAX_PARENTS: Final = 64


class Extent(Access):
    """An access through a view. That of a transfer or a kernel lasts until a wait, a fence or a barrier ends it."""

    def __init__(self, value: Value | None, view: View, writes: bool) -> None:
        super().__init__(view.memory, writes)
        self.value = value  # through which the op names it
        self.view = view
        self.is_whole = False
        self.core: Agent | None = None
        self.in_kernel = False
        self.is_awaited = False  # by its own core

    def precedes(self, later: Access) -> bool:
        """Kernels follow each other in order."""
        assert isinstance(later, Extent)
        return (self.is_awaited and self.core is later.core) or (self.in_kernel and later.in_kernel)

    def covers(self, other: Access) -> bool:
        assert isinstance(other, Extent)
        return (self.is_whole and _lies_in(other.view, self.view)) or (not other.view.strays and super().covers(other))

    def name(self) -> str:
        return self.view.memory.name if self.value is None else f"`{self.value.definition.name}`"

    def place(self, at: int | None, dimensions: list[tuple[int, int]], count: int) -> None:
        """`count` elements along these (size, stride) pairs, from the byte `at`."""
        self.is_empty = count <= 0
        if at is None or self.view.strays or self.is_empty:
            return
        unit = self.view.unit
        for size, stride in dimensions:
            at += min((size - 1) * stride, 0)
        forward = [(size, abs(stride)) for size, stride in dimensions]
        self.at, self.footprint = at, Pattern(0, forward, unit).footprint(count * unit)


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
        extent.at, extent.footprint = address, Pattern(0, [], view.unit * width)
    return extent


def _stays_apart(view: View, indices: list[int]) -> bool:
    """Returns whether it is in bounds, or beyond the end of the whole buffer, where it is no other element."""
    return view.holds(indices) or (view.parent is None and view.is_dense() and view.holds([0, *indices[1:]]))


def stretch_of(first: int, count: int, stride: int, chunk: int) -> Pattern:
    """Returns the whole chunks of one side of a tagged transfer. `chunk` is 0 for a side that is not strided."""
    if not chunk or chunk == stride or count <= chunk:
        return Pattern(first, [(count, 1)])
    return Pattern(first, [(count // chunk, stride), (chunk, 1)])


class Stretch:
    """The elements that one side of a tagged transfer moves. They count in the view's row-major order."""

    def __init__(self, view: View, indices: list[int], count: int, stride: int, chunk: int) -> None:
        self.view = view
        self.indices = indices
        self.count = count
        first = 0
        for at, index in enumerate(indices):
            first = first * max(view.shape[at], 1) + index
        self.positions = stretch_of(first, count, stride, chunk)

    def fits(self) -> bool:
        whole = self.positions
        rest = self.count - whole.count()  # of a last, shorter chunk
        ends = [whole.lowest(), whole.highest()]
        if rest:
            last = whole.element([whole.dimensions[0][0], 0])
            ends += [last, last + rest - 1]
        inside = DYNAMIC in self.view.shape or all(0 <= end < self.view.count() for end in ends)
        return inside and self.view.holds(self.indices)

    def addresses(self) -> list[int]:
        view, positions = self.view, self.positions.addresses(self.count)
        if view.is_dense():
            return [(view.offset or 0) + position * view.unit for position in positions]
        walk = view.walk()
        return [walk.element(walk.indices_at(position)) for position in positions]

    def extent(self, value: Value | None, writes: bool) -> Extent:
        view, count = self.view, self.count
        is_gapless = len(self.positions.dimensions) == 1
        if is_gapless and self.positions.offset == 0 and count == view.count():
            return whole(value, view, writes)
        in_one_row = is_gapless and bool(view.shape) and self.indices[-1] + count <= view.shape[-1]
        if count > 0 and not (self.fits() and (view.is_dense() or in_one_row)):
            return element(value, view, self.indices, writes)
        extent, step = Extent(value, view, writes), view.unit if view.is_dense() or not in_one_row else view.strides[-1]
        dimensions = [(size, stride * step) for size, stride in self.positions.dimensions]
        extent.place(view.address(self.indices), dimensions, count)
        return extent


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
