"""Decides which transfers of a loop may start one iteration early, into a second copy of their buffer."""

from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.edit.rounds import require_custom_form
from dmalens_analysis.transfers.pairing import wait_of
from dmalens_analysis.transfers.passes.contents import Contents, allocation_of, sides_naming
from dmalens_analysis.transfers.passes.flights import unawaited_at
from dmalens_analysis.transfers.passes.footprints import footprint, is_incoming
from dmalens_analysis.transfers.values import is_pure, may_reach, read_by, roots, written_by
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Note, Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.walks import ancestor_in, is_within, maker, name_of
from dmalens_sim.model.linear import Division, variable
from dmalens_sim.model.nests import Indices
from dmalens_sim.model.ranges import Loop, greatest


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
        wait = wait_of(op) if is_incoming(op) else None
        source, buffer, tag = op.operand("source"), op.operand("target"), op.operand("tag")
        if wait is not None and source is not None and buffer is not None and tag is not None:
            found.append(Fetch(op, wait, source, buffer, tag))
    return found


def _refusal(op: Op, reason: str, advice: str, other: Op, note: str) -> RefusedError:
    refusal = RefusedError(op, reason, advice)
    refusal.finding.notes.append(Note(other.head_span(), note))
    return refusal


class Prefetching:
    def __init__(self, loop: Loop, indices: Indices, users: dict[Value, list[Op]]) -> None:
        self.loop = loop
        self.op = loop.op
        self.body = loop.op.regions[0].blocks[0]
        self.inner = loop.op.descendants()
        self.indices = indices
        self.users = users
        self.fetches = fetches_in(loop.op, indices)
        self.restored: list[Value] = []  # the buffers that must hold the last iteration's data after the loop

    def is_inside(self, value: Value) -> bool:
        return value.block is not None and is_within(value.block.region.owner, self.op)

    def feeding(self, op: Op, values: list[Value | None], may_count: bool = True) -> list[Op]:
        """Returns the ops of the body that compute the values, in order. They must be fit to run an iteration early."""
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
        alloc = allocation_of(buffer)
        return [] if alloc is None else self.feeding(alloc, alloc.operands, False)

    def check(self, fetches: list[Fetch]) -> None:
        """Refuses unless these, which are all the fetches into one buffer, can run ahead."""
        for fetch in fetches:
            self._check_tag(fetch)
            self._check_fit(fetch)
        self._check_buffer(fetches[0].start, fetches[0].buffer)
        for fetch in fetches:
            self.address_ops(fetch)
            self.size_ops(fetch.buffer)
            self._check_source(fetch)
            self._check_order(fetch, fetches)
        for op in self.users[fetches[0].buffer]:
            if is_within(op, self.op):
                self._check_inner_use(op, fetches)
        self._check_contents(fetches)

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
        require_custom_form(op)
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

    def _check_buffer(self, start: Op, buffer: Value) -> None:
        kind, name, memory = memref_type(buffer), name_of(buffer), roots(buffer)
        if kind is None or kind.shape is None or not layout_of(start, kind).is_identity:
            raise RefusedError(start, f"`{name}` has a layout, which a doubled buffer cannot keep")
        for op in self.inner:
            others = [value for value in read_by(op) + written_by(op) if value is not buffer]
            if may_reach(op, others, memory):
                raise RefusedError(op, f"this may reach the memory of `{name}` under another name")

    def _check_source(self, fetch: Fetch) -> None:
        memory, name = roots(fetch.source), name_of(fetch.source)
        pending = unawaited_at(self.op, memory, False)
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
        side = "target" if write.effect() is Dma.TAGGED_START else ""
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
                advice = "give each transfer a buffer of its own"
                raise _refusal(fetch.start, reason, advice, earlier.start, "the first")

    def _check_inner_use(self, op: Op, fetches: list[Fetch]) -> None:
        buffer, holder = fetches[0].buffer, ancestor_in(self.body, op)
        name = name_of(buffer)
        is_fetch = any(op is fetch.start for fetch in fetches) and bool(sides_naming(op, buffer))
        if op.spec.name == "memref.dim" or is_fetch:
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
        if op.effect() is Dma.TAGGED_START and wait_of(op) is None:
            raise RefusedError(op, f"this transfer may still be using `{name}` when a later fetch overwrites it")

    def _check_contents(self, fetches: list[Fetch]) -> None:
        """If others will look at the old buffer, the last iteration's data is copied back to it."""
        start, buffer = fetches[0].start, fetches[0].buffer
        contents = Contents(buffer, self.users[buffer], self.op, [one.start for one in fetches], self.indices)
        name, stale, later = name_of(buffer), contents.stale_read(), contents.later_read()
        if stale is not None:
            reason = f"this may read a part of `{name}` that this iteration did not fetch, which is in the other copy"
            raise _refusal(stale, reason, "keep lasting data in another buffer", start, "the fetch")
        if later is None and allocation_of(buffer) is not None:
            return
        if self.op.effect() is Effect.AFFINE_FOR and not self.is_inside(buffer) and contents.last_iteration_decides():
            self.restored.append(buffer)
        elif later is not None and allocation_of(buffer) is not None:
            reason = f"this may read what the loop leaves in `{name}`, which would be spread over two copies"
            raise _refusal(later, reason, "give the loop a buffer of its own", start, "the loop fetches into it here")
        else:
            reason = f"others can see `{name}`, and what the loop leaves in it would be spread over two copies"
            raise RefusedError(start, reason, "fetch into a buffer that this function allocates")
