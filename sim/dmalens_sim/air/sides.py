"""One side of a transfer: the buffer, and the walk that three lists describe."""

from math import prod

from dmalens_parser.applied import integers_of
from dmalens_parser.ir import Op, Value
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.memory import UNKNOWN_BYTE, View
from dmalens_sim.model.patterns import Dimensions, Pattern


def walk_of(
    offsets: list[int] | None, sizes: list[int], strides: list[int], on_host: bool
) -> tuple[int | None, Dimensions]:
    """Returns the first element in the flat buffer, if it is known, and the dimensions. There is at least one size."""
    steps = [*strides[:-1], strides[-1] or 1]  # AIE1 designs write an innermost stride of 0 for 1.
    dimensions = [(size, steps[at]) for at, size in enumerate(sizes)]
    if offsets is None or len(offsets) > len(sizes):
        return None, dimensions
    # Missing offsets are leading ones, and only the host's lowering scales the last.
    weights = [*steps[:-1], steps[-1] if on_host else 1][len(sizes) - len(offsets) :]
    return sum([offset * weights[at] for at, offset in enumerate(offsets)]), dimensions


def padding_of(op: Op, field: str) -> list[tuple[int, int]]:
    """The zeros are added on the sending side."""
    before, after = integers_of(op.get("pad_before")), integers_of(op.get("pad_after"))
    return [(count, after[at]) for at, count in enumerate(before[: len(after)])] if field == "source" else []


def padded_count(sizes: list[int], padding: list[tuple[int, int]]) -> int:
    extra = [0] * (len(sizes) - len(padding)) + [before + after for before, after in padding[-len(sizes) :]]
    return prod([max(size, 0) + extra[at] for at, size in enumerate(sizes)])


class AirSide:
    """`walk` counts bytes from the start of the memory. It is None if its place is not known."""

    def __init__(self, value: Value, view: View, walk: Pattern | None, size: int | None) -> None:
        self.value = value
        self.view = view
        self.walk = walk
        self.size = size  # in the stream, with the padding

    def read(self) -> list[int]:
        walk, size = self.walk, self.size or 0
        return [UNKNOWN_BYTE] * size if walk is None else self.view.memory.gather(walk, 0, size, 0)

    def write(self, data: list[int]) -> None:
        if self.walk is None or len(data) != self.size:
            self.view.memory.clobber()
        else:
            self.view.memory.scatter(self.walk, 0, data)


def whole_side(value: Value, view: View) -> AirSide:
    is_sized = DYNAMIC not in view.shape and view.unit > 0
    return AirSide(
        value, view, view.walk() if is_sized and view.offset is not None else None, view.bytes() if is_sized else None
    )


def part_side(
    value: Value, view: View, first: int | None, dimensions: Dimensions, padding: list[tuple[int, int]]
) -> AirSide:
    unit, sizes = view.unit, [size for size, _ in dimensions]
    size = padded_count(sizes, padding) * unit if unit else None
    # The compiler folds a strided view into the pattern, in a way that its shapes decide.
    if first is None or view.offset is None or not unit or not view.is_dense():
        return AirSide(value, view, None, size)
    walk = Pattern(view.offset + first * unit, [(count, stride * unit) for count, stride in dimensions], unit)
    if padding:
        walk.padding = [(0, 0)] * (len(sizes) - len(padding)) + padding[-len(sizes) :]
    return AirSide(value, view, walk, size)
