"""Which bytes of a buffer some strided walks reach.

The buffer is cut into the largest equal grains that no walk divides, and an integer has one bit for each. Walks of one
shape at even distances are first folded into one, so the cost follows the regularity and not the number of elements.
"""

from collections import Counter
from math import gcd
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.model.patterns import Pattern

Shape = tuple[int, tuple[tuple[int, int], ...]]  # the bytes of a run, and (size, stride) of each level, innermost first

_MOST_GRAINS: Final = 1 << 26
_MOST_WORK: Final = 1 << 33  # grains times walks


class TooIrregularError(Exception):
    """The walks would take too long to add up."""


def shape_of(dimensions: list[tuple[int, int]], unit: int) -> tuple[Shape, int]:
    """Returns what a walk reaches in any order, and how often its strides of 0 make it go there."""
    run, times, levels = unit, 1, list[tuple[int, int]]()
    for stride, size in sorted([(stride, size) for size, stride in dimensions if size != 1]):
        if stride == 0:
            times *= size
        elif not levels and stride == run:
            run *= size
        elif levels and stride == levels[-1][0] * levels[-1][1]:
            levels[-1] = (levels[-1][0] * size, levels[-1][1])
        else:
            levels.append((size, stride))
    return (run, tuple(levels)), times


def pattern_of(shape: Shape, offset: int) -> Pattern:
    return Pattern(offset, list(shape[1][::-1]), shape[0])


class Tally:
    """`walks` has how often each shape is walked from each offset. All lie inside the `size` bytes."""

    def __init__(self, size: int, walks: dict[Shape, Counter[int]]) -> None:
        self.size = size
        self.volume = sum([pattern_of(shape, 0).count() * shape[0] * walks[shape].total() for shape in walks])
        self.rounds = gcd(*[times for offsets in walks.values() for times in offsets.values()])
        self.grain = size
        self.reached = 0  # a bit for each grain
        self.again = 0  # those that more walks reach than the `rounds` that all have in common
        folded = [pair for shape, offsets in walks.items() for pair in _folded(shape, sorted(offsets))]
        extra = [
            pair
            for shape, offsets in walks.items()
            for pair in _folded(shape, sorted([at for at, times in offsets.items() if times > self.rounds]))
        ]
        for shape, offset in folded + extra:
            self.grain = gcd(self.grain, offset, shape[0], *[stride for _, stride in shape[1]])
        grains = size // self.grain
        if grains > _MOST_GRAINS or grains * (len(folded) + len(extra)) > _MOST_WORK:
            raise TooIrregularError
        for shape, offset in folded:
            reached, again = self._masks(shape, offset)
            self.again |= again | self.reached & reached
            self.reached |= reached
        for shape, offset in extra:
            self.again |= self._masks(shape, offset)[0]

    def _masks(self, shape: Shape, offset: int) -> tuple[int, int]:
        reached, again = (1 << shape[0] // self.grain) - 1, 0
        for size, stride in shape[1]:
            step, done, one, one_again = stride // self.grain, 1, reached, again
            for digit in bin(size)[3:]:  # Doubling takes as many steps as the size has binary digits.
                moved = reached << done * step
                again, reached, done = again | again << done * step | reached & moved, reached | moved, 2 * done
                if digit == "1":
                    moved = one << done * step
                    again, reached, done = again | one_again << done * step | reached & moved, reached | moved, done + 1
        return reached << offset // self.grain, again << offset // self.grain

    def count(self) -> int:
        """Returns the bytes that are reached."""
        return self.reached.bit_count() * self.grain

    def end(self) -> int:
        """Returns the byte after the last that is reached."""
        return self.reached.bit_length() * self.grain

    def first_gap(self) -> tuple[int, int]:
        """Returns where the first bytes that are not reached begin and end."""
        start = _lowest(~self.reached)
        rest = self.reached >> start
        return start * self.grain, (start + _lowest(rest)) * self.grain if rest else self.size

    def first_again(self) -> int:
        return _lowest(self.again) * self.grain

    def shares(self, parts: int) -> list[float]:
        """Returns how much is reached of each of so many equal parts. Only a whole part has 1, and an empty one 0."""
        grains, found = self.size // self.grain, list[float]()
        for part in range(parts):
            start = part * grains // parts
            width = max((part + 1) * grains // parts - start, 1)
            found.append((self.reached >> start & (1 << width) - 1).bit_count() / width)
        return found


def _lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _folded(shape: Shape, offsets: list[int]) -> list[tuple[Shape, int]]:
    """Makes one walk of each row of offsets at even distances, and then does so with those."""
    rows: dict[Shape, list[int]] = {}
    at = 0
    while at < len(offsets):
        end, step = at + 1, offsets[at + 1] - offsets[at] if at + 1 < len(offsets) else 0
        while end < len(offsets) and offsets[end] - offsets[end - 1] == step:
            end += 1
        rows.setdefault(shape_of([(end - at, step), *shape[1]], shape[0])[0], []).append(offsets[at])
        at = end
    if len(offsets) <= 1:
        return [(shape, offset) for offset in offsets]
    return [pair for larger, starts in rows.items() for pair in _folded(larger, starts)]


class Coverage:
    """What a run reads and writes of one argument. Neither is known if `doubt` says why not."""

    def __init__(self, op: Op, name: str, size: int, unit: int) -> None:
        self.op = op
        self.name = name
        self.size = size
        self.unit = unit
        self.read: Tally | None = None
        self.written: Tally | None = None
        self.doubt = ""

    def uses(self) -> list[tuple[str, Tally]]:
        both = [("read", self.read), ("written", self.written)]
        return [(verb, tally) for verb, tally in both if tally is not None and tally.reached]
