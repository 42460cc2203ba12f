"""Whether the data in a fast buffer lasts from one iteration to the next, or beyond the loop."""

from math import prod
from typing import Final

from dmalens_analysis.transfers.passes.flights import may_run_after
from dmalens_analysis.transfers.passes.footprints import footprint, is_incoming
from dmalens_analysis.transfers.values import read_by, written_by
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Role
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import ancestor_in, is_within, maker
from dmalens_sim.model.linear import ZERO
from dmalens_sim.model.nests import Indices

_MAX_FACTORS: Final = 64


def sides_naming(op: Op, buffer: Value) -> list[str]:
    """Returns the fields through which the op indexes the buffer. Empty if it uses the buffer in any other way."""
    indexes = op.spec.role is Role.LOAD or op.spec.role is Role.STORE or op.spec.name == "affine.prefetch"
    fields = ["memref"] if indexes else ["source", "target"] if op.effect() is Dma.TAGGED_START else []
    found = [field for field in fields if op.operand(field) is buffer]
    return found if len(found) == op.operands.count(buffer) else []


def allocation_of(buffer: Value) -> Op | None:
    op = maker(buffer)
    return op if op is not None and op.spec.role is Role.ALLOCATE else None


class Contents:
    """`starts` are the transfers that fill `buffer` in each iteration of `loop`."""

    def __init__(self, buffer: Value, users: list[Op], loop: Op, starts: list[Op], indices: Indices) -> None:
        self.buffer = buffer
        self.users = [op for op in users if op.spec.role is not Role.FREE and op.spec.name != "memref.dim"]
        self.loop = loop
        self.starts = starts
        self.indices = indices

    def stale_read(self) -> Op | None:
        """Returns an op of the loop that may read what an earlier iteration, or the code before the loop, wrote."""
        alloc = allocation_of(self.buffer)
        if alloc is not None and is_within(alloc, self.loop):
            return None
        only_fetched = all(op in self.starts for op in self.users if self.buffer in written_by(op))
        if alloc is not None and only_fetched and self._place_is_fixed(alloc):
            return None  # what the fetches leave out has never been written
        reads = [op for op in self.users if is_within(op, self.loop) and self.buffer in read_by(op)]
        return next((op for op in reads if not any(self._fills(start, op) for start in self.starts)), None)

    def later_read(self) -> Op | None:
        """Returns an op outside the loop that may read what the loop wrote."""
        for op in self.users:
            if is_within(op, self.loop):
                continue
            if not sides_naming(op, self.buffer):
                return op
            if self.buffer in read_by(op) and may_run_after(op, self.loop) and not self._is_refilled_for(op):
                return op
        return None

    def last_iteration_decides(self) -> bool:
        """Returns whether every iteration writes the same elements, those that it fetches."""
        writes = [op for op in self.users if is_within(op, self.loop) and self.buffer in written_by(op)]
        stays_inside = all(op in self.starts or any(self._fills(one, op) for one in self.starts) for op in writes)
        return stays_inside and self._place_is_fixed(self.loop)

    def _place_is_fixed(self, since: Op) -> bool:
        """Returns whether the place and count of each fetch are settled before `since` runs."""
        for start in self.starts:
            place, count = self.indices.subscripts(start, "target"), self.indices.of(start.operand("count"))
            values = [value for index in [*(place or []), count] for value in index.values()]
            if place is None or any(ancestor_in(value.block, since) is None for value in values):
                return False
        return True

    def _is_refilled_for(self, read: Op) -> bool:
        for start in self.users:
            holder, loop = ancestor_in(start.block, read), ancestor_in(start.block, self.loop)
            if holder is None or start.index >= holder.index or not is_incoming(start):
                continue
            is_between = loop is not None and start.index < loop.index <= holder.index
            if start.operand("target") is self.buffer and not is_between and self._fills(start, read):
                return True
        return False

    def _fills(self, start: Op, op: Op) -> bool:
        """Returns whether an incoming transfer writes all that a later op touches."""
        filled = footprint(start, "target", self.indices).flat
        if filled is None or (filled.first == ZERO and self._is_whole_size(start.operand("count"))):
            return filled is not None
        for field in sides_naming(op, self.buffer):
            touched = footprint(op, "" if field == "memref" else field, self.indices).flat
            if touched is None or not filled.holds(touched, self.indices.around(op)):
                return False
        return True

    def _is_whole_size(self, count: Value | None) -> bool:
        kind, alloc = memref_type(self.buffer), allocation_of(self.buffer)
        if kind is None or kind.shape is None or (alloc is None and DYNAMIC in kind.shape):
            return False
        number, others = self._factors([] if alloc is None else alloc.operand_list("sizes"))
        return self._factors([count]) == (number * prod([size for size in kind.shape if size != DYNAMIC]), others)

    def _factors(self, values: list[Value | None]) -> tuple[int, list[int]]:
        """Their product, as a number and the identities of its other factors."""
        number, pending = 1, list(values)
        others: list[int] = []
        for _ in range(_MAX_FACTORS):
            if pending:
                value = pending.pop()
                op, known = maker(value), self.indices.of(value).number()
                if known is not None:
                    number *= known
                elif op is not None and op.spec.name == "arith.muli":
                    pending += op.operands
                else:
                    others.append(id(value))
        return number, sorted(others + [id(value) for value in pending])
