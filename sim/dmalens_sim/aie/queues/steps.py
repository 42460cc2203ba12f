"""Compiles a runtime sequence for the follower. Control flow is the engine's; these steps settle what is unknown."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie, has_aie_effect
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.unknown_ops import has_unknown_effect
from dmalens_sim.aie.queues.follower import Follower, Nest
from dmalens_sim.engine.affine import Apply
from dmalens_sim.engine.compiler import Compiler
from dmalens_sim.engine.inputs import MANY, Term, term_for
from dmalens_sim.engine.program import Compute, GiveUp, LeaveLoop, Processor, Step
from dmalens_sim.engine.watching import watch_for
from dmalens_sim.model.arithmetic import trip_count

_NONE: Final = -1  # in place of a register


class AssertedError(Exception):
    """The program itself rules out the inputs of this run."""


class _FollowerStep(Step):
    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Follower)
        self.act(agent)
        return True

    def act(self, follower: Follower) -> None:
        raise NotImplementedError


class _Track(_FollowerStep):
    """Hands an op to the tracker."""

    def __init__(self, op: Op, task: int, result: int) -> None:
        super().__init__(op)
        self.task = task
        self.result = result

    def act(self, follower: Follower) -> None:
        registers = follower.registers
        task = follower.tracker.act(self.op, None if self.task == _NONE else registers[self.task], follower.numbers)
        if task is not None and self.result != _NONE:
            registers[self.result] = task
        elif self.result != _NONE:
            follower.make_unknown(self.op.results)


class _Forget(_FollowerStep):
    def act(self, follower: Follower) -> None:
        follower.make_unknown(self.op.results)


class _LoseTrack(_FollowerStep):
    def act(self, follower: Follower) -> None:
        follower.lose_track(self.op)


class _Symbolic(_FollowerStep):
    """Runs a step that computes, or makes a term of it."""

    def __init__(self, step: Compute | Apply, result: int) -> None:
        super().__init__(step.op)
        self.step = step
        self.result = result

    def act(self, follower: Follower) -> None:
        step, registers = self.step, follower.registers
        operands = [follower.term(register) for register in step.operands]
        if all(isinstance(operand, int) for operand in operands):
            step.run(follower)
        elif self.op.get("condition") is not None and len(operands) == 3 and not isinstance(operands[1], (int, Term)):
            follower.note_operands(operands)
            registers[self.result] = operands[1 if follower.choose(step.operands[0], [None]) else 2]
        else:
            follower.note_operands(operands)
            registers[self.result] = term_for(step, operands)


class _Choose(_FollowerStep):
    def __init__(self, op: Op, selector: int, result: int, cases: list[int | None]) -> None:
        super().__init__(op)
        self.selector = selector
        self.result = result
        self.cases = cases

    def act(self, follower: Follower) -> None:
        chosen = follower.registers[self.result] = follower.choose(self.selector, self.cases)
        if self.op.effect() is Effect.ASSERT and not chosen:
            raise AssertedError


class _ChooseLength(_FollowerStep):
    """Gives a loop's head its numbers. An unknown length is tried as 0, 1, 2 and many iterations."""

    def __init__(self, head: LeaveLoop, bounds: list[int], carried: list[int]) -> None:
        super().__init__(head.op)
        self.head = head
        self.bounds = bounds
        self.carried = carried

    def act(self, follower: Follower) -> None:
        head, data = self.head, [follower.term(register) for register in self.bounds]
        numbers = follower.inputs.decide(data, self._classify, 4)
        trips = None if numbers is None else self._trips(numbers)
        if numbers is None or trips is None:
            follower.lose_track(self.op)
            return
        for index, register in enumerate([head.register, head.bound, head.step]):
            follower.registers[register] = numbers[index] & head.mask
        if any(isinstance(datum, Term) for datum in data):
            follower.note_operands(data)
            if trips > 1:
                follower.chosen[self.op] = (self.carried, None)

    def _trips(self, numbers: list[int]) -> int | None:
        mask = self.head.mask
        return trip_count(numbers[0] & mask, numbers[1] & mask, numbers[2] & mask)

    def _classify(self, numbers: list[int]) -> int | None:
        trips = self._trips(numbers)
        return None if trips is None or 2 < trips < MANY else min(trips, MANY)


class _AfterLoop(_FollowerStep):
    def __init__(self, op: Op, steers: bool) -> None:
        super().__init__(op)
        self.steers = steers

    def act(self, follower: Follower) -> None:
        follower.leave_chosen_loop(self.op, self.steers)


def _names_task(op: Op) -> bool:
    effect = op.effect()
    return effect is Aie.START or effect is Aie.AWAIT or effect is Aie.FREE


class QueueCompiler(Compiler):
    def __init__(self, sequence: Op) -> None:
        super().__init__(sequence, everything=False)
        self.nests: dict[Op, Nest] = {}

    def uses_memory(self) -> bool:
        return False

    def callee(self, op: Op) -> Op | None:
        """A callee is not followed, as an edit to it does not make the sequence out of date."""
        return None

    def is_event(self, op: Op) -> bool:
        if has_aie_effect(op):
            return op.spec.effect is not Aie.DESCRIPTOR
        return op.effect() is Effect.ASSERT or has_unknown_effect(op)

    def steering_operands(self, op: Op) -> list[Value | None]:
        effect = op.effect()
        if effect is Aie.WAIT or effect is Aie.WRITE_REGISTER or effect is Aie.POLL or effect is Effect.ASSERT:
            return op.operands
        return op.operands[:1] if _names_task(op) else []

    def event(self, op: Op) -> None:
        if op.effect() is Effect.ASSERT:
            self.selector(op, self.register(op.operand("condition")), [None])
            return
        results = [self.register(value) for value in op.results]
        operands = [self.register(value) for value in self.steering_operands(op)]
        task = operands[0] if operands and _names_task(op) else _NONE
        self.program.steps.append(_Track(op, task, results[0] if results else _NONE))

    def before(self, op: Op) -> None:
        if op.regions and not op.spec.describes:
            self.nests[op] = Nest(len(self.program.registers))

    def after(self, op: Op) -> None:
        if op in self.nests:
            self.nests[op].last_register, self.nests[op].end = len(self.program.registers), len(self.program.steps)

    def memref(self, op: Op) -> bool:
        return False

    def summarize(self, op: Op) -> None:
        if self.relevance.runs(op):
            self.emit(_Forget(op))

    def emit(self, step: Step) -> None:
        watch = watch_for(step)
        if watch is not None:
            super().emit(watch)
        if isinstance(step, (Compute, Apply)):
            step = _Symbolic(step, step.result if isinstance(step, Compute) else step.results[0])
        super().emit(_LoseTrack(step.op) if isinstance(step, GiveUp) else step)

    def selector(self, op: Op, register: int, cases: list[int | None]) -> int:
        chosen = self.constant(None)
        self.emit(_Choose(op, register, chosen, cases))
        return chosen

    def begin_loop(self, head: LeaveLoop) -> None:
        carried = [self.register(value) for value in head.op.regions[0].blocks[0].arguments()[1:]]
        self.emit(_ChooseLength(head, [head.register, head.bound, head.step], carried))
        head.bound, head.step = self.constant(None), self.constant(None)
        super().begin_loop(head)

    def end_loop(self, head: LeaveLoop) -> None:
        super().end_loop(head)
        self.emit(_AfterLoop(head.op, self.relevance.keeps(head.op.regions[0].blocks[0].arguments()[0])))
