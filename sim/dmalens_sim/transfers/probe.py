"""A core and a compiler for runs without data, which follow only what decides addresses and control."""

from typing import Final

from dmalens_parser.applied import integers_of
from dmalens_parser.dialects.transfers.effects import has_dma_effect
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_sim.engine.program import Copy, Jump, Processor, Program, Step
from dmalens_sim.engine.regularity import SAME_VALUE
from dmalens_sim.engine.watching import watch_for
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.touches import touches_of
from dmalens_sim.transfers.cluster import Cluster, ClusterCore
from dmalens_sim.transfers.compiler import FunctionCompiler
from dmalens_sim.transfers.ledger import Token
from dmalens_sim.transfers.operands import is_token
from dmalens_sim.transfers.samples import Purposes, Samples
from dmalens_sim.transfers.skipping import ClusterSkipper

# A loop whose condition is not known goes round this often, if at all.
_GUESSED_ROUNDS: Final = 3
_MAX_STEPS: Final = 200_000
_NO_CASE: Final = -(1 << 40)
_CHOOSES: Final = (Effect.IF, Effect.AFFINE_IF, Effect.SWITCH, Effect.BRANCH, Effect.WHILE, Effect.COMPUTE)
_RUN_ONCE: Final = ("scf.forall", "scf.parallel", "memref.alloca_scope")


class Probe(ClusterCore):
    def __init__(
        self, cluster: Cluster, name: str, program: Program, samples: Samples, skipper: ClusterSkipper
    ) -> None:
        super().__init__(cluster, name, program)
        self._samples = samples
        self._skipper = skipper
        self._guesses: dict[Op, tuple[int, int]] = {}  # which way, and how often so far
        self._serial = len(self.registers)  # in a register, so that a skip counts it on
        self.registers.append(0)

    def unknown(self, value: Value) -> object:
        found = value.type()
        if found is None or found.bits <= 1 or not found.text.startswith("i"):
            return None
        serial = self.integer(self._serial, value.owner, "") + 1
        self.registers[self._serial] = serial
        return self._samples.number(value, serial)

    def integer(self, register: int, op: Op, what: str) -> int:
        """A branch on what is not known goes one way in this run, and the others in later runs."""
        if isinstance(self.registers[register], int) or op.effect() not in _CHOOSES:
            return super().integer(register, op, what)
        cases = integers_of(op.get("cases") or op.get("case_values"))
        ways = [*cases, _NO_CASE] if cases else [1, 0]
        way, times = self._guesses.get(op) or (self.owner.choices.pick(len(ways)), 0)
        self._guesses[op] = (way, times + 1)
        self.cluster.ledger.doubts += 1
        if op.effect() is Effect.BRANCH or op.effect() is Effect.WHILE:
            self.owner.decisions.note(SAME_VALUE, min(times, _GUESSED_ROUNDS))
            way = (way + int(times >= _GUESSED_ROUNDS)) % len(ways)
        self.registers[register] = ways[way]
        return ways[way]

    def jump(self, target: int) -> bool:
        jump, goes_back = self.program.steps[self.next - 1].op, target < self.next
        super().jump(target)
        if goes_back:
            self._skipper.observe(self, jump)
        return True


class _Guess(Step):
    """Settles the condition of a `select` between buffers or tokens."""

    def __init__(self, op: Op, condition: int) -> None:
        super().__init__(op)
        self.condition = condition

    def run(self, agent: Processor) -> bool:
        agent.integer(self.condition, self.op, "")
        return True


class _SkipIfIdle(Jump):
    """Over a loop or branch without DMA, if nothing in flight concerns its buffers.

    Late in the budget it always skips, so that the run still gets to its end.
    """

    def __init__(self, op: Op, buffers: list[int]) -> None:
        super().__init__(op)
        self.buffers = buffers

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Probe)
        is_late = agent.schedule.steps > agent.owner.model.max_steps // 2
        for register in self.buffers:
            view = agent.view(register)
            if not is_late and view is not None and (view.memory.reads or view.memory.writes):
                return True
        return agent.jump(self.target)


def _is_handle(value: Value | None) -> bool:
    return memref_type(value) is not None or is_token(value)


def _may_signal(op: Op) -> bool:
    """Returns whether it can change what is in flight."""
    if has_dma_effect(op) or op.effect() in (Effect.CALL, Effect.ASSERT) or op.spec.role in (Role.FREE, Role.GLOBAL):
        return True
    if op.effect() is Effect.UNKNOWN and touches_of(op) is None:
        return any(_is_handle(value) for value in op.operands)
    return op.spec.name == "snitch_dma.stat" or any(is_token(value) for value in op.operands)


class ProbeCompiler(FunctionCompiler):
    def __init__(self, function: Op, purposes: Purposes) -> None:
        super().__init__(function, Model({"kernel-cycles": 0}))
        self.max_steps = _MAX_STEPS
        self._needed = purposes.of
        self._skips: list[Jump | None] = []  # one for each op that is open

    def emit(self, step: Step) -> None:
        watch = watch_for(step)
        if watch is not None:
            super().emit(watch)
        super().emit(step)

    def before(self, op: Op) -> None:
        self._skips.append(self._skip(op) if op.regions and not self.is_event(op) else None)

    def after(self, op: Op) -> None:
        skip = self._skips.pop()
        if skip is not None:
            self.land([skip])
        if op.spec.role is Role.LOAD and op.results and op.results[0] in self._needed:
            self.unknown(op)

    def _skip(self, op: Op) -> Jump | None:
        ops = [op, *op.descendants()]
        if any(value in self._needed or _is_handle(value) for value in op.results) or any(map(_may_signal, ops)):
            return None
        used = dict.fromkeys([value for inner in ops for value in inner.operands if self.is_buffer(value)])
        return self.jump(_SkipIfIdle(op, [self.register(value) for value in used]))

    def compute(self, op: Op) -> None:
        if op.results and _is_handle(op.results[0]) and op.get("condition") is not None:
            self.emit(_Guess(op, self.register(op.operand("condition"))))
        if op.results and (op.results[0] in self._needed or _is_handle(op.results[0])):
            super().compute(op)

    def constant_op(self, op: Op) -> None:
        """Tensors are values, so no transfer can race on one."""

    def tensor(self, op: Op) -> bool:
        return False

    def start_tensor_copy(self, op: Op) -> None:
        self.emit(Copy(op, self.registers(op.results[1:2]), [self.constant(Token([], 0))], []))

    def opaque(self, op: Op) -> None:
        if op.syntax.name not in _RUN_ONCE or not op.regions:
            super().opaque(op)
            return
        counters = [value for value in op.regions[0].blocks[0].arguments() if memref_type(value) is None]
        self.emit(Copy(op, self.registers(counters), [self.constant(0) for _ in counters], []))
        self.region(op.regions[0], [])
        self.unknown(op)
