"""Runs `arith`, `scf` and `cf` over known and unknown values, and hands every other op to a machine.

A datum is an integer, a Term, or whatever the machine returned for a result.
"""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, IntAttr
from dmalens_parser.ir import Block, Op, Region, Value
from dmalens_parser.spec import AnyEffect, Effect
from dmalens_sim.aie.queues.loops import Loop, follow_counter, plain
from dmalens_sim.engine.inputs import MANY, Choices, Input, Term, apply
from dmalens_sim.model.arithmetic import bits_of, constant_result
from dmalens_sim.model.dataflow import Slice, edges

# A loop that does not settle is followed this far.
MAX_ITERATIONS: Final = 4096


class AssertedError(Exception):
    """The program itself rules out the inputs of this run."""


class Machine:
    """What a dialect's ops act on."""

    def act(self, op: Op, interpreter: "Interpreter") -> object:
        """Do the op, and return its first result if that matters."""
        raise NotImplementedError

    def forget(self) -> None:
        """Something ran whose effects are unknown."""
        raise NotImplementedError

    def state_key(self, datum: object) -> object:
        """Equal for two results that will be treated alike from here on."""
        raise NotImplementedError

    def snapshot(self) -> object:
        raise NotImplementedError

    def is_back_at(self, snapshot: object) -> bool:
        raise NotImplementedError

    def fast_forward(self, snapshot: object, times: int) -> int:
        """Do what was done since the snapshot again, up to `times` times. Returns how often."""
        raise NotImplementedError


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
        return plain(self._tracked(value))

    def _tracked(self, value: Value | None) -> object:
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

    def _run_op(self, op: Op, effect: AnyEffect) -> list[object]:
        if effect is Effect.CONSTANT:
            return [constant_result(op)]
        if effect is Effect.COMPUTE:
            return [self._compute(op)]
        if effect is Effect.ASSERT:
            if not self._condition(op):
                raise AssertedError
            return []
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
        followed = follow_counter(op, [self._tracked(value) for value in op.operands])
        if followed is not None:
            return followed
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

    def _bounds(self, op: Op, data: list[object]) -> list[int] | None:
        """The lower bound, the step and the number of iterations."""
        unsigned = op.get("unsignedCmp") is not None
        mask = (1 << bits_of(op.operand("upper"))) - 1 if unsigned else -1

        def count(numbers: list[int]) -> int | None:
            lower, upper, step = [number & mask for number in numbers]
            return max(-((lower - upper) // step), 0) if step > 0 else None

        def classify(numbers: list[int]) -> int | None:
            trips = count(numbers)
            return None if trips is None or 2 < trips < MANY else min(trips, MANY)

        numbers = self._choices.decide(data, classify, 4)
        trips = None if numbers is None else count(numbers)
        return None if numbers is None or trips is None else [numbers[0] & mask, numbers[2] & mask, trips]

    def _run_for(self, op: Op) -> list[object]:
        data = [self.datum(op.operand(field)) for field in ("lower", "upper", "step")]
        bounds = self._bounds(op, data)
        if bounds is None:
            return self._lose_track()
        loop, body = Loop(bounds[0], bounds[1], bounds[2]), op.regions[0]
        carried = self._operands(op.operand_list("inits"))
        stands_for_others = loop.trips > 1 and any(isinstance(datum, Term) for datum in data)
        first: _Mark | None = None
        mark: _Mark | None = None
        for executed in range(MAX_ITERATIONS):
            if loop.done >= loop.trips:
                # Counts that were not tried end alike only if one more iteration changes nothing.
                if stands_for_others and (self._steers(body) or not self._is_at(first, carried)):
                    self._choices.sampled = True
                return carried
            if self.steps > self._budget:
                break
            carried = self._run_region(body, [loop.counter(), *carried])
            loop.done += 1
            if executed == 0 and stands_for_others:
                first = self._mark(loop, carried)
            if executed >= MANY and not loop.irregular:
                mark = self._skip_ahead(loop, carried, mark)
        return self._lose_track()

    def _steers(self, body: Region) -> bool:
        return any(induction in self._relevant.values for induction in body.blocks[0].arguments()[:1])

    def _mark(self, loop: Loop, carried: list[object]) -> "_Mark":
        return _Mark(loop.done, self._likeness(carried), len(self._choices.taken), self._machine.snapshot())

    def _likeness(self, carried: list[object]) -> list[object]:
        return [self._machine.state_key(datum) for datum in carried]

    def _is_at(self, mark: "_Mark | None", carried: list[object]) -> bool:
        return mark is not None and mark.carried == self._likeness(carried) and self._machine.is_back_at(mark.machine)

    def _skip_ahead(self, loop: Loop, carried: list[object], mark: "_Mark | None") -> "_Mark | None":
        """Once the carried values come round, each further round does the same as the last."""
        if mark is None or loop.done - mark.done > MANY * loop.period or mark.choices != len(self._choices.taken):
            return self._mark(loop, carried)
        rounds = loop.rounds_ahead(mark.done)
        if not rounds or mark.carried != self._likeness(carried):
            return mark
        loop.done += (loop.done - mark.done) * self._machine.fast_forward(mark.machine, rounds)
        return None


class _Mark:
    def __init__(self, done: int, carried: list[object], choices: int, machine: object) -> None:
        self.done = done
        self.carried = carried
        self.choices = choices
        self.machine = machine
