"""The processor that runs a sequence against the tracker, with its arguments unknown.

A register holds an integer, a task, or a term that stands for a value of the run. Where control depends on a term,
the run chooses numbers for its inputs. Where it cannot go on, the tracker forgets, and the run leaves that op.
"""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_sim.aie.queues.tracker import ConfiguredTask, Tracker, TrackerSnapshot
from dmalens_sim.engine.inputs import MANY, Input, Inputs, Term
from dmalens_sim.engine.program import Processor, Program
from dmalens_sim.engine.regularity import FOR_EVER, SAME_VALUE
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.skipping import Skipper
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.folding import CONSTANTS, Numbers

# A loop that does not settle is followed this far.
MAX_ITERATIONS: Final = 4096

_NO_COSTS: Final = Model()


class Nest:
    """Says where an op with regions lies in the program."""

    def __init__(self, first_register: int) -> None:
        self.first_register = self.last_register = first_register
        self.end = 0  # the step that follows it


class Follower(Processor):
    def __init__(self, program: Program, nests: dict[Op, Nest], tracker: Tracker, inputs: Inputs, budget: int) -> None:
        run = Run(_NO_COSTS, inputs, ordered=False, moves_data=False)
        super().__init__(run, "the sequence", program)
        self.nests = nests
        self.tracker = tracker
        self.inputs = inputs
        self.numbers: Numbers = _Known(self)
        # By loop whose length was chosen: what it carries, and the state after its first iteration.
        self.chosen: dict[Op, tuple[list[int], _Moment | None]] = {}
        self._budget = budget
        self._iterations: dict[int, tuple[int, int]] = {}  # by backward jump: its target, and how often it was taken
        self._skipper: Skipper[_Moment] = _QueueSkipper(self)
        if program.op.regions:
            self.make_unknown(program.op.regions[0].blocks[0].arguments(), free=True)
        for register, value in program.outer:
            number = CONSTANTS.value(value)
            self.registers[register] = Input(value, free=False) if number is None else number

    def close(self) -> None:
        """Breaks its cycles of references, so that an edit of a long sequence leaves little to the collector."""
        self.schedule.agents.clear()
        self.schedule.ready.clear()
        self.numbers, self._skipper = CONSTANTS, Skipper()

    def make_unknown(self, values: list[Value], free: bool = False) -> None:
        for value in values:
            if value in self.program.places:
                self.registers[self.program.places[value]] = Input(value, free)

    def term(self, register: int) -> object:
        """Returns what the register holds, after giving it an input if it is empty."""
        if self.registers[register] is None:
            self.registers[register] = Input(None, free=False)
        return self.registers[register]

    def choose(self, register: int, cases: list[int | None]) -> int:
        """Returns a number for a branch's selector. The one case None stands for anything but 0."""
        selector, listed = self.term(register), [case for case in cases if case is not None]
        if isinstance(selector, int):
            return selector

        def classify(numbers: list[int]) -> int:
            if not listed:
                return int(numbers[0] != 0)
            return listed.index(numbers[0]) if numbers[0] in listed else len(listed)

        numbers = self.inputs.decide([selector, *listed], classify, len(cases) + 1)
        if numbers is not None:
            return numbers[0]
        self.inputs.guessed = True
        ways = [*listed, max(listed) + 1] if listed else [1, 0]
        return ways[self.inputs.pick(len(ways))]

    def lose_track(self, op: Op) -> None:
        """Goes on after the op, or after the one around it if it has no regions."""
        self.tracker.forget()
        self.inputs.sampled = True
        left = op if op.regions or op.parent is None else op.parent
        self.chosen.pop(left, None)
        self.make_unknown(left.results)
        self.next = self.nests[left].end if left in self.nests else len(self.program.steps)

    def jump(self, target: int) -> bool:
        at, self.next = self.next, target
        if target >= at:
            return True
        loop, count = self.program.steps[at - 1].op, self._iterations.get(at, (0, 0))[1] + 1
        for inner in [jump for jump, (top, _) in self._iterations.items() if top >= target and jump < at]:
            del self._iterations[inner]
        self._iterations[at] = (target, count)
        if count == 1 and loop in self.chosen:
            self.chosen[loop] = (self.chosen[loop][0], self.situation(self.chosen[loop][0]))
        if count > MAX_ITERATIONS or self.schedule.steps > self._budget:
            self.lose_track(loop)
        elif count < MANY - 1:
            self._skipper.leave_inner_loops(self)
        else:
            self._skipper.observe(self, loop)
        return True

    def leave_chosen_loop(self, loop: Op, steers: bool) -> None:
        """Lengths that were not tried end alike only if one more iteration changes nothing."""
        if loop not in self.chosen:
            return
        carried, first = self.chosen.pop(loop)
        now = self.situation(carried)
        is_alike = first is not None and (first.key, first.numbers) == (now.key, now.numbers)
        if steers or first is None or not is_alike or not self.tracker.is_back_at(first.queues):
            self.inputs.sampled = True

    def situation(self, registers: list[int]) -> "_Moment":
        now = _Moment(self.tracker.snapshot(), len(self.inputs.taken))
        for register in registers:
            datum = self.registers[register]
            if isinstance(datum, int):
                now.numbers[register] = datum
            elif isinstance(datum, ConfiguredTask):
                now.key.append((register, datum.op, datum.last_push is None, datum.freed_by))
            else:
                now.key.append((register, datum.key() if isinstance(datum, Term) else datum))
        return now

    def note_operands(self, data: list[object]) -> None:
        """What a term is made of must stay the same over a skip, as no step watches how the term is decided."""
        for datum in data:
            if isinstance(datum, int):
                self.owner.decisions.note(SAME_VALUE, datum)


class _Known(Numbers):
    """Gives the values that are the same for every input."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower

    def value(self, value: Value | None) -> int | None:
        found = None if value is None else self._follower.datum(value)
        return found if isinstance(found, int) else None


class _Moment:
    """The state of a run. The `key` must repeat, and the `numbers`, by register, may drift."""

    def __init__(self, queues: TrackerSnapshot, choices: int) -> None:
        self.queues = queues
        self.choices = choices
        self.key: list[object] = []
        self.numbers: dict[int, int] = {}


class _QueueSkipper(Skipper[_Moment]):
    def __init__(self, follower: Follower) -> None:
        super().__init__()
        self._follower = follower

    def state(self, agent: Processor, loop: Op) -> _Moment:
        nest = self._follower.nests.get(loop if loop.regions else loop.parent or loop)
        first, last = (0, len(agent.registers)) if nest is None else (nest.first_register, nest.last_register)
        agent.schedule.steps += (last - first) // 16
        return self._follower.situation(list(range(first, last)))

    def skip(self, first: _Moment, second: _Moment, now: _Moment, periods: int, loop: Op) -> int:
        follower = self._follower
        if not (first.key == second.key == now.key and second.choices == now.choices):
            return 0
        if any(number + first.numbers[at] != 2 * second.numbers[at] for at, number in now.numbers.items()):
            return 0
        if periods == FOR_EVER:
            follower.lose_track(loop)
            return periods
        # The last period is run, so that a finding can name the pushes that come before it.
        periods = follower.tracker.fast_forward(second.queues, periods - 1)
        for register, number in now.numbers.items():
            follower.registers[register] = number + (number - second.numbers[register]) * periods
        return periods
