"""One side of a transfer: how it walks one buffer, in words and as numbers to draw."""

from math import isqrt, prod
from typing import NamedTuple

from dmalens_analysis.pictures.places import Data
from dmalens_parser.types import DYNAMIC
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.patterns import Dimensions, Pattern

# The script's numbers are doubles.
_LARGEST_DRAWN = 2**53
_NARROWEST_ROW = 8
_MOST_ROWS_OF_A_NARROW_ONE = 32


class Buffer(NamedTuple):
    title: str
    shape: list[int] | None
    unit: int  # bytes of an element; 0 if that is not known
    writes: bool


def undrawn(title: str, reason: str) -> Data:
    return {"title": title, "facts": [reason], "faults": []}


def _step(walk: Pattern, indices: list[int]) -> int:
    step = 0
    for (size, _), index in zip(walk.dimensions, indices, strict=True):
        step = step * size + index
    return step


def _row_lengths(walk: Pattern, shape: list[int], extent: int) -> list[int]:
    """Returns lengths of a row, the likeliest first.

    A flat buffer often holds a matrix, whose row is the innermost stride that jumps.
    """
    declared = shape[-1:] if len(shape) > 1 and shape[-1] > 1 else []
    strides = [abs(stride) for _, stride in walk.merged().dimensions[::-1] if 1 < abs(stride) < extent]
    wide = [stride for stride in strides if stride >= _NARROWEST_ROW or extent <= _MOST_ROWS_OF_A_NARROW_ONE * stride]
    square = min(max(1 << isqrt(extent - 1).bit_length(), _NARROWEST_ROW), extent)
    return list(dict.fromkeys([*declared, *wide, square, *strides]))


def _overrun(walk: Pattern, size: int | None) -> list[str]:
    indices = walk.first_outside(walk.highest() + 1 if size is None else size)
    if indices is None or (size is None and walk.lowest() >= 0):
        return []
    first = f"Overrun: step {_step(walk, indices):,} is at element {walk.element(indices):,}"
    if size is None or walk.highest() < size:
        return [f"{first}, before the buffer begins."]
    return [f"{first}. The walk reaches {walk.highest():,}, and the buffer ends at {size - 1:,}."]


def _overlap(walk: Pattern, verb: str) -> list[str]:
    """Says where the walk meets itself, apart from the repeats that a stride of 0 makes."""
    moving = Pattern(walk.offset, [(size if stride else 1, stride) for size, stride in walk.dimensions])
    twice = moving.revisit()
    if twice is None:
        return []
    first, second = (_step(walk, indices) for indices in twice)
    return [f"Overlap: element {walk.element(twice[0]):,} is {verb} at step {first:,}, and again at step {second:,}."]


def side_of(buffer: Buffer, offset: int | None, dimensions: Dimensions, notes: list[str]) -> Data:
    """With no offset, the walk is drawn by itself, and nothing is an overrun."""
    title, unit, writes, shape = buffer.title, buffer.unit, buffer.writes, None if offset is None else buffer.shape
    walk = Pattern(offset or 0, dimensions)
    steps = walk.count()
    size = None if shape is None or DYNAMIC in shape else prod(shape)
    extent = max(size or 0, walk.highest() + 1) - min(walk.lowest(), 0)
    if any(count < 1 for count, _ in walk.dimensions):
        return undrawn(title, "It moves nothing: a size is below 1.")
    if max(steps, extent) > _LARGEST_DRAWN:
        return undrawn(title, "Its numbers are too large to draw.")
    verb = "written" if writes else "visited"
    repeats = prod(count for count, stride in walk.dimensions if stride == 0)
    again = [f"Every element is {verb} {repeats:,} times, by a stride of 0."] if repeats > 1 else []
    overrun, overlap = [] if offset is None else _overrun(walk, size), _overlap(walk, verb) + again
    volume = f"{steps:,} element{'s' * (steps != 1)}" + (f" ({counted(steps * unit, 'byte')})" if unit else "")
    shown = [(count, stride) for count, stride in walk.dimensions if count > 1] or [(1, 1)]
    form = f"sizes `{[count for count, _ in shown]}`, strides `{[stride for _, stride in shown]}`"
    start = "an offset that is only known at run time (drawn as 0)" if offset is None else f"offset {offset:,}"
    return {
        "title": title,
        "facts": [f"{volume} from {start}, {'in one run' if walk.is_contiguous() else form}"]
        + notes
        + ([] if writes else overlap),
        "faults": overrun + (overlap if writes else []),
        "offset": walk.offset,
        "dimensions": [{"size": count, "stride": stride} for count, stride in shown],
        "steps": steps,
        "lastNewStep": _step(walk, [count - 1 if stride else 0 for count, stride in walk.dimensions]),
        "lowest": walk.lowest(),
        "highest": walk.highest(),
        "size": size,
        "shape": [] if shape is None or DYNAMIC in shape[1:] else shape,
        "rowLengths": _row_lengths(walk, shape or [], extent),
        "writes": writes,
        "repeats": repeats,
        "overrun": bool(overrun),
        "furthest": [
            at for at in (walk.lowest(), walk.highest()) if overrun and not 0 <= at < (size or _LARGEST_DRAWN)
        ],
        "overlap": len(overlap) > (0 if writes else len(again)),
    }
