"""Proves that a function's transfers are awaited in time, without running it.

It keeps what is in flight as expressions. For a loop it finds the transfers that are in flight whenever an iteration
begins, and checks that the body leads from those to the same ones an iteration later. That settles double buffering
and deeper pipelines, with tags by `mod` or with tokens and buffers that the loop carries. As in a run on samples, a
loop whose length comes from the inputs is never taken to be empty. Whatever it cannot prove is left to such a run.
"""

from typing import Final

from dmalens_parser.applied import application, initial_values
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Region, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import is_within, maker
from dmalens_sim.model.dataflow import root_of
from dmalens_sim.model.linear import Linear, variable
from dmalens_sim.model.ranges import Loop, at_most
from dmalens_sim.model.sizes import Sizes
from dmalens_sim.transfers.parts import Rows, are_equal, is_whole_buffer, rows_of, rows_of_view

_MAX_IN_FLIGHT: Final = 16
_MAX_GUESSES: Final = 5
_MAX_OPS: Final = 20_000


def is_proven_right(function: Op) -> bool:
    if not function.regions:
        return False
    # Few functions write what they fetch from, so the first try does not work out which part that is.
    return _Proof(False).of(function) or _Proof(True).of(function)


class _Pending:
    """A transfer that has been started and not awaited."""

    def __init__(self, sides: list[Rows], tag: Rows | None, count: Linear | None, tokens: list[Value]) -> None:
        self.sides = sides
        self.tag = tag
        self.count = count
        self.tokens = tokens  # the values by which it can be awaited
        self.is_guarded = False  # It was started only if the loop has another iteration.

    def names(self) -> list[Value]:
        """Returns the buffers and the tokens that it goes by."""
        return [*self.tokens, *[side.root for side in self.sides], *([] if self.tag is None else [self.tag.root])]

    def covers(self, other: "_Pending") -> bool:
        """Returns whether this says nothing of the transfer that is not true of the other."""
        if len(self.sides) != len(other.sides) or not all(token in other.tokens for token in self.tokens):
            return False
        if self.tag is not None and not (
            other.tag and self.tag.covers(other.tag) and are_equal(self.count, other.count)
        ):
            return False
        return all(side.covers(other.sides[at]) for at, side in enumerate(self.sides))


class _Crossing:
    """Says what a transfer is called on the far side of a loop's head or end."""

    def __init__(self, loop: Loop, counter: Linear | None, names: dict[Value, Value], leaves_body: bool) -> None:
        self.loop = loop
        self.counter = counter  # what stands for the counter there, if it is known
        self.names = names
        self.leaves_body = leaves_body

    def _is_lost(self, value: Value) -> bool:
        return self.leaves_body and value.block is not None and is_within(value.block.region.owner, self.loop.op)

    def _index(self, index: Linear | None) -> Linear | None:
        if index is None or not index.terms:
            return index
        values = index.values()
        if any(self._is_lost(value) for value in values if value is not self.loop.counter):
            return None
        if self.loop.counter not in values:
            return index
        return None if self.counter is None else index.substituted(self.loop.counter, self.counter)

    def _rows(self, rows: Rows) -> Rows | None:
        if rows.root not in self.names and self._is_lost(rows.root):
            return None
        return Rows(self.names.get(rows.root, rows.root), rows.writes, self._index(rows.first), rows.count)

    def of(self, pending: _Pending) -> _Pending | None:
        sides = [rows for rows in [self._rows(side) for side in pending.sides] if rows is not None]
        tag, count = None if pending.tag is None else self._rows(pending.tag), self._index(pending.count)
        tokens = [self.names[token] for token in pending.tokens if token in self.names]
        tokens += [token for token in pending.tokens if not self._is_lost(token)]
        is_awaitable = (
            bool(tokens) if pending.tag is None else bool(tag and tag.first is not None and count is not None)
        )
        return _Pending(sides, tag, count, tokens) if is_awaitable and len(sides) == len(pending.sides) else None


class _Proof:
    def __init__(self, places_reads: bool) -> None:
        self._places_reads = places_reads
        self._sizes = Sizes()
        self._pending: list[_Pending] = []
        self._loops: list[Loop] = []
        self._holds = True
        self._ops_left = _MAX_OPS
        self._started: dict[Op, _Pending | None] = {}
        self._rotating: set[Value] = set()  # buffers that a loop hands round, which differ from each other
        self._handed_over: set[Value] = set()  # those that they began as

    def of(self, function: Op) -> bool:
        self._region(function.regions[0])
        return self._holds and self._ops_left > 0 and not self._pending

    def _need(self, condition: bool) -> bool:
        self._holds = self._holds and condition
        return condition

    def _region(self, region: Region) -> None:
        if self._need(len(region.blocks) == 1 and self._ops_left > 0):
            self._ops_left -= len(region.entries)
            for op in region.blocks[0].ops:
                self._op(op)

    def _op(self, op: Op) -> None:
        effect, role = op.effect(), op.spec.role
        if effect is Effect.CONSTANT or effect is Effect.COMPUTE or effect is Effect.YIELD or role is Role.VIEW:
            return
        if effect is Dma.TAGGED_START or effect is Dma.TOKEN_START:
            self._start(op)
        elif effect is Dma.TAGGED_WAIT:
            self._wait_for_tag(op)
        elif effect is Dma.TOKEN_WAIT:
            self._finish([one for one in self._pending if any(token in op.operands for token in one.tokens)])
        elif effect is Dma.COMBINE_TOKENS:
            self._also_awaited_by(op.results, op.operands)
        elif effect is Effect.FOR or effect is Effect.AFFINE_FOR:
            self._loop(op)
        elif role is Role.LOAD or role is Role.STORE:
            self._touch(op, op.operand("memref"), role is Role.STORE, "memref")
        elif self._need(not has_dma_effect(op) and not op.spec.staged) and op.spec.name != "memref.dim":
            for value in op.operands:
                self._need(value is not None and not any(value in one.tokens for one in self._pending))
                if memref_type(value) is not None:
                    self._touch(op, value, True, "")
            if op.regions:
                self._branches(op)

    def _root(self, buffer: Value | None) -> Value | None:
        """Returns the buffer behind a view, if it is known to differ from every other."""
        root = root_of(buffer)
        if root in self._handed_over:
            return None
        return root if root in self._rotating or is_whole_buffer(root) else None

    def _touch(self, op: Op, buffer: Value | None, writes: bool, side: str) -> None:
        if not self._pending:
            return
        root, own = self._root(buffer), None
        if root is None:
            self._need(False)
            return
        for pending in self._pending:
            self._need(pending.tag is None or pending.tag.root is not root)
            for other in pending.sides:
                if other.root is root and (writes or other.writes):
                    is_element = bool(side) and "vector" not in op.spec.name
                    if own is None and is_element:
                        own = rows_of(op, side, root, writes, 1, self._sizes)
                    own = own or rows_of_view(buffer, root, writes, self._sizes)
                    self._need(own.is_apart_from(other, self._loops))

    def _tag(self, op: Op) -> Rows | None:
        root = self._root(op.operand("tag"))
        found = memref_type(root)
        if root is None or root is not op.operand("tag") or found is None or op.syntax.generic:
            return None
        is_one_to_a_row = all(size == 1 for size in (found.shape or [])[1:])
        rows = rows_of(op, "tag", root, False, 1, self._sizes) if found.shape else Rows(root, False, Linear(0), 1)
        return rows if is_one_to_a_row and rows.first is not None else None

    def _transfer(self, op: Op) -> _Pending | None:
        is_tagged = op.effect() is Dma.TAGGED_START
        count = self._sizes.of(op.operand("count")) if is_tagged else None
        length = None if count is None or op.get("stride") is not None else count.number()
        sides: list[Rows] = []
        for side in ["source", "target"] if op.get("source") is not None else ["target"]:
            root, writes = self._root(op.operand(side)), side == "target"
            if root is None:
                return None
            if not writes and not self._places_reads:
                sides.append(Rows(root, False))
            elif is_tagged:
                sides.append(rows_of(op, side, root, writes, length, self._sizes))
            else:
                sides.append(rows_of_view(op.operand(side), root, writes, self._sizes))
        if is_tagged:
            tag = self._tag(op)
            return None if tag is None else _Pending(sides, tag, count, [])
        source, target = memref_type(op.operand("source") or op.operand("target")), memref_type(op.operand("target"))
        if source is None or target is None or source.shape != target.shape or DYNAMIC in (target.shape or [DYNAMIC]):
            return None
        return _Pending(sides, None, None, op.results[:1])

    def _start(self, op: Op) -> None:
        if op not in self._started:
            self._started[op] = self._transfer(op)
        model = self._started[op]
        if model is None or len(self._pending) >= _MAX_IN_FLIGHT or not self._handed_over.isdisjoint(model.names()):
            self._need(False)
            return
        sides, tag = model.sides, model.tag
        for own in sides:
            others = [other for pending in self._pending for other in pending.sides] + (
                [] if own is sides[0] else sides[:1]
            )
            for other in others:
                if other.root is own.root and (own.writes or other.writes):
                    self._need(own.is_apart_from(other, self._loops))
        for pending in self._pending:
            if tag is not None and pending.tag is not None and pending.tag.root is tag.root:
                self._need(tag.is_apart_from(pending.tag, self._loops))
        self._pending = [*self._pending, _Pending(sides, tag, model.count, model.tokens)]

    def _wait_for_tag(self, op: Op) -> None:
        tag = self._tag(op)
        found = [one for one in self._pending if tag is not None and one.tag is not None and tag.covers(one.tag)]
        if self._need(len(found) == 1):
            self._need(are_equal(found[0].count, self._sizes.of(op.operand("count"))))
        self._finish(found)

    def _finish(self, awaited: list[_Pending]) -> None:
        self._need(not any(one.is_guarded for one in awaited))
        self._pending = [one for one in self._pending if one not in awaited]

    def _also_awaited_by(self, results: list[Value], tokens: list[Value | None]) -> None:
        for one in self._pending:
            if any(token in tokens for token in one.tokens):
                one.tokens = [*one.tokens, *[result for result in results if result not in one.tokens]]

    def _branches(self, op: Op) -> None:
        """Each region must leave in flight what it found, but for one that only fetches for the next iteration."""
        before = self._pending
        for region in op.regions[::-1]:
            self._pending = before
            self._region(region)
            if self._pending != before:
                self._need(region is op.regions[0] and self._pending[: len(before)] == before and self._guards(op))
        for one in self._pending[len(before) :]:
            one.is_guarded = True
            yielded = _yielded(op.regions[0])
            one.tokens = [result for at, result in enumerate(op.results[: len(yielded)]) if yielded[at] in one.tokens]

    def _guards(self, op: Op) -> bool:
        """Returns whether the op's condition holds just if the loop around it has another iteration."""
        loop, sizes, margin = self._loops[-1] if self._loops else None, self._sizes, None
        compare, applied = maker(op.operand("condition")), application(op)
        if op.effect() is Effect.AFFINE_IF and applied is not None and applied.map.equalities == [False]:
            margin = sizes.results(applied)[0]
        elif op.effect() is Effect.IF and compare is not None and compare.string("predicate") in ("slt", "ult"):
            margin = sizes.of(compare.operands[1]).minus(sizes.of(compare.operands[0])).shifted(-1)
        if loop is None or margin is None or op.parent is not loop.op:
            return False
        following = variable(loop.counter).shifted(loop.step)
        return any(are_equal(margin, last.minus(following)) for last in [loop.uppers[0].shifted(-1), *loop.lasts()])

    def _loop(self, op: Op) -> None:
        loops = self._sizes.loops(op)
        loop = loops[0] if len(loops) == 1 and len(loops[0].lowers) == len(loops[0].uppers) == 1 else None
        if not op.regions or not any(has_dma_effect(inner) for inner in op.descendants()):
            is_passed = any(value in one.tokens for one in self._pending for value in initial_values(op))
            if self._need(not is_passed) and self._pending and op.regions:
                self._loops += loops
                self._region(op.regions[0])
                del self._loops[len(self._loops) - len(loops) :]
        elif loop is None or self._may_be_empty(loop):
            self._need(False)
        else:
            self._loops.append(loop)
            self._loop_with_transfers(loop)
            self._loops.pop()

    def _may_be_empty(self, loop: Loop) -> bool:
        """Only a length that comes from the inputs alone is taken on trust."""
        lower, upper = loop.lowers[0], loop.uppers[0]
        follows_counter = any(outer.counter in upper.minus(lower).values() for outer in self._loops)
        return loop.trips() == 0 or (follows_counter and not at_most(lower.shifted(1), upper, self._loops))

    def _loop_with_transfers(self, loop: Loop) -> None:
        op, body = loop.op, loop.op.regions[0]
        carried, inits, yielded = body.blocks[0].arguments()[1:], initial_values(op), _yielded(body)
        if not self._need(len(carried) == len(inits) == len(yielded) == len(op.results)):
            return
        self._need(self._hands_round(carried, inits, yielded, op.results))
        counter = variable(loop.counter)
        entering = self._cross(_Crossing(loop, counter, _pairs(inits, carried), False), self._pending, keeps=True)
        held = self._holds  # A wrong guess must not count against the proof.
        first, back = (
            _Crossing(loop, loop.lowers[0], {}, False),
            _Crossing(loop, counter.shifted(-loop.step), _pairs(yielded, carried), True),
        )
        guess: list[_Pending] = []
        for _ in range(_MAX_GUESSES):
            self._holds = held
            standing = self._unmatched(self._cross(first, guess), entering)
            self._pending = standing + [_Pending(one.sides, one.tag, one.count, one.tokens) for one in guess]
            self._region(body)
            moving = [one for one in self._pending if one not in standing]
            self._need(len(moving) + len(standing) == len(self._pending))
            self._need(not any(name in carried for one in standing for name in one.names()))
            earlier, guess = guess, self._cross(back, moving)
            if len(guess) == len(earlier) and all(one.covers(guess[at]) for at, one in enumerate(earlier)):
                leaving = _Crossing(loop, _last_counter(loop), _pairs(yielded, op.results), True)
                self._pending = standing + self._cross(leaving, [one for one in moving if not one.is_guarded])
                return
        self._need(False)

    def _hands_round(
        self, carried: list[Value], inits: list[Value | None], yielded: list[Value | None], results: list[Value]
    ) -> bool:
        """Returns whether the buffers that a loop carries begin as different ones, and only change places."""
        places = [at for at, value in enumerate(carried) if memref_type(value) is not None]
        firsts = {inits[at] for at in places}
        if len(firsts) != len(places) or {yielded[at] for at in places} != {carried[at] for at in places}:
            return False
        is_known = all(
            carried[at] in self._rotating or (inits[at] is not None and self._root(inits[at]) is inits[at])
            for at in places
        )
        self._handed_over.update([value for value in firsts if value is not None])
        self._rotating.update([carried[at] for at in places] + [results[at] for at in places])
        return is_known

    def _cross(self, crossing: _Crossing, pending: list[_Pending], keeps: bool = False) -> list[_Pending]:
        """With `keeps`, a transfer that nothing renames stays the same object, so that a loop around knows it."""
        crossed: list[_Pending] = []
        for one in pending:
            is_renamed = any(name in crossing.names for name in one.names())
            after = one if keeps and not is_renamed else crossing.of(one)
            if self._need(after is not None and not (one.is_guarded and keeps and is_renamed)) and after is not None:
                crossed.append(after)
        return crossed

    def _unmatched(self, expected: list[_Pending], entering: list[_Pending]) -> list[_Pending]:
        """Returns the transfers that stay in flight all through a loop, once each expected one has been found."""
        left = list(entering)
        for one in expected:
            found = [other for other in left if one.covers(other) and not other.is_guarded]
            if self._need(bool(found)):
                left.remove(found[0])
        return left


def _yielded(region: Region) -> list[Value | None]:
    ops = region.blocks[0].ops
    return ops[-1].operands if ops and ops[-1].effect() is Effect.YIELD else []


def _pairs(old: list[Value | None], new: list[Value]) -> dict[Value, Value]:
    return {value: new[at] for at, value in enumerate(old) if value is not None}


def _last_counter(loop: Loop) -> Linear | None:
    return loop.lasts()[0] if loop.step == 1 or loop.trips() is not None else None
