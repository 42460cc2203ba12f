"""Strided walks over a buffer, in bytes."""

from typing import Final

PADDING: Final = -1
_MAX_OVERLAP_STEPS: Final = 4000


class Pattern:
    """Dimensions are (size, stride), outermost first. The outermost goes on for as long as the transfer does."""

    def __init__(self, offset: int, unit: int, dimensions: list[tuple[int, int]] | None = None) -> None:
        self.offset = offset
        self.unit = unit  # bytes at each address
        self.dimensions = dimensions or [(1, unit)]
        self.padding: list[tuple[int, int]] = []  # (before, after) for each dimension

    def addresses(self, length: int) -> list[int]:
        """One for each unit of `length` bytes. Only for moving real data."""
        count = -(-length // self.unit)
        block = [0]
        for level in range(len(self.dimensions) - 1, -1, -1):
            size, stride = self.dimensions[level]
            before, after = self.padding[level] if level < len(self.padding) else (0, 0)
            needed = -(-count // max(len(block), 1))
            size = needed if level == 0 and not self.padding else min(size, needed)
            steps = [PADDING if at == PADDING else at + index * stride for index in range(size) for at in block]
            block = [PADDING] * (before * len(block)) + steps + [PADDING] * (after * len(block))
        block += [PADDING] * (count - len(block))
        return [PADDING if at == PADDING else at + self.offset for at in block[:count]]

    def footprint(self, length: int) -> "Footprint":
        """Part or all of what `length` bytes touch, never more."""
        dimensions = list(self.dimensions)
        count = length // self.unit
        while dimensions and not self.padding:
            inner = 1
            for size, _ in dimensions[1:]:
                inner *= max(size, 1)
            if count >= inner:
                dimensions[0] = (count // inner, dimensions[0][1])
                break
            dimensions.pop(0)
        run = self.unit if count else 0
        spread: list[tuple[int, int]] = []
        for stride, size in sorted([(stride, size) for size, stride in dimensions if size > 1 and stride > 0]):
            if not spread and stride <= run:
                run += (size - 1) * stride
            else:
                spread.insert(0, (size, stride))
        return Footprint(self.offset, run, spread)


class Footprint:
    """Runs of `run` bytes, repeated along dimensions in order of falling stride."""

    def __init__(self, offset: int, run: int, dimensions: list[tuple[int, int]]) -> None:
        self.offset = offset
        self.run = run
        self.dimensions = dimensions
        self.extents = [run]  # of each level, with those inside it
        for size, stride in dimensions[::-1]:
            self.extents.insert(0, self.extents[0] + (size - 1) * stride)


def shared_byte(a: Footprint, a_shift: int, b: Footprint, b_shift: int) -> int | None:
    """A byte that both touch. None if there is none, or it would take too long to find."""
    pending = [(a.offset + a_shift, 0, b.offset + b_shift, 0)]
    for _ in range(_MAX_OVERLAP_STEPS):
        if not pending:
            break
        a_at, a_level, b_at, b_level = pending.pop()
        a_extent, b_extent = a.extents[a_level], b.extents[b_level]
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


def _parts(whole: Footprint, at: int, level: int, other: int, other_extent: int) -> list[int]:
    """Where the steps of one level begin that reach into the other range, last first."""
    size, stride = whole.dimensions[level]
    first = max((other - at - whole.extents[level + 1]) // stride + 1, 0)
    last = min((other + other_extent - 1 - at) // stride, size - 1, first + _MAX_OVERLAP_STEPS // 8)
    return [at + index * stride for index in range(last, first - 1, -1)]
