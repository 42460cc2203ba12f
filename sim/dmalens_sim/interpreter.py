"""Runs `arith`, `scf` and `cf` over known and unknown values, and hands every other op to a machine.

A datum is an integer, a Term, or whatever the machine returned for a result.
"""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, IntAttr
from dmalens_parser.ir import Block, Op, Region, Value
from dmalens_parser.spec import Effect
from dmalens_sim.arithmetic import constant_result
from dmalens_sim.dataflow import Slice, edges
from dmalens_sim.inputs import MANY, Choices, Input, Term, apply, numbers_of

# A loop that does not settle is followed this far.
MAX_ITERATIONS: Final = 4096


class Machine:
    """What a dialect's ops act on."""

    def act(self, op: Op, interpreter: "Interpreter") -> object:
        """Do the op, and return its first result if that matters."""
        raise NotImplementedError

    def forget(self) -> None:
        """Something ran whose effects are unknown."""
        raise NotImplementedError

    def likeness(self, datum: object) -> object:
        """Equal for two results that will be treated alike from here on."""
        raise NotImplementedError

    def snapshot(self) -> object:
        raise NotImplementedError

    def is_back_at(self, snapshot: object) -> bool:
        raise NotImplementedError

    def fast_forward(self, snapshot: object, times: int) -> int:
        """Do what was done since the snapshot again, up to `times` times. Returns how often."""
        raise NotImplementedError


def _trips(bounds: list[int]) -> int | None:
    lower, upper, step = bounds
    return max(-((lower - upper) // step), 0) if step > 0 else None


def _classify_trips(bounds: list[int]) -> int | None:
    trips = _trips(bounds)
    return None if trips is None or 2 < trips < MANY else min(trips, MANY)


def _classify_condition(numbers: list[int]) -> int | None:
    return int(numbers[0] != 0)


class Interpreter:
    def __init__(self, machine: Machine, relevant: Slice, choices: Choices, budget: int) -> None:
        self.steps = 0
        self._machine = machine
        self._relevant = relevant
        self._choices = choices
        self._budget = budget
        self._data: dict[Value, object] = {}
        self._holds = False  # what the last `scf.condition` said

    def run(self, body: Op) -> None:
        for region in body.regions[:1]:
            self._run_region(region, [Input(value, free=True) for value in region.blocks[0].arguments()])

    def datum(self, value: Value | None) -> object:
        if value is None:
            return Input(None, free=False)
        found = self._data.get(value)
        if found is None:
            # Defined outside the body, or by an op that was not run.
            is_constant = value.is_result and value.owner.effect() is Effect.CONSTANT
            found = constant_result(value.owner) if is_constant else None
            found = self._data[value] = Input(value, free=False) if found is None else found
        return found

    def number(self, value: Value | None) -> int | None:
        """The value, if it is the same for every input."""
        found = self.datum(value)
        return found if isinstance(found, int) else None

    def _operands(self, values: list[Value | None]) -> list[object]:
        return [self.datum(value) if value in self._relevant.values else None for value in values]

    def _assign(self, values: list[Value], data: list[object]) -> None:
        for index, value in enumerate(values):
            self._data[value] = data[index] if index < len(data) else None

    def _lose_track(self) -> list[object]:
        self._machine.forget()
        self._choices.sampled = True
        return []

    def _run_region(self, region: Region, arguments: list[object]) -> list[object]:
        block: Block | None = region.blocks[0]
        jumps = 0
        while block is not None:
            self._assign(block.arguments(), arguments)
            end = self._run_block(block)
            if end is None:
                return []
            if end.effect() is not Effect.BRANCH:
                if end.get("condition") is not None:
                    self._holds = self._condition(end)
                return self._operands(end.operand_list("operands"))
            jumps += 1
            if self.steps > self._budget or jumps > MAX_ITERATIONS + len(region.blocks):
                break
            ways = edges(end)
            if not ways:
                break
            name, passed = ways[self._way(end, len(ways))]
            block, arguments = region.block_named(name), self._operands(passed)
        return self._lose_track()

    def _way(self, branch: Op, count: int) -> int:
        if count == 1:
            return 0
        if branch.get("condition") is not None:
            return 0 if self._condition(branch) else 1
        self._choices.guessed = self._choices.sampled = True
        return self._choices.pick(count)

    def _run_block(self, block: Block) -> Op | None:
        """Returns the terminator."""
        self.steps += 1
        for op in block.ops:
            effect = op.effect()
            if effect is Effect.YIELD or effect is Effect.RETURN or effect is Effect.BRANCH:
                return op
            if op in self._relevant.ops:
                self.steps += 1
                results = self._run_op(op, effect)
                if op.results:
                    self._assign(op.results, results)
        return None

    def _run_op(self, op: Op, effect: Effect) -> list[object]:
        if effect is Effect.CONSTANT:
            return [constant_result(op)]
        if effect is Effect.COMPUTE:
            return [self._compute(op)]
        if op.regions:
            if effect is Effect.FOR:
                return self._run_for(op)
            if effect is Effect.IF:
                taken = 0 if self._condition(op) else 1
                return self._run_region(op.regions[taken], []) if taken < len(op.regions) else []
            if effect is Effect.WHILE and len(op.regions) == 2:
                return self._run_while(op)
            if effect is Effect.SWITCH:
                return self._run_switch(op)
            if effect is Effect.INLINE:
                return self._run_region(op.regions[0], [])
        return [self._machine.act(op, self)]

    def _compute(self, op: Op) -> object:
        operands = [self.datum(value) for value in op.operands]
        if op.get("condition") is not None and len(operands) == 3 and not isinstance(operands[1], (int, Term)):
            return operands[1 if self._condition(op) else 2]
        return apply(op, operands)

    def _condition(self, op: Op) -> bool:
        condition = self.datum(op.operand("condition"))
        if isinstance(condition, int):
            return condition != 0
        numbers = self._choices.decide([condition], _classify_condition, 2)
        if numbers is not None:
            return numbers[0] != 0
        self._choices.guessed = True
        return self._choices.pick(2) == 0

    def _run_switch(self, op: Op) -> list[object]:
        written = op.get("cases")
        items = written.items if isinstance(written, ArrayAttr) else []
        cases = [item.value for item in items if isinstance(item, IntAttr)]
        # The default comes last in the custom form, and first in the generic one.
        regions = [*op.regions[1:], op.regions[0]] if op.syntax.generic else op.regions

        def classify(numbers: list[int]) -> int:
            return cases.index(numbers[0]) if numbers[0] in cases else len(cases)

        numbers = self._choices.decide([self.datum(op.operand("index")), *cases], classify, len(regions))
        if numbers is None or len(regions) != len(cases) + 1:
            return self._lose_track()
        return self._run_region(regions[classify(numbers)], [])

    def _run_while(self, op: Op) -> list[object]:
        carried = self._operands(op.operand_list("inits"))
        for _ in range(MAX_ITERATIONS):
            if self.steps > self._budget:
                break
            self._holds = False
            carried = self._run_region(op.regions[0], carried)
            if not self._holds:
                return carried
            carried = self._run_region(op.regions[1], carried)
        return self._lose_track()

    def _run_for(self, op: Op) -> list[object]:
        data = [self.datum(op.operand(field)) for field in ("lower", "upper", "step")]
        constant = all(isinstance(datum, int) for datum in data)
        bounds = numbers_of(data) if constant else self._choices.decide(data, _classify_trips, 4)
        trips = None if bounds is None else _trips(bounds)
        if bounds is None or trips is None:
            return self._lose_track()
        loop = _Loop(op, trips, self._operands(op.operand_list("inits")), self._relevant)
        machine, after_first = self._machine, None
        for executed in range(MAX_ITERATIONS):
            if loop.done >= trips:
                # Other counts than those tried end alike only if one more iteration changes nothing.
                if not constant and trips > 1 and not (loop.uniform and self._is_at(after_first, loop)):
                    self._choices.sampled = True
                return loop.carried
            if self.steps > self._budget:
                break
            induction = bounds[0] + loop.done * bounds[2]
            loop.carried = self._run_region(op.regions[0], [induction, *loop.carried])
            loop.done += 1
            if executed == 0 and not constant:
                after_first = self._mark(loop)
            if executed >= MANY and loop.uniform:
                self._skip_ahead(loop, machine)
        return self._lose_track()

    def _mark(self, loop: "_Loop") -> "_Mark":
        return _Mark(loop.done, self._likeness(loop), len(self._choices.taken), self._machine.snapshot())

    def _likeness(self, loop: "_Loop") -> list[object]:
        return [self._machine.likeness(datum) for datum in loop.carried]

    def _is_at(self, mark: "_Mark | None", loop: "_Loop") -> bool:
        return mark is not None and mark.carried == self._likeness(loop) and self._machine.is_back_at(mark.machine)

    def _skip_ahead(self, loop: "_Loop", machine: Machine) -> None:
        """Once the carried values come round, each further round does the same as the last."""
        mark = loop.mark
        if mark is None or loop.done - mark.done > MANY or mark.choices != len(self._choices.taken):
            loop.mark = self._mark(loop)
        elif mark.carried == self._likeness(loop):
            period = loop.done - mark.done
            rounds = (loop.trips - loop.done) // period - 1
            if rounds > 0:
                loop.done += period * machine.fast_forward(mark.machine, rounds)
            loop.mark = None


class _Mark:
    def __init__(self, done: int, carried: list[object], choices: int, machine: object) -> None:
        self.done = done
        self.carried = carried
        self.choices = choices
        self.machine = machine


class _Loop:
    def __init__(self, op: Op, trips: int, carried: list[object], relevant: Slice) -> None:
        arguments = op.regions[0].blocks[0].arguments()
        self.trips = trips
        self.carried = carried
        self.done = 0
        self.uniform = not arguments or arguments[0] not in relevant.values  # blind to the induction value
        self.mark: _Mark | None = None
