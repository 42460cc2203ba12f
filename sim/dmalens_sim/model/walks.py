"""Exact answers about a strided walk, none of which visits its elements.

A walk is an offset and dimensions of (size, stride), outermost first, all in elements.
"""

from typing import Final

Dimensions = list[tuple[int, int]]

_MAX_SEARCH: Final = 20_000


class Walk:
    def __init__(self, offset: int, dimensions: Dimensions) -> None:
        self.offset = offset
        self.dimensions = dimensions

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

    def merged(self) -> "Walk":
        """The same walk in the fewest dimensions."""
        kept: Dimensions = []
        for size, stride in self.dimensions:
            if size != 1 and kept and kept[-1][1] == size * stride:
                kept[-1] = (kept[-1][0] * size, stride)
            elif size != 1:
                kept.append((size, stride))
        return Walk(self.offset, kept)

    def is_contiguous(self) -> bool:
        merged = self.merged().dimensions
        return not merged or (len(merged) == 1 and merged[0][1] == 1)

    def first_outside(self, capacity: int) -> list[int] | None:
        """The indices of the first step that leaves a buffer of that many elements."""
        above = _first_reaching(self.dimensions, capacity - self.offset)
        below = _first_reaching([(size, -stride) for size, stride in self.dimensions], self.offset + 1)
        return above if below is None or (above is not None and above < below) else below

    def revisit(self) -> tuple[list[int], list[int]] | None:
        """The indices of two steps that visit one element. None too if finding them would take too long."""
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

    def is_divided_into(self, pieces: "list[Walk]") -> bool:
        """Whether the pieces, one after the other, visit the same elements in the same order."""
        whole, step = self.merged(), 0
        for piece in pieces:
            if step + piece.count() > whole.count() or not whole._has_at(step, piece.merged()):
                return False
            step += piece.count()
        return step == whole.count()

    def _has_at(self, step: int, piece: "Walk") -> bool:
        """The piece must be some steps of one dimension, with all that lies inside them."""
        indices, level = self.indices_at(step), len(self.dimensions) - len(piece.dimensions)
        if level < 0 or piece.offset != self.element(indices):
            return False
        if not piece.dimensions:
            return True
        (size, stride), (whole_size, whole_stride) = piece.dimensions[0], self.dimensions[level]
        same_inside = piece.dimensions[1:] == self.dimensions[level + 1 :] and not any(indices[level + 1 :])
        return same_inside and stride == whole_stride and indices[level] + size <= whole_size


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
    """A move along each dimension, not all 0, that ends where it began. The longest stride comes first."""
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
