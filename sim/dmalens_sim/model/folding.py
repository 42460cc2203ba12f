"""Folds values to constants, and reads the numbers in an op's fields."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.applied import Applied, application, dimensions
from dmalens_parser.attributes import Attr, IntAttr, Use
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.walks import ancestors
from dmalens_sim.model.arithmetic import compute, constant_result, trip_count
from dmalens_sim.model.dataflow import first_values

_MAX_FOLDED_OPS: Final = 200
_MAX_DEPTH: Final = 100


class Numbers:
    """Reads fields that hold an integer or an operand. A subclass says what an operand is; None is unknown."""

    def value(self, value: Value | None) -> int | None:
        raise NotImplementedError

    def values(self, values: list[Value | None]) -> list[int] | None:
        return all_known([self.value(value) for value in values])

    def attr(self, op: Op, attr: Attr | None) -> int | None:
        if isinstance(attr, Use):
            return self.value(op.operands[attr.slot])
        attr = resolve_alias(op, attr)
        return attr.value if isinstance(attr, IntAttr) else None

    def field(self, op: Op, field: str, default: int | None = None) -> int | None:
        """Returns the field's number, or `default` if the op does not write the field."""
        attr = op.get(field)
        return default if attr is None else self.attr(op, attr)

    def listed(self, op: Op, field: str) -> list[int | None]:
        return [self.attr(op, item) for item in op.items(field)]

    def results(self, applied: Applied | None) -> list[int] | None:
        inputs = None if applied is None else self.values(applied.operands)
        return None if applied is None or inputs is None else applied.map.evaluate(inputs)

    def bounds(self, loop: Op, dimension: int = 0) -> tuple[int | None, int | None, int | None]:
        """Returns the first value, the end and the step of one of a loop's counters."""
        if loop.effect() is Effect.FOR or loop.spec.staged:
            return self.field(loop, "lower"), self.field(loop, "upper"), self.field(loop, "step")
        if loop.spec.grid:
            count = len(loop.items("upper"))
            firsts, steps = loop.items("lower")[dimension:], loop.items("step")[dimension:]
            if dimension >= count:
                return None, None, None
            last = self.attr(loop, loop.items("upper")[dimension])
            return self.attr(loop, firsts[0]) if firsts else 0, last, self.attr(loop, steps[0]) if steps else 1
        nest = dimensions(loop) or []
        if dimension >= len(nest):
            return None, None, None
        lowers, uppers = self.results(nest[dimension].lower), self.results(nest[dimension].upper)
        return max(lowers) if lowers else None, min(uppers) if uppers else None, nest[dimension].step

    def trips(self, loop: Op) -> int | None:
        """Returns how many iterations an `scf.for` or `affine.for` has, or None for any other op."""
        if loop.effect() is not Effect.FOR and loop.effect() is not Effect.AFFINE_FOR:
            return None
        lower, upper, step = self.bounds(loop)
        return None if lower is None or upper is None or step is None else trip_count(lower, upper, step)


def all_known(numbers: list[int | None]) -> list[int] | None:
    known = [number for number in numbers if number is not None]
    return known if len(known) == len(numbers) else None


class Folder(Numbers):
    """Works a value out from constants, and from the values that `given` knows."""

    def __init__(self, given: Callable[[Value], int | None] | None = None) -> None:
        self._given = given
        self._known: dict[Value, int | None] = {}
        self._left = 0  # of the ops that one question may fold
        self._depth = 0

    def value(self, value: Value | None) -> int | None:
        if value is None:
            return None
        if value.is_result and value.owner.effect() is Effect.CONSTANT:
            return constant_result(value.owner)
        if self._depth == 0:
            self._left = _MAX_FOLDED_OPS
        if value not in self._known and self._left > 0 and self._depth < _MAX_DEPTH:
            self._left, self._depth = self._left - 1, self._depth + 1
            self._known[value] = None  # This is also the answer for a value that depends on itself.
            self._known[value] = self._fold(value)
            self._depth -= 1
        return self._known.get(value)

    def _fold(self, value: Value) -> int | None:
        op, given = value.owner, None if self._given is None else self._given(value)
        if given is not None:
            return given
        if value.is_result and op.effect() is Effect.COMPUTE:
            numbers = self.values(op.operands)
            if numbers is not None:
                return compute(op, numbers)
        possible = {self.value(first) for first in first_values(value)}
        return possible.pop() if len(possible) == 1 else None


class Iteration(Folder):
    """Folds values as they are in one iteration of each loop: the first, unless `given` has another."""

    def __init__(self, given: dict[Value, int]) -> None:
        super().__init__(self._counter)
        self.given = given  # counters and arguments
        self.counters: dict[Value, int] = {}  # those that were asked for

    def _counter(self, value: Value) -> int | None:
        if value.is_result or value.block is None or value.block.index > 0:
            return self.given.get(value)
        loop = value.block.region.owner
        is_counter = value.index == 0 or loop.effect() is Effect.AFFINE_PARALLEL or loop.spec.grid
        first = self.bounds(loop, value.index)[0] if is_counter else None
        if first is not None:
            self.counters[value] = self.given.get(value, first)
        return self.given.get(value, first)

    def reaches(self, op: Op) -> bool | None:
        """Returns whether the branches around the op lead to it, or None if that is not known."""
        verdicts: list[bool | None] = []
        for inner in [op, *ancestors(op)]:
            branch, block = inner.parent, inner.block
            if branch is None or block is None:
                continue
            holds: bool | None = None
            if branch.effect() is Effect.IF:
                condition = self.field(branch, "condition")
                holds = None if condition is None else condition != 0
            elif branch.effect() is Effect.AFFINE_IF:
                applied = application(branch)
                inputs = None if applied is None else self.values(applied.operands)
                holds = None if applied is None or inputs is None else applied.map.contains(inputs)
            elif branch.effect() is not Effect.SWITCH:
                continue
            verdicts.append(None if holds is None else holds == (block.region is branch.regions[0]))
        return False if False in verdicts else None if None in verdicts else True


class _Constants(Numbers):
    """Remembers nothing, so that one of it can serve across edits."""

    def value(self, value: Value | None) -> int | None:
        return Folder().value(value)


CONSTANTS: Final[Numbers] = _Constants()
