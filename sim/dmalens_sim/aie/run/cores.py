"""A core's program: its locks, fifos and cascade."""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.design import Tile, declared
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.run.pools import Pool
from dmalens_sim.engine.agents import Gauge, Semaphore, UndecidedError
from dmalens_sim.engine.branches import take_either
from dmalens_sim.engine.compiler import Compiler
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.program import GiveUp, Processor, Program, Step
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import Port
from dmalens_sim.model.dataflow import first_values
from dmalens_sim.model.folding import CONSTANTS

_EVENTS: Final = (
    "aie.use_lock",
    "aie.objectfifo.acquire",
    "aie.objectfifo.release",
    "aie.put_cascade",
    "aie.get_cascade",
    "aiex.wait_scratchpad_parameters",
)
_OWN: Final = ("aie.objectfifo.subview.access", "aie.get_buffer", "memref.get_global", "aiex.read_scratchpad_parameter")
_HARMLESS: Final = ("aie.event", "aie.debug", "aie.end")
# The ops of these dialects take no lock, declared or not.
_COMPUTING: Final = """
affine aievec aievec_aie1 arith bufferization builtin cf complex emitc func index linalg llvm math memref ptr scf std
tensor ub vector xllvm
"""
_OF_COMPUTING: Final = frozenset(_COMPUTING.split())


class Holder:
    """The objects that a core holds at one end of a fifo."""

    def __init__(self, pool: Pool, produces: bool) -> None:
        self.pool = pool
        self.takes = (pool.free if produces else pool.full)[0]
        self.gives = (pool.full if produces else pool.free)[0]
        self.oldest = pool.first_free if produces else 0
        self.held = 0
        self.acquired = Gauge()


class Core(Processor):
    def __init__(self, run: Run, tile: Tile, program: Program) -> None:
        super().__init__(run, f"the core on {tile.name}", program)
        self.site = tile.name
        self.holders: list[Holder] = []
        self.cascade_in: Port | None = None
        self.cascade_out: Port | None = None
        self.asked_for_cascade = False
        self._second_arms: set[int] = set()
        self.parameters = Semaphore(1)  # Each dispatch sets it to 1.

    def branches_blindly(self) -> bool:
        """Each such branch goes its two ways in turn, so that the accesses of both are seen."""
        at = self.next - 1
        takes_second = at in self._second_arms
        self._second_arms ^= {at}
        return take_either(self, at, takes_second)

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        super().describe(key, gauges)
        key += [self.asked_for_cascade, self.parameters.value, *sorted(self._second_arms)]
        for holder in self.holders:
            key.append(holder.held)
            gauges.append(holder.acquired)


class UseLock(Step):
    def __init__(self, op: Op, lock: int, value: int) -> None:
        super().__init__(op)
        self.lock = lock
        self.value = value
        self.releases = op.string("action") == "Release"
        self.exact = op.string("action") == "Acquire"

    def signal(self, agent: Processor) -> object:
        is_fixed = self.op.get("value") is None or CONSTANTS.field(self.op, "value") is not None
        is_named = self.op.operand("lock") is None or declared(self.op, "lock") is not None
        action = (agent.registers[self.lock], agent.registers[self.value], self.releases, self.exact)
        return action if is_fixed and is_named else self

    def run(self, agent: Processor) -> bool:
        lock, value = agent.registers[self.lock], agent.integer(self.value, self.op, "this lock use")
        if not isinstance(lock, Lock):
            raise UndecidedError(self.op, "which lock this is is not known")
        return lock.try_release(agent, value, self.op) if self.releases else lock.try_acquire(agent, value, self.exact)


class Acquire(Step):
    def __init__(self, op: Op, holder: int, count: int, results: list[int], as_subview: bool) -> None:
        super().__init__(op)
        self.holder = holder
        self.count = count
        self.results = results
        self.as_subview = as_subview

    def signal(self, agent: Processor) -> object:
        return (self.holder, self.count)

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Core)
        holder = agent.holders[self.holder]
        missing = self.count - holder.held
        if missing > 0:
            if not holder.takes.try_acquire(agent, missing, False):
                return False
            holder.held = self.count
            holder.acquired.value += missing
        objects = holder.pool.objects
        views = [objects[(holder.oldest + index) % len(objects)] for index in range(self.count)]
        for index, result in enumerate(self.results[: 1 if self.as_subview else self.count]):
            agent.registers[result] = tuple(views) if self.as_subview else views[index]
        return True


class Release(Step):
    def __init__(self, op: Op, holder: int, count: int) -> None:
        super().__init__(op)
        self.holder = holder
        self.count = count

    def signal(self, agent: Processor) -> object:
        return (self.holder, -self.count)

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Core)
        holder = agent.holders[self.holder]
        if self.count > holder.held:
            raise UndecidedError(self.op, f"this releases {self.count} objects, but the core holds {holder.held}")
        holder.held -= self.count
        holder.oldest = (holder.oldest + self.count) % len(holder.pool.objects)
        return holder.gives.try_release(agent, self.count, self.op)


class PickObject(Step):
    def __init__(self, op: Op, result: int, subview: int) -> None:
        super().__init__(op)
        self.result = result
        self.subview = subview
        self.index = op.integer("index") or 0

    def run(self, agent: Processor) -> bool:
        views = agent.registers[self.subview]
        agent.registers[self.result] = (
            views[self.index] if isinstance(views, tuple) and 0 <= self.index < len(views) else None
        )
        return True


class Cascade(Step):
    """Passes one value at a time. `register` is what a put sends, or what a get sets."""

    def __init__(self, op: Op, register: int, puts: bool) -> None:
        super().__init__(op)
        self.register = register
        self.puts = puts

    def signal(self, agent: Processor) -> object:
        return self.puts

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Core)
        port = agent.cascade_out if self.puts else agent.cascade_in
        if port is None:
            return True
        if self.puts:
            if not port.room.try_take(agent, 1):
                return False
            value = agent.registers[self.register]
            if agent.owner.moves_data:
                port.values.append(value)
            port.data.give(1, agent.stamp())
            return True
        if not agent.asked_for_cascade:
            port.room.give(1, agent.stamp())
        agent.asked_for_cascade = not port.data.try_take(agent, 1)
        if not agent.asked_for_cascade:
            agent.registers[self.register] = port.values.pop(0) if port.values else None
        return not agent.asked_for_cascade


class WaitForParameters(Step):
    def signal(self, agent: Processor) -> object:
        return agent

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Core)
        return agent.parameters.try_take(agent, 1)


class CoreCompiler(Compiler):
    """It also notes what the core uses, which the network needs before anything runs."""

    def __init__(self, tile: Tile, core: Op, fifos: dict[Op, Fifo], everything: bool) -> None:
        super().__init__(core, everything)
        self.ends: list[tuple[Fifo, int]] = []
        self.first_acquires: dict[int, Op] = {}  # by place in `ends`
        self.released: set[int] = set()  # places in `ends`
        self.lock_uses: list[tuple[Op, Op, int | None]] = []  # the use, the lock, and the value
        self.named_locks: list[tuple[int, Op]] = []  # each register, and the lock that a symbol puts in it
        self.puts = False
        self.gets = False
        self._tile = tile
        self._fifos = fifos

    def is_event(self, op: Op) -> bool:
        name = op.spec.name or op.syntax.name
        dialect, dot, _ = name.partition(".")
        unknown = op.effect() is Effect.UNKNOWN and bool(dot) and dialect not in _OF_COMPUTING and name not in _HARMLESS
        return name in _EVENTS or unknown

    def is_own(self, op: Op) -> bool:
        return op.spec.name in _OWN

    def steering_operands(self, op: Op) -> list[Value | None]:
        return op.operands if op.spec.name == "aie.use_lock" else []

    def address_operands(self, op: Op) -> list[Value | None]:
        return []

    def event(self, op: Op) -> None:
        name = op.spec.name or op.syntax.name
        result = self.register(op.results[0] if op.results else None)
        if name == "aie.use_lock" and op.string("blocking") != "NonBlocking":
            self._use_lock(op)
        elif name in ("aie.objectfifo.acquire", "aie.objectfifo.release"):
            self._use_fifo(op)
        elif name == "aiex.wait_scratchpad_parameters":
            self.emit(WaitForParameters(op))
        elif name == "aie.objectfifo.subview.access":
            self.emit(PickObject(op, result, self.register(op.operand("subview"))))
        elif name in _OWN and op.results:
            self.program.outer.append((result, op.results[0]))
        elif name in ("aie.put_cascade", "aie.get_cascade"):
            puts = name == "aie.put_cascade"
            self.puts, self.gets = self.puts or puts, self.gets or not puts
            self.emit(Cascade(op, self.register(op.operands[0]) if puts and op.operands else result, puts))
        else:
            self.emit(GiveUp(op, f"this `{name}` is not simulated"))

    def _use_lock(self, op: Op) -> None:
        value = op.operand("lock")
        while value is not None and value in self.passed:
            value = self.passed[value]
        locks = [declared(op, "lock")]
        if value is not None:
            locks = [first.owner if first else None for first in first_values(value)]
        amount = CONSTANTS.field(op, "value", 1)
        self.lock_uses += [(op, lock, amount) for lock in locks if lock is not None]
        held = self.register(op.operand("lock"))
        if value is None and locks[0] is not None and locks[0].spec.name == "aie.lock":
            self.named_locks.append((held, locks[0]))
        register = self.number(op, op.get("value")) if op.get("value") else self.constant(1)
        self.emit(UseLock(op, held, register))

    def _use_fifo(self, op: Op) -> None:
        fifo = self._fifos.get(declared(op, "objFifo_name") or op)
        ends = [] if fifo is None else [end for end, tile in enumerate(fifo.tiles) if tile is self._tile]
        ends = [end for end in ends if (end == PRODUCER) == (op.string("port") == "Produce")]
        if self._tile.kind is TileKind.SHIM:
            self.emit(GiveUp(op, "a shim tile has no core"))
            return
        count = op.integer("size")
        count = len(op.syntax.result_types) if count is None else count
        if fifo is None or not ends or ends[0] in fifo.links or not 0 <= count <= 4096:
            self.emit(GiveUp(op, "this core is not at that end of the fifo, or the end is linked"))
            return
        if (fifo, ends[0]) not in self.ends:
            self.ends.append((fifo, ends[0]))
        holder = self.ends.index((fifo, ends[0]))
        if op.spec.name.endswith("release"):
            self.released.add(holder)
            self.emit(Release(op, holder, count))
            return
        self.first_acquires.setdefault(holder, op)
        fifo.largest_acquire[ends[0]] = max(fifo.largest_acquire[ends[0]], count)
        as_subview = any("objectfifosubview" in found.text.lower() for found in op.syntax.result_types)
        self.emit(Acquire(op, holder, count, [self.register(value) for value in op.results], as_subview))
