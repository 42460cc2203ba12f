"""An agent that runs a list of steps over registers, and the steps of `arith`, `scf` and `cf`."""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.types import ShapedType
from dmalens_sim.engine.agents import QUANTUM, Agent, Gauge, Stamp, UndecidedError
from dmalens_sim.engine.contents import new_view
from dmalens_sim.engine.memory import Memory, View
from dmalens_sim.engine.races import TimedAccess
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.scalars import evaluate, from_bytes, is_float, to_bytes
from dmalens_sim.model.arithmetic import Operation, bits_of
from dmalens_sim.model.patterns import Pattern

# A loop this long is how a program says "for ever".
_ENDLESS_BOUND: Final = 2**31 - 1
_ONE_BYTE: Final = Pattern(0, [])


class Step:
    def __init__(self, op: Op) -> None:
        self.op = op

    def run(self, agent: "Processor") -> bool:
        """`agent.next` is already past this step. False if it is blocked, and must be tried again."""
        raise NotImplementedError

    def signal(self, agent: "Processor") -> object:
        """Returns what other agents can notice of it, equal for two steps that act alike. None if that is nothing."""
        return None

    def registers_set(self, program: "Program") -> list[int]:
        """Returns the registers that it may set."""
        return [program.places[value] for value in self.op.results if value in program.places]


class Program:
    def __init__(self, op: Op) -> None:
        self.op = op
        self.steps: list[Step] = []
        self.registers: list[object] = []  # as they begin; None is unknown
        self.places: dict[Value, int] = {}  # the register of each value
        self.arguments: list[int] = []
        self.results: list[int] = []
        self.outer: list[tuple[int, Value]] = []  # registers for the front end to fill
        self.steering: list[int] = []  # registers that decide what it does, counters apart
        self.counters: list[tuple[int, int]] = []  # each register, and the modulus that it is looked at under


class LoopCounter(Gauge):
    """A register that is only counted up and compared."""

    def __init__(self, agent: "Processor", register: int, modulus: int) -> None:
        super().__init__()
        self.turns: set[int] = set()  # the values that it has been compared with
        self._agent = agent
        self._register = register
        self._modulus = modulus

    def read(self) -> int:
        value = self._agent.registers[self._register]
        return value if isinstance(value, int) else 0

    def rounds_left(self, before: int, now: int) -> int | None:
        if now < before or before < 0 or (now - before) % self._modulus:
            return 0
        turn = min([turn for turn in self.turns if turn >= before], default=None)
        if turn is None or (turn >= _ENDLESS_BOUND - 8 and not self._agent.runs_last):
            return None
        return (turn - now) // (now - before) - 1

    def advance(self, change: int) -> None:
        self._agent.registers[self._register] = self.read() + change


class Processor(Agent):
    def __init__(self, run: Run, name: str, program: Program) -> None:
        super().__init__(run.schedule, name, program.op)
        self.owner = run
        self.track = "core"
        self.program = program
        self.registers = list(program.registers)
        self.counters = [LoopCounter(self, register, modulus) for register, modulus in program.counters]
        self.next = 0
        self.quantum_left = 0  # backward jumps left in this turn
        self.watched: list[Memory] = []  # buffers that it has loaded from
        self.blank_load: tuple[Op, Memory, int] | None = None  # the first of a byte that nothing had written
        self.calls: dict[str, Gauge] = {}  # of each kernel, in a timed run
        self.has_lost_write = False  # It may have written a buffer, and which is not known.
        self.wake()

    def run(self) -> None:
        steps = self.program.steps
        self.quantum_left = QUANTUM
        while self.next < len(steps):
            at = self.next
            self.next = at + 1
            self.schedule.steps += 1
            if not steps[at].run(self):
                self.next = at
                return
            if self.quantum_left <= 0:
                self.wake()
                return
        self.done = True

    def current(self) -> Step:
        return self.program.steps[self.next]

    def place(self) -> Op:
        at = self.next if self.waiting is not None or self.stuck is not None else self.next - 1
        return self.program.steps[at].op if 0 <= at < len(self.program.steps) else self.op

    def position(self) -> int:
        return self.next

    def jump(self, target: int) -> bool:
        if target < self.next:
            self.quantum_left -= 1
        self.next = target
        return True

    def datum(self, value: Value) -> object:
        register = self.program.places.get(value)
        return None if register is None else self.registers[register]

    def arguments_now(self) -> dict[Value, int]:
        """Returns what the counters, and the other arguments of blocks, hold."""
        held = [(value, self.registers[at]) for value, at in self.program.places.items() if not value.is_result]
        return {value: number for value, number in held if isinstance(number, int)}

    def integer(self, register: int, op: Op, what: str) -> int:
        value = self.registers[register]
        if not isinstance(value, int):
            raise UndecidedError(op, f"{what} depends on a value that is only known at run time")
        return value

    def branches_blindly(self) -> bool:
        """Returns whether it has gone on from the branch just before `next`, without knowing its condition."""
        return False

    def integers(self, registers: list[int]) -> list[int] | None:
        found: list[int] = []
        for register in registers:
            value = self.registers[register]
            if not isinstance(value, int):
                return None
            found.append(value)
        return found

    def view(self, register: int) -> View | None:
        found = self.registers[register]
        return found if isinstance(found, View) else None

    def allocate(self, value: Value, found: ShapedType, shape: list[int], before: View | None) -> View | None:
        """Returns a buffer of its own. The one from `before` serves again, so that the state of a loop repeats."""
        view = before or new_view("a local buffer", found)
        if view is not None:
            view.memory.checked = False
        return view

    def access_element(
        self, op: Op, buffer: Value | None, view: View, indices: list[int] | None, writes: bool, width: int
    ) -> None:
        if self.schedule.ordered and view.memory.checked:
            # With real data, one record for each element would crowd out those of the transfers.
            address = None if self.owner.moves_data else view.address(indices)
            TimedAccess(self, op, view.memory, writes, None if address is None else _ONE_BYTE, address or 0).happen()

    def load(self, view: View, address: int) -> object:
        view.memory.loaded.add(address)
        if view.memory not in self.watched:
            self.watched.append(view.memory)
        return from_bytes(view.memory.read(address, view.unit), view.element)

    def store(self, view: View | None, address: int | None, datum: object, width: int) -> None:
        if view is None:
            self.has_lost_write = True
        elif address is None:
            view.memory.clobber()
        else:
            view.memory.write(address, to_bytes(datum if width == 1 else None, view.element) * width)

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        key.append(self.next)
        for register in self.steering():
            key.append(self.state_key(self.registers[register]))
        for memory in self.watched:
            key.append(memory.state_key())
        gauges.append(self.busy)
        for counter in self.counters:
            gauges.append(counter)

    def keep_times(self, key: list[object], gauges: list[Gauge], stamps: list[Stamp]) -> None:
        key.append(len(self.calls))
        gauges.extend(self.calls.values())

    def steering(self) -> list[int]:
        """Returns the registers that may tell apart two states at the same step."""
        return self.program.steering

    def state_key(self, datum: object) -> object:
        return (datum.memory, datum.offset) if isinstance(datum, View) else datum


class Compute(Step):
    def __init__(self, op: Op, result: int, operands: list[int]) -> None:
        super().__init__(op)
        self.result = result
        self.operands = operands
        self.compared: int | None = None  # the counter among the operands of a comparison
        found = op.results[0].type() if op.results else None
        is_plain = op.spec.name.startswith("arith.") and len(operands) == 2 and (found is None or not is_float(found))
        self._binary = Operation(op) if is_plain else None

    def run(self, agent: Processor) -> bool:
        registers = agent.registers
        if self.compared is not None:
            own = agent.program.counters[self.compared][0]
            other = registers[self.operands[1 if self.operands[0] == own else 0]]
            if isinstance(other, int):
                agent.counters[self.compared].turns.add(other)
        if self._binary is not None:
            first, second = registers[self.operands[0]], registers[self.operands[1]]
            if isinstance(first, int) and isinstance(second, int):
                registers[self.result] = self._binary.of_two(first, second)
                return True
        registers[self.result] = evaluate(self.op, [registers[register] for register in self.operands])
        return True


class Copy(Step):
    """Copies all at once, as block arguments are passed. A counter that is copied into begins anew."""

    def __init__(self, op: Op, targets: list[int], sources: list[int], counters: list[int]) -> None:
        super().__init__(op)
        self.targets = targets
        self.sources = sources
        self.counters = counters

    def run(self, agent: Processor) -> bool:
        registers = agent.registers
        values = [registers[source] for source in self.sources]
        for index, target in enumerate(self.targets):
            registers[target] = values[index]
        for counter in self.counters:
            agent.counters[counter].epoch += 1
        return True

    def registers_set(self, program: Program) -> list[int]:
        return self.targets


class Count(Step):
    def __init__(self, op: Op, register: int, step: int) -> None:
        super().__init__(op)
        self.register = register
        self.step = step

    def registers_set(self, program: Program) -> list[int]:
        return [self.register]

    def run(self, agent: Processor) -> bool:
        value, step = agent.registers[self.register], agent.registers[self.step]
        agent.registers[self.register] = value + step if isinstance(value, int) and isinstance(step, int) else None
        return True


class Jump(Step):
    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.target = 0

    def run(self, agent: Processor) -> bool:
        return agent.jump(self.target)


class JumpUnless(Jump):
    """Jumps unless the register holds `value`, or with None, anything but 0."""

    def __init__(self, op: Op, register: int, value: int | None = None) -> None:
        super().__init__(op)
        self.register = register
        self.value = value

    def run(self, agent: Processor) -> bool:
        if agent.registers[self.register] is None and agent.branches_blindly():
            return True
        found = agent.integer(self.register, self.op, "this branch")
        return (found != 0 if self.value is None else found == self.value) or agent.jump(self.target)


class LeaveLoop(Jump):
    """The head of a counted loop, which jumps past the loop once `register` has reached `bound`."""

    def __init__(self, op: Op, register: int, bound: int, step: int) -> None:
        super().__init__(op)
        self.register = register
        self.bound = bound
        self.step = step
        self.mask = (1 << bits_of(op.operand("upper"))) - 1 if op.get("unsignedCmp") else -1
        self.counter: int | None = None
        self.top = 0  # the step that each iteration begins at

    def run(self, agent: Processor) -> bool:
        value = agent.integer(self.register, self.op, "the length of this loop")
        bound = agent.integer(self.bound, self.op, "the length of this loop") & self.mask
        if self.counter is not None:
            agent.counters[self.counter].turns.add(bound)
        return (value & self.mask if value < 0 else value) < bound or agent.jump(self.target)


class Work(Step):
    """Time passes: so many cycles, and so many calls of each kernel."""

    def __init__(self, op: Op, name: str, cycles: int, calls: dict[str, int]) -> None:
        super().__init__(op)
        self.name = name
        self.cycles = cycles
        self.calls = calls

    def run(self, agent: Processor) -> bool:
        began, cycles = agent.time, self.cycles
        for kernel, count in self.calls.items():
            cycles += count * agent.owner.model.cycles_of(kernel)
            if agent.schedule.is_timed:
                (agent.calls.get(kernel) or agent.calls.setdefault(kernel, Gauge())).value += count
        agent.spend(cycles)
        agent.owner.record(agent, self.name, began)
        return True


class GiveUp(Step):
    def __init__(self, op: Op, reason: str) -> None:
        super().__init__(op)
        self.reason = reason

    def signal(self, agent: Processor) -> object:
        return self

    def run(self, agent: Processor) -> bool:
        raise UndecidedError(self.op, self.reason)
