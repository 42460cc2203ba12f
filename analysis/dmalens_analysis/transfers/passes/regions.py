"""The box of a buffer that a run of ops touches, in terms of the loops and values around the run."""

from math import prod

from dmalens_analysis.edit.passes import RefusedError
from dmalens_parser.applied import subscripts
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Role
from dmalens_parser.types import DYNAMIC, ShapedType
from dmalens_parser.walks import ancestor_in, ancestors, name_of
from dmalens_sim.model.boxes import Interval
from dmalens_sim.model.linear import ZERO, Division, Linear, variable
from dmalens_sim.model.nests import Indices
from dmalens_sim.model.ranges import Loop, at_most, greatest, highest, least, lowest, reaches_highest


class Side(Interval):
    """A side of a box is never empty or longer than `extent`, and leaves the buffer only if an access does."""

    def __init__(self, first: Linear, ends: list[Linear], extent: int) -> None:
        super().__init__(first, ends)
        self.extent = extent

    def lengths(self) -> list[Linear]:
        return [end.minus(self.first) for end in self.ends]


class Access:
    def __init__(self, op: Op, run: list[Op], indices: Indices) -> None:
        self.op = op
        self.writes = op.spec.role is Role.STORE
        self.place = indices.results(subscripts(op))
        self.loops = indices.around(op, run[0].parent)
        self.unconditional = all(indices.loops(around) for around in ancestors(op, run[0].parent))


class Region:
    """Raises RefusedError if a side has no constant bound."""

    def __init__(self, buffer: Value, kind: ShapedType, run: list[Op], ops: list[Op], indices: Indices) -> None:
        self.buffer = buffer
        self.kind = kind
        self.shape = kind.shape or []
        self.run = run
        self.around = indices.around(run[0])
        self.accesses = [Access(op, run, indices) for op in ops]
        self.stores = [access for access in self.accesses if access.writes]
        self.box: list[Side] = []
        for access in self.accesses:
            if len(access.place) != len(self.shape):
                raise RefusedError(access.op, f"this needs one index for each dimension of `{name_of(buffer)}`")
        for at in range(len(self.shape)):
            side = self._side(self.accesses, at)
            if side is None:
                reason = f"the part of `{name_of(buffer)}` that this touches has no constant bound in dimension {at}"
                raise RefusedError(run[0], reason, "tile the loop, so that each tile has a constant size")
            self.box.append(side)
        self.extents = [side.extent for side in self.box]
        self.elements: int = prod(self.extents)

    def _is_outer(self, bound: Linear) -> bool:
        for value in bound.values():
            holder = ancestor_in(self.run[0].block, value.owner)
            if holder is not None and holder.index >= self.run[0].index:
                return False
        return True

    def _bounds(self, access: Access, at: int) -> tuple[list[Linear], list[Linear]]:
        """Firsts and ends, any of which holds."""
        index = access.place[at]
        if index is None:
            return [], []
        ends = [bound.shifted(1) for bound in highest(index, access.loops) if self._is_outer(bound)]
        return [bound for bound in lowest(index, access.loops) if self._is_outer(bound)], ends

    def _always_runs(self, access: Access) -> bool:
        loops = access.loops
        return access.unconditional and all(loop.runs(self.around + loops[:at]) for at, loop in enumerate(loops))

    def _reaches(self, access: Access, at: int, sign: int, bounds: list[Linear]) -> bool:
        """Returns whether the access itself goes as far as the nearest of the bounds, which then cannot be too far."""
        index = access.place[at]
        if index is None or not self._always_runs(access) or not reaches_highest(index.times(sign), access.loops):
            return False
        own = highest(index.times(sign), access.loops)
        return all(any(at_most(bound.times(sign), one, self.around) for bound in bounds) for one in own)

    def _side(self, accesses: list[Access], at: int) -> Side | None:
        moving, fixed = self._moving_side(accesses, at), self._fixed_side(accesses, at)
        return moving if fixed is None or (moving is not None and moving.extent < fixed.extent) else fixed

    def _fixed_side(self, accesses: list[Access], at: int) -> Side | None:
        """Returns a side that serves every iteration of the loops around."""
        size = self.shape[at]
        first, end = size, 0
        for access in accesses:
            index, loops = access.place[at], self.around + access.loops
            low, high = (None, None) if index is None else (least(index, loops), greatest(index, loops))
            first, end = min(first, max(low or 0, 0)), max(end, size if high is None else min(high + 1, size))
        if first >= end:  # no access that runs is in bounds, so any box will do
            first, end = 0, 1
        return Side(Linear(first), [Linear(end)], end - first) if size > 0 else None

    def _moving_side(self, accesses: list[Access], at: int) -> Side | None:
        size, around = self.shape[at], self.around
        bounds = [self._bounds(access, at) for access in accesses]
        firsts = _beyond_all([own for own, _ in bounds], -1, around)
        ends = _beyond_all([own for _, own in bounds], 1, around)
        firsts = [
            first
            for first in firsts
            if at_most(ZERO, first, around) or any(self._reaches(access, at, -1, [first]) for access in accesses)
        ]
        if not firsts or not ends:
            return None
        first = firsts[0]
        extents = [found for end in ends if (found := greatest(end.minus(first), around)) is not None]
        if not extents or min(extents) < 1:
            return None
        extent = min(extents)
        if size != DYNAMIC and at_most(first.shifted(extent), Linear(size), around):
            ends = [first.shifted(extent)]  # a constant length makes for simpler transfers
        elif not any(self._reaches(access, at, 1, [end.shifted(-1) for end in ends]) for access in accesses):
            if size == DYNAMIC:
                return None
            ends = _nearest([*ends, Linear(size)], 1, around)
        return Side(first, ends, extent) if all(at_most(first.shifted(1), end, around) for end in ends) else None

    def written_box(self) -> list[Side]:
        """Narrower than the box in its first long side alone, so that it is still dense in the fast buffer."""
        box = list(self.box)
        long = [at for at, extent in enumerate(self.extents) if extent > 1]
        side = self._side(self.stores, long[0]) if long else None
        if side is not None and box[long[0]].holds(side, self.around):
            box[long[0]] = side
        return box

    def needs_old_data(self) -> bool:
        """Returns False only if nothing is read, and one store writes every element that is copied out."""
        return len(self.stores) < len(self.accesses) or not any(self._fills(store) for store in self.stores)

    def _fills(self, store: Access) -> bool:
        place = [index for index in store.place if index is not None]
        if not store.unconditional or len(place) < len(store.place):
            return False
        for at, side in enumerate(self.written_box()):
            firsts, ends = lowest(place[at], store.loops), [one.shifted(1) for one in highest(place[at], store.loops)]
            if len(firsts) > 1 or not Interval(firsts[0], ends).holds(side, self.around):
                return False
        return _has_no_gaps(place, store.loops, self.around)


def _nearest(bounds: list[Linear], sign: int, loops: list[Loop]) -> list[Linear]:
    """Drops the bounds that another always beats."""
    kept: list[Linear] = []
    for bound in bounds:
        if not any(at_most(other.times(sign), bound.times(sign), loops) for other in kept):
            kept = [other for other in kept if not at_most(bound.times(sign), other.times(sign), loops)] + [bound]
    return kept


def _beyond_all(bounds: list[list[Linear]], sign: int, loops: list[Loop]) -> list[Linear]:
    """Returns the bounds that hold for all accesses: above them with sign 1, below with -1."""
    found = [
        bound
        for bound in dict.fromkeys([bound for own in bounds for bound in own])
        if all(any(at_most(one.times(sign), bound.times(sign), loops) for one in own) for own in bounds)
    ]
    return _nearest(found, sign, loops)


def _has_no_gaps(place: list[Linear], loops: list[Loop], around: list[Loop]) -> bool:
    """Returns whether the indices take every combination of values between their bounds."""
    digits: list[list[tuple[int, int | None]]] = [[] for _ in place]  # for each index, its steps and their counts
    counters = [loop.counter for loop in loops]
    for depth in range(len(loops) - 1, -1, -1):
        loop = loops[depth]
        using = [at for at, index in enumerate(place) if loop.counter in index.values()]
        if not using and loop.runs(around + loops[:depth]):
            continue
        if len(using) != 1 or len(loop.lowers) > 1 or loop.trips() == 0:
            return False
        index, bounds = place[using[0]], loop.lowers + loop.uppers
        if any(isinstance(term, Division) and loop.counter in term.dividend.values() for term in index.terms):
            return False
        if loop.trips() is None and any(value in counters for bound in bounds for value in bound.values()):
            return False
        factor = index.terms[loop.counter]
        digits[using[0]].append((abs(factor) * loop.step, loop.trips()))
        place = list(place)
        place[using[0]] = index.plus(loop.lowers[0].minus(variable(loop.counter)).times(factor))
    return all(_is_contiguous(steps) for steps in digits)


def _is_contiguous(steps: list[tuple[int, int | None]]) -> bool:
    covered = 1
    for step, count in sorted(steps, key=lambda digit: digit[0]):
        if count != 1 and step > covered:
            return False
        covered += step * ((count or 1) - 1)
    return True
