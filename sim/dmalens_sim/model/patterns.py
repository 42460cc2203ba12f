"""The one concrete access pattern: a strided walk over a buffer. Only moving real data visits its elements."""

from math import prod
from typing import Final

Dimensions = list[tuple[int, int]]  # (size, stride), outermost first

PADDING: Final = -(1 << 60)  # stands where an address would
_MAX_SEARCH: Final = 20_000
_MAX_OVERLAP_STEPS: Final = 4000


class Pattern:
    """The offset and the strides count bytes or elements, and `unit` of those lie at each address."""

    def __init__(self, offset: int, dimensions: Dimensions, unit: int = 1) -> None:
        self.offset = offset
        self.dimensions = dimensions
        self.unit = unit
        self.padding: list[tuple[int, int]] = []  # (before, after) for each dimension
        self._extents: list[int] = []

    def count(self) -> int:
        count = 1
        for size, _ in self.dimensions:
            count *= size
        return count

    def lowest(self) -> int:
        return self.offset + sum([(size - 1) * stride for size, stride in self.dimensions if stride < 0])

    def highest(self) -> int:
        return self.offset + sum([(size - 1) * stride for size, stride in self.dimensions if stride > 0])

    def indices_at(self, step: int) -> list[int]:
        indices: list[int] = []
        for size, _ in self.dimensions[::-1]:
            indices.insert(0, step % size)
            step //= size
        return indices

    def element(self, indices: list[int]) -> int:
        return self.offset + sum([index * self.dimensions[level][1] for level, index in enumerate(indices)])

    def merged(self) -> "Pattern":
        """Returns the same walk in the fewest dimensions."""
        kept: Dimensions = []
        for size, stride in self.dimensions:
            if size != 1 and kept and kept[-1][1] == size * stride:
                kept[-1] = (kept[-1][0] * size, stride)
            elif size != 1:
                kept.append((size, stride))
        return Pattern(self.offset, kept, self.unit)

    def is_contiguous(self) -> bool:
        merged = self.merged().dimensions
        return not merged or (len(merged) == 1 and merged[0][1] == 1)

    def is_one_run(self) -> bool:
        """Returns whether its addresses follow each other without a gap, however far it goes on."""
        expected = self.unit
        for size, stride in self.dimensions[:0:-1]:
            if size != 1 and stride != expected:
                return False
            expected *= size
        return not self.padding and (not self.dimensions or self.dimensions[0][1] == expected)

    def first_outside(self, capacity: int) -> list[int] | None:
        """Returns the indices of the first step that leaves a buffer of that many elements."""
        above = _first_reaching(self.dimensions, capacity - self.offset)
        below = _first_reaching([(size, -stride) for size, stride in self.dimensions], self.offset + 1)
        return above if below is None or (above is not None and above < below) else below

    def revisit(self) -> tuple[list[int], list[int]] | None:
        """Returns the indices of two steps that visit one element. None too if finding them would take too long."""
        dimensions = self.dimensions
        levels = [level for level in range(len(dimensions)) if dimensions[level][0] > 1]
        levels.sort(key=lambda level: -abs(dimensions[level][1]))
        moves = _cancelling_moves([dimensions[level] for level in levels])
        if moves is None:
            return None
        first, second = [0] * len(dimensions), [0] * len(dimensions)
        for place, level in enumerate(levels):
            first[level], second[level] = max(moves[place], 0), max(-moves[place], 0)
        return (first, second) if first < second else (second, first)

    def is_divided_into(self, pieces: "list[Pattern]") -> bool:
        """Returns whether the pieces, one after the other, visit the same elements in the same order."""
        whole, step = self.merged(), 0
        for piece in pieces:
            if step + piece.count() > whole.count() or not whole._has_at(step, piece.merged()):
                return False
            step += piece.count()
        return step == whole.count()

    def _has_at(self, step: int, piece: "Pattern") -> bool:
        """The piece must be some steps of one dimension, with all that lies inside them."""
        indices, level = self.indices_at(step), len(self.dimensions) - len(piece.dimensions)
        if level < 0 or piece.offset != self.element(indices):
            return False
        if not piece.dimensions:
            return True
        (size, stride), (whole_size, whole_stride) = piece.dimensions[0], self.dimensions[level]
        same_inside = piece.dimensions[1:] == self.dimensions[level + 1 :] and not any(indices[level + 1 :])
        return same_inside and stride == whole_stride and indices[level] + size <= whole_size

    def resized(self, count: int) -> Dimensions:
        """Returns the dimensions of a walk that ends after `count` steps. A part of a last round is left out."""
        dimensions = self.dimensions or [(1, self.unit)]
        for level, (_, stride) in enumerate(dimensions):
            inner = prod([max(size, 1) for size, _ in dimensions[level + 1 :]])
            if count >= inner:
                return [(count // inner, stride), *dimensions[level + 1 :]]
        return []

    def addresses(self, length: int) -> list[int]:
        """Returns an address for each unit of `length`. The outermost dimension goes on for as long as that takes."""
        dimensions, count = self.dimensions or [(1, self.unit)], -(-length // self.unit)
        block = [self.offset]
        for level in range(len(dimensions) - 1, -1, -1):
            size, stride = dimensions[level]
            before, after = self.padding[level] if level < len(self.padding) else (0, 0)
            needed = -(-count // max(len(block), 1))
            size = needed if level == 0 and not self.padding else min(size, needed)
            steps = [PADDING if at == PADDING else at + index * stride for index in range(size) for at in block]
            block = [PADDING] * (before * len(block)) + steps + [PADDING] * (after * len(block))
        return block[:count] + [PADDING] * (count - len(block))

    def footprint(self, length: int) -> "Pattern":
        """Returns part or all of what `length` touches, never more, as long runs in order of falling stride."""
        count = length // self.unit
        dimensions = self.dimensions if self.padding else self.resized(count)
        run = self.unit if count else 0
        spread: Dimensions = []
        for stride, size in sorted([(stride, size) for size, stride in dimensions if size > 1 and stride > 0]):
            if not spread and stride <= run:
                run += (size - 1) * stride
            else:
                spread.insert(0, (size, stride))
        return Pattern(self.offset, spread, run)

    def extents(self) -> list[int]:
        """Returns how far each level of a footprint reaches with the levels inside it, and last its unit."""
        if not self._extents:
            self._extents = [self.unit]
            for size, stride in self.dimensions[::-1]:
                self._extents.insert(0, self._extents[0] + (size - 1) * stride)
        return self._extents


def _first_reaching(dimensions: Dimensions, distance: int) -> list[int] | None:
    spans = [max((size - 1) * stride, 0) for size, stride in dimensions]
    inside = sum(spans)
    if inside < distance:
        return None
    indices: list[int] = []
    for level, (_, stride) in enumerate(dimensions):
        inside -= spans[level]
        indices.append(-((inside - distance) // stride) if stride > 0 and distance > inside else 0)
        distance -= indices[-1] * stride
    return indices


def _cancelling_moves(dimensions: Dimensions) -> list[int] | None:
    """Returns a move along each dimension, not all 0, that ends where it began. The longest stride comes first."""
    reach = [0] * (len(dimensions) + 1)
    for level in range(len(dimensions) - 1, -1, -1):
        reach[level] = reach[level + 1] + (dimensions[level][0] - 1) * abs(dimensions[level][1])
    pending: list[tuple[list[int], int]] = [([], 0)]
    budget = _MAX_SEARCH
    while pending and budget > 0:
        moves, distance = pending.pop()
        level = len(moves)
        if distance == 0 and any(moves):
            return moves + [0] * (len(dimensions) - level)
        if level == len(dimensions):
            continue
        size, stride = dimensions[level]
        if stride == 0:
            pending.append(([*moves, 1], distance))
            continue
        # Only moves that the shorter strides can still undo. The first one is forwards: its mirror is as good.
        sign, length, slack = (1 if stride > 0 else -1), abs(stride), reach[level + 1]
        least = max(-((slack + distance) // length), 1 - size if any(moves) else 0)
        most = min((slack - distance) // length, size - 1, least + budget)
        budget -= max(most - least, 0) + 1
        pending += [([*moves, move * sign], distance + move * length) for move in range(most, least - 1, -1)]
    return None


def shared_byte(a: Pattern, a_shift: int, b: Pattern, b_shift: int) -> int | None:
    """Returns a byte that two footprints share, or None if there is none or it would take too long to find."""
    pending = [(a.offset + a_shift, 0, b.offset + b_shift, 0)]
    for _ in range(_MAX_OVERLAP_STEPS):
        if not pending:
            break
        a_at, a_level, b_at, b_level = pending.pop()
        a_extent, b_extent = a.extents()[a_level], b.extents()[b_level]
        if max(a_at, b_at) >= min(a_at + a_extent, b_at + b_extent):
            continue
        a_splits, b_splits = a_level < len(a.dimensions), b_level < len(b.dimensions)
        if not (a_splits or b_splits):
            return max(a_at, b_at)
        if a_splits and (a_extent >= b_extent or not b_splits):
            pending += [(at, a_level + 1, b_at, b_level) for at in _parts(a, a_at, a_level, b_at, b_extent)]
        else:
            pending += [(a_at, a_level, at, b_level + 1) for at in _parts(b, b_at, b_level, a_at, a_extent)]
    return None


def _parts(whole: Pattern, at: int, level: int, other: int, other_extent: int) -> list[int]:
    """Returns where the steps of one level begin that reach into the other range, last first."""
    size, stride = whole.dimensions[level]
    first = max((other - at - whole.extents()[level + 1]) // stride + 1, 0)
    last = min((other + other_extent - 1 - at) // stride, size - 1, first + _MAX_OVERLAP_STEPS // 8)
    return [at + index * stride for index in range(last, first - 1, -1)]
