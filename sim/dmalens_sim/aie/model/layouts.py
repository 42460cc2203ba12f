"""Lays a walk out in a descriptor's fields, or in those of several."""

from typing import Final

from dmalens_sim.aie.model.descriptors import ADDRESS_DIMENSIONS
from dmalens_sim.aie.model.targets import WORD, TileLimits
from dmalens_sim.model.patterns import Dimensions, Pattern

_MAX_DIMENSIONS: Final = 16


class Fields:
    """What fits one descriptor, in elements of `unit` bytes."""

    def __init__(self, limits: TileLimits, unit: int, static: bool, runs: int = 1) -> None:
        """`runs` is the most that one push may have, if the layout can choose that."""
        self.unit = unit
        self.max_length = limits.max_words * WORD // unit
        # The compiler compares a static descriptor's numbers with the fields unscaled.
        self.max_stride = limits.max_stride() if static else limits.max_stride() * WORD // unit
        size = limits.max_size()
        self.max_sizes = [size] * limits.dimensions if static else [size * WORD // unit, size, self.max_length]
        self.max_iterations = min(limits.max_iterations(), runs)

    def layout(self, dimensions: Dimensions) -> Dimensions | None:
        """Merged dimensions as ones that fit. Where it needs an iteration, that is the first of four."""
        found = self._addresses(dimensions)
        if found is not None or not dimensions:
            return found
        size, stride = dimensions[0]
        inner = self._addresses(dimensions[1:])
        if inner is None or size > self.max_iterations or not 0 <= stride <= self.max_stride:
            return None
        return [(size, stride), *[(1, 0)] * (ADDRESS_DIMENSIONS - len(inner)), *inner]

    def _addresses(self, dimensions: Dimensions) -> Dimensions | None:
        if Pattern(0, dimensions).count() > self.max_length:
            return None
        if not dimensions or (len(dimensions) == 1 and dimensions[0][1] == 1):
            return dimensions or [(1, 1)]
        laid: Dimensions = []
        pending = list(dimensions)
        while pending:
            size, stride = pending.pop()
            if len(laid) == len(self.max_sizes) or not 0 < stride <= self.max_stride:
                return None
            part = self._largest_part(size, self.max_sizes[len(laid)], not laid)
            if part == 1:
                return None
            laid.insert(0, (part, stride))
            pending += [(size // part, part * stride)] if part < size else []
        return laid

    def _largest_part(self, size: int, most: int, innermost: bool) -> int:
        if size <= most:
            return size
        for part in range(most, 1, -1):
            if size % part == 0 and not (innermost and part * self.unit % WORD):
                return part
        return 1

    def divide(self, walk: Pattern, most: int) -> list[Pattern] | None:
        """Pieces that fit and follow each other, if at most that many are enough."""
        pieces: list[Pattern] = []
        pending = [walk.merged()]
        while pending:
            rest = pending.pop()
            if len(pieces) == most or len(rest.dimensions) > _MAX_DIMENSIONS:
                return None
            laid = self.layout(rest.dimensions)
            if laid is not None:
                pieces.append(Pattern(rest.offset, laid))
                continue
            if not rest.dimensions:
                return None
            (size, stride), inside = rest.dimensions[0], rest.dimensions[1:]
            taken = self._longest_slice(size, stride, inside)
            pending.append(Pattern(rest.offset + taken * stride, [(size - taken, stride), *inside]).merged())
            pending.append(Pattern(rest.offset, [(taken, stride), *inside]).merged())
        return pieces if walk.is_divided_into(pieces) else None

    def _longest_slice(self, size: int, stride: int, inside: Dimensions) -> int:
        whole_words = 1 if inside else WORD
        longest = self.max_length // Pattern(0, inside).count() // whole_words * whole_words
        for taken in sorted({longest, self.max_iterations, *self.max_sizes}, reverse=True):
            if 1 < taken < size and self.layout([(taken, stride), *inside]) is not None:
                return taken
        return 1
