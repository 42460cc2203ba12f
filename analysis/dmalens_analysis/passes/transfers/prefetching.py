"""Decides which transfers of a loop may start one iteration early, into a second copy of their buffer."""

from dmalens_analysis.passes.base import RefusedError
from dmalens_analysis.passes.transfers.flights import may_run_after, unawaited_at, wait_of
from dmalens_analysis.passes.transfers.footprints import footprint, is_incoming
from dmalens_analysis.passes.transfers.linear import ZERO, Division, variable
from dmalens_analysis.passes.transfers.nests import Indices
from dmalens_analysis.passes.transfers.ranges import Loop, greatest
from dmalens_analysis.passes.transfers.values import (
    ancestor_in,
    is_pure,
    is_within,
    maker,
    may_reach,
    name_of,
    read_by,
    roots,
    written_by,
)
from dmalens_parser.ir import Note, Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import DYNAMIC


class Fetch:
    """An incoming transfer and its wait, both directly in the loop's body."""

    def __init__(self, start: Op, wait: Op, source: Value, buffer: Value, tag: Value) -> None:
        self.start = start
        self.wait = wait
        self.source = source
        self.buffer = buffer
        self.tag = tag


def fetches_in(loop: Op, indices: Indices) -> list[Fetch]:
    found: list[Fetch] = []
    for op in loop.regions[0].blocks[0].ops:
        wait = wait_of(op, indices) if is_incoming(op) else None
        source, buffer, tag = op.operand("source"), op.operand("target"), op.operand("tag")
        if wait is not None and source is not None and buffer is not None and tag is not None:
            found.append(Fetch(op, wait, source, buffer, tag))
    return found


def sides_naming(op: Op, buffer: Value) -> list[str]:
    """The fields through which the op indexes the buffer. Empty if it uses the buffer in any other way."""
    indexes = op.spec.role is Role.LOAD or op.spec.role is Role.STORE or op.spec.name == "affine.prefetch"
    fields = ["memref"] if indexes else ["source", "target"] if op.effect() is Effect.TAGGED_START else []
    found = [field for field in fields if op.operand(field) is buffer]
    return found if len(found) == op.operands.count(buffer) else []


def _refusal(op: Op, reason: str, advice: str, other: Op, note: str) -> RefusedError:
    refusal = RefusedError(op, reason, advice)
    refusal.finding.notes.append(Note(other.head_span(), note))
    return refusal


def _factors(value: Value | None, indices: Indices) -> tuple[int, list[int]]:
    """A product, as a number and the identities of its other factors."""
    number, pending = 1, [value]
    others: list[int] = []
    while pending and len(others) < 64:
        current = pending.pop()
        op, known = maker(current), indices.of(current).number()
        if known is not None:
            number *= known
        elif op is not None and op.spec.name == "arith.muli":
            pending += op.operands
        else:
            others.append(id(current))
    return number, sorted(others)


class Prefetching:
    def __init__(self, loop: Loop, indices: Indices, users: dict[Value, list[Op]]) -> None:
        self.loop = loop
        self.op = loop.op
        self.body = loop.op.regions[0].blocks[0]
        self.inner = loop.op.descendants()
        self.indices = indices
        self.users = users
        self.fetches = fetches_in(loop.op, indices)

    def is_inside(self, value: Value) -> bool:
        return value.block is not None and is_within(value.block.region.owner, self.op)

    def feeding(self, op: Op, values: list[Value | None], may_count: bool = True) -> list[Op]:
        """The ops of the body that compute the values, in order. They must be fit to run an iteration early."""
        found: set[Op] = set()
        pending = list(values)
        while pending:
            value = pending.pop()
            if value is None or not self.is_inside(value) or (value is self.loop.counter and may_count):
                continue
            source = maker(value)
            if source is None or not is_pure(source):
                what = "this transfer" if may_count else "the size of this buffer"
                raise RefusedError(op, f"{what} depends on `{name_of(value)}`, which is not known an iteration ahead")
            if source not in found:
                found.add(source)
                pending += source.operands
        return [one for one in self.body.ops if one in found]

    def address_ops(self, fetch: Fetch) -> list[Op]:
        rest = [value for value in fetch.start.operands if value is not fetch.buffer and value is not fetch.tag]
        return self.feeding(fetch.start, rest)

    def size_ops(self, buffer: Value) -> list[Op]:
        alloc = maker(buffer)
        return [] if alloc is None else self.feeding(alloc, alloc.operands, False)

    def check(self, fetches: list[Fetch]) -> None:
        """Refuses unless these, which are all the fetches into one buffer, can run ahead."""
        for fetch in fetches:
            self._check_tag(fetch)
            self._check_fit(fetch)
        self._check_buffer(fetches)
        for fetch in fetches:
            self.address_ops(fetch)
            self.size_ops(fetch.buffer)
            self._check_source(fetch)
            self._check_order(fetch, fetches)
        for op in self.users[fetches[0].buffer]:
            if is_within(op, self.op):
                self._check_inner_use(op, fetches)
            else:
                self._check_outer_use(op, fetches[0])

    def _check_tag(self, fetch: Fetch) -> None:
        memory, kind = roots(fetch.tag), memref_type(fetch.tag)
        for op in self.inner:
            if op.spec.role is not Role.FREE and may_reach(op, read_by(op) + written_by(op), memory):
                reason = (
                    f"`{name_of(fetch.tag)}` is the tag of a transfer and is used as data here, so it cannot be doubled"
                )
                raise RefusedError(op, reason, "give the transfer a tag of its own")
        if kind is None or kind.element_count() is None:
            raise RefusedError(fetch.start, f"the size of the tag `{name_of(fetch.tag)}` is not constant")
        for op in (fetch.start, fetch.wait):
            self._check_form(op)

    def _check_form(self, op: Op) -> None:
        if op.syntax.generic:
            raise RefusedError(
                op, "this op's indices must change, and it is in generic form", "print it in custom form"
            )
        if self.op.effect() is Effect.FOR and op.spec.name.startswith("affine."):
            reason = f"`{op.spec.name}` cannot be indexed by the iteration of an `scf.for`"
            raise RefusedError(op, reason, "make the loop an `affine.for`")

    def _check_fit(self, fetch: Fetch) -> None:
        kind, filled = memref_type(fetch.buffer), footprint(fetch.start, "target", self.indices).flat
        size = None if kind is None else kind.element_count()
        if size is None or filled is None or len(filled.ends) > 1:
            return
        end = filled.ends[0]
        reach = greatest(end, self.indices.around(fetch.start))
        if reach is not None and reach > size and not any(isinstance(term, Division) for term in end.terms):
            reason = f"this transfer writes up to element {reach - 1} of `{name_of(fetch.buffer)}`, which has {size}"
            raise RefusedError(fetch.start, f"{reason}, so it would run into the other copy", "mend the overrun first")

    def _check_buffer(self, fetches: list[Fetch]) -> None:
        start, buffer = fetches[0].start, fetches[0].buffer
        alloc, kind, name = maker(buffer), memref_type(buffer), name_of(buffer)
        if alloc is None or alloc.spec.role is not Role.ALLOCATE or kind is None:
            is_argument = alloc is None and buffer in roots(buffer) and buffer.owner.effect() is Effect.FUNCTION
            why = (
                "is an argument, and the caller would no longer see the data"
                if is_argument
                else "is not an allocation, so others may see its memory"
            )
            raise RefusedError(start, f"`{name}` {why}", "fetch into a buffer that this function allocates")
        if not layout_of(alloc, kind).is_identity:
            raise RefusedError(alloc, f"`{name}` has a layout, which a doubled buffer cannot keep")

    def _check_source(self, fetch: Fetch) -> None:
        memory, name = roots(fetch.source), name_of(fetch.source)
        pending = unawaited_at(self.op, memory, False, self.indices)
        for op in self.inner:
            if op is pending or not may_reach(op, written_by(op), memory):
                continue
            if any(op is other.start for other in self.fetches) or not self._misses(op, fetch):
                reason = f"this may write the part of `{name}` that is fetched next, and the fetch would come first"
                raise _refusal(op, reason, "write the results to another buffer", fetch.start, "the fetch")
        if pending is not None:
            reason = f"this may still be writing `{name}` when an earlier fetch reads it"
            raise _refusal(pending, reason, "wait for it in the block that starts it", fetch.start, "the fetch")

    def _misses(self, write: Op, fetch: Fetch) -> bool:
        """Whether the fetch can pass the write: that of the iteration before, and its own if that comes first."""
        side = "target" if write.effect() is Effect.TAGGED_START else ""
        holder, counter = ancestor_in(self.body, write), self.loop.counter
        if holder is None or write.operand(side or "memref") is not fetch.source or self.is_inside(fetch.source):
            return False
        pairs = footprint(write, side, self.indices).intervals(footprint(fetch.start, "source", self.indices))
        pairs = [pair for pair in pairs if all(one is counter or not self.is_inside(one) for one in pair[1].values())]
        loops = self.indices.around(write)
        for distance in [self.loop.step, 0] if holder.index < fetch.start.index else [self.loop.step]:
            moved = [(written, read.moved(counter, variable(counter).shifted(distance))) for written, read in pairs]
            if not any(one.precedes(other, loops) or other.precedes(one, loops) for one, other in moved):
                return False
        return True

    def _check_order(self, fetch: Fetch, fetches: list[Fetch]) -> None:
        """Fetches that followed each other will be in flight together."""
        loops = self.indices.around(fetch.start)
        for earlier in fetches:
            pairs = footprint(earlier.start, "target", self.indices).intervals(
                footprint(fetch.start, "target", self.indices)
            )
            apart = any(one.precedes(other, loops) or other.precedes(one, loops) for one, other in pairs)
            if earlier.wait.index < fetch.start.index and not apart:
                reason = f"this fills `{name_of(fetch.buffer)}` a second time in one iteration"
                raise _refusal(
                    fetch.start, reason, "give each transfer a buffer of its own", earlier.start, "the first"
                )

    def _check_inner_use(self, op: Op, fetches: list[Fetch]) -> None:
        buffer, holder = fetches[0].buffer, ancestor_in(self.body, op)
        name = name_of(buffer)
        if op.spec.name == "memref.dim" or any(op is fetch.start for fetch in fetches):
            return
        if op.spec.role is Role.FREE and self.is_inside(buffer) and holder is op:
            return
        if not sides_naming(op, buffer):
            reason = f"`{op.syntax.name}` takes `{name}` as a whole, so it cannot be given one of two copies"
            raise RefusedError(op, reason, "use only loads, stores and transfers on the buffer inside the loop")
        self._check_form(op)
        if holder is not None and holder.index < max([fetch.wait.index for fetch in fetches]):
            reason = f"this uses `{name}` before this iteration's data has arrived, and would find the other copy"
            raise _refusal(op, reason, "move it after the wait", fetches[-1].wait, "the wait")
        if op.effect() is Effect.TAGGED_START and wait_of(op, self.indices) is None:
            raise RefusedError(op, f"this transfer may still be using `{name}` when a later fetch overwrites it")
        is_fresh = self.is_inside(buffer) or self._is_only_fetched(fetches)
        if buffer in read_by(op) and not is_fresh and not any(self._fills(one.start, op) for one in fetches):
            reason = f"this may read a part of `{name}` that this iteration did not fetch, which is in the other copy"
            raise _refusal(op, reason, "keep lasting data in another buffer", fetches[0].start, "the fetch")

    def _is_only_fetched(self, fetches: list[Fetch]) -> bool:
        """Then what a fetch leaves out has never been written."""
        buffer, starts = fetches[0].buffer, [fetch.start for fetch in fetches]
        if any(
            buffer in written_by(op) and op.spec.role is not Role.FREE and op not in starts for op in self.users[buffer]
        ):
            return False
        for start in starts:
            place = self.indices.subscripts(start, "target")
            values = [
                value for one in [*(place or []), self.indices.of(start.operand("count"))] for value in one.values()
            ]
            if place is None or any(ancestor_in(value.block, buffer.owner) is None for value in values):
                return False
        return True

    def _fills(self, start: Op, read: Op) -> bool:
        """Whether an incoming transfer writes all that a later op reads."""
        buffer = start.operand("target")
        kind, filled = memref_type(buffer), footprint(start, "target", self.indices).flat
        if buffer is None or kind is None or filled is None:
            return False
        number, others = _factors(start.operand("count"), self.indices)
        sizes = [_factors(size, self.indices) for size in buffer.owner.operands]
        whole = 1
        for size in [size for size in kind.shape or [] if size != DYNAMIC] + [size[0] for size in sizes]:
            whole *= size
        if filled.first == ZERO and number == whole and others == sorted([one for size in sizes for one in size[1]]):
            return True
        wanted = footprint(read, "source" if read.effect() is Effect.TAGGED_START else "", self.indices).flat
        return wanted is not None and filled.holds(wanted, self.indices.around(read))

    def _check_outer_use(self, op: Op, fetch: Fetch) -> None:
        """Outside the loop the old buffer stays, and must not be missing anything."""
        buffer = fetch.buffer
        if op.spec.role is Role.FREE or op.spec.name == "memref.dim":
            return
        if sides_naming(op, buffer) and (buffer not in read_by(op) or not may_run_after(op, self.op)):
            return
        for start in self.users[buffer] if sides_naming(op, buffer) else []:
            holder, loop = ancestor_in(start.block, op), ancestor_in(start.block, self.op)
            if holder is None or start.index >= holder.index or not is_incoming(start):
                continue
            is_between = loop is not None and start.index < loop.index <= holder.index
            if start.operand("target") is buffer and not is_between and self._fills(start, op):
                return
        reason = f"this may read what the loop leaves in `{name_of(buffer)}`, which would be in the doubled buffer"
        raise _refusal(op, reason, "give the loop a buffer of its own", fetch.start, "the loop fetches into it here")
