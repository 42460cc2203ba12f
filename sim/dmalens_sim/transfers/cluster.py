"""The cores that run a function, and what they share: the ledger, the DMA engine, L1 and the barrier."""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.types import ShapedType
from dmalens_sim.engine.agents import Agent, Semaphore, UndecidedError
from dmalens_sim.engine.memory import MAX_BYTES_KEPT, UNKNOWN_BYTE, Memory, View
from dmalens_sim.engine.program import Processor, Program, Step
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.scalars import from_bytes
from dmalens_sim.model.hazards import AnyKind, Kind
from dmalens_sim.transfers.buffers import new_buffer, shape_text
from dmalens_sim.transfers.extents import Extent, element
from dmalens_sim.transfers.hazards import TransferHazard, TransferKind
from dmalens_sim.transfers.ledger import Flight, Ledger, Token

# Moving data draws on the budget of steps too.
BYTES_PER_STEP: Final = 64

_SNITCH_QUEUE_DEPTH: Final = 8


class FaultError(Exception):
    """The run cannot go on."""

    def __init__(self, kind: AnyKind, op: Op, message: str) -> None:
        super().__init__(message)
        self.hazard = TransferHazard(kind, op, message, True)


class Engine(Agent):
    """Moves one transfer after the other. It never waits, so each finish is known at the start."""

    def __init__(self, run: Run, op: Op) -> None:
        super().__init__(run.schedule, "the DMA engine", op)
        self.done = True
        self.moved = 0
        self.peak_queue = 0
        self.queue: list[Flight] = []
        self._run = run

    def issue(self, core: Agent, flight: Flight, has_limit: bool) -> None:
        run = self._run
        oldest = self.queue[-_SNITCH_QUEUE_DEPTH].finish if len(self.queue) >= _SNITCH_QUEUE_DEPTH else None
        if has_limit and oldest is not None:
            core.learn(oldest)
        while self.queue and self.queue[0].finish is not None and self.queue[0].finish.time <= core.time:
            self.queue.pop(0)
        self.queue.append(flight)
        self.peak_queue = max(self.peak_queue, len(self.queue))
        self.op = flight.op
        self.time = began = max(self.time, core.time)
        self.moved += flight.size
        self.spend(run.model.descriptor_cycles - (-flight.size // run.model.transfer_bytes_per_cycle))
        flight.finish = self.stamp()
        run.record_change(self, "queue", flight.op, core.time, 1)
        run.record(self, " to ".join([extent.name() for extent in flight.extents]), began)
        run.record_change(self, "queue", flight.op, self.time, -1)


class Cluster:
    def __init__(self, run: Run, function: Op, in_order: bool) -> None:
        self.run = run
        self.has_data = run.moves_data
        self.in_order = in_order
        self.ledger = Ledger(run.moves_data)
        self.engine = Engine(run, function)
        self.cores: list[ClusterCore] = []
        self.shared: dict[object, View] = {}  # globals, and L1
        self.stored_tokens: dict[tuple[Memory, int | None], Token] = {}
        self.core_index = 0
        self.serial = 0
        self.barriers = 0

    def go(self) -> None:
        """The DMA core goes first after each barrier, so the other meets all that it does before the next."""
        if len(self.cores) > 1:
            first = self.run.driver = self.cores[0]
            first.runs_last = self.ledger.has_two_cores = True
            self.run.schedule.ready.remove(first)
        self.run.skips_steady_states = False
        self.run.go()

    def start(self, core: "ClusterCore", flight: Flight) -> None:
        self.ledger.start(flight)
        if self.has_data and not flight.is_kernel:
            core.spend(1)
            self.engine.issue(core, flight, self.in_order)
            _write(flight, [UNKNOWN_BYTE] * len(flight.data))

    def finish(self, core: "ClusterCore", op: Op, flights: list[Flight]) -> None:
        for flight in flights:
            if self.has_data and not flight.done and flight.finish is not None:
                core.learn(flight.finish)
                if not flight.spoiled:
                    _write(flight, flight.data)
                flight.data, flight.addresses = [], []
        self.ledger.retire(op, flights)

    def await_token(self, core: "ClusterCore", op: Op, token: object) -> None:
        """A token that is not known may be any of those that were lost sight of."""
        if not isinstance(token, Token):
            self.finish(core, op, [flight for flight in self.ledger.live if flight.escaped])
            return
        self.finish(core, op, token.flights)
        earlier = self.ledger.cover(op, token)
        if self.in_order:
            self.finish(core, op, earlier)


def _write(flight: Flight, data: list[int]) -> None:
    target = flight.extents[-1].view
    if len(flight.addresses) * target.unit != len(data):
        target.memory.clobber()
        return
    for index, address in enumerate(flight.addresses):
        target.memory.write(address, data[index * target.unit : (index + 1) * target.unit])


class ClusterCore(Processor):
    def __init__(self, cluster: Cluster, name: str, program: Program) -> None:
        super().__init__(cluster.run, name, program)
        self.cluster = cluster
        self.barrier = Semaphore()  # given by the other core
        self.arrived: Op | None = None
        self.returned_at = program.op
        self.kernel: Flight | None = None  # whose body it is running
        self.allocations: dict[Op, int] = {}
        cluster.cores.append(self)

    def take(self, given: list[object]) -> None:
        for register, datum in zip(self.program.arguments, given):  # noqa: B905
            self.registers[register] = datum

    def make_buffer(self, value: Value, found: ShapedType, shape: list[int]) -> View:
        view = new_buffer(value, found, shape)
        self.cluster.serial += 1
        view.memory.origin, view.memory.serial = value.owner, self.cluster.serial
        if self.cluster.has_data:
            self.schedule.steps += min(view.memory.size or 0, MAX_BYTES_KEPT) // BYTES_PER_STEP
        return view

    def allocate(self, value: Value, found: ShapedType, shape: list[int], before: View | None) -> View | None:
        return self.make_buffer(value, found, shape)

    def access_element(
        self, op: Op, buffer: Value | None, view: View, indices: list[int] | None, writes: bool, width: int
    ) -> None:
        extent = element(buffer, view, indices, writes, width)
        if self.cluster.has_data and indices is not None and not view.holds(indices):
            message = f"{extent.name()} has no element {indices}: it is {shape_text(view.shape)}"
            raise FaultError(Kind.OUT_OF_BOUNDS, op, message)
        self.access(op, extent)

    def load(self, view: View, address: int) -> object:
        if not self.cluster.has_data:
            return None
        token = self.cluster.stored_tokens.get((view.memory, address)) if self.cluster.stored_tokens else None
        return token or from_bytes(view.memory.read(address, view.unit), view.element)

    def store(self, view: View | None, address: int | None, datum: object, width: int) -> None:
        if isinstance(datum, Token) and not self.cluster.has_data:
            for flight in datum.flights:
                flight.escaped = True
        elif isinstance(datum, Token) and view is not None and address is not None:
            self.cluster.stored_tokens[view.memory, address] = datum
        elif self.cluster.has_data:
            super().store(view, address, datum, width)

    def carries_data(self, flight: Flight, size: int) -> bool:
        """Notes a transfer's size, and returns whether any known byte is at stake. If not, it only takes time."""
        flight.size, memories = size, [extent.memory for extent in flight.extents]
        if size > MAX_BYTES_KEPT:
            memories[-1].clobber()
            return False
        return len(memories) == 1 or not all(memory.is_unknown() for memory in memories)

    def access(self, op: Op, extent: Extent) -> None:
        self.check(op, extent)
        extent.in_kernel = self.kernel is not None
        self.cluster.ledger.access(self, op, extent)

    def check(self, op: Op, extent: Extent) -> None:
        """With real data, an access outside its buffer ends the run."""
        view, memory = extent.view, extent.view.memory
        if not self.cluster.has_data or extent.is_empty:
            return
        self.schedule.steps += min(view.bytes(), MAX_BYTES_KEPT) // BYTES_PER_STEP if extent.is_whole else 0
        if memory.freed_by is not None:
            raise FaultError(TransferKind.FREED, op, f"{extent.name()} is used after it was freed")
        beyond = extent.at < 0 or (memory.size is not None and extent.end() > memory.size)
        if beyond or (view.strays and extent.is_whole):
            raise FaultError(Kind.OUT_OF_BOUNDS, op, f"{extent.name()} reaches outside the buffer that it is a view of")

    def jump(self, target: int) -> bool:
        if target < self.next:
            self.spend(1)
        return super().jump(target)

    def unknown(self, value: Value) -> object:
        """Returns what stands for a result that cannot be computed."""
        return self.cluster.core_index if value.owner.spec.name.endswith("compute_core_index") else None

    def give_up(self, op: Op, reason: str) -> None:
        """Real data must be known; without it, the run goes on with less."""
        if self.cluster.has_data:
            raise UndecidedError(op, reason)


class CoreStep(Step):
    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, ClusterCore)
        return self.act(agent)

    def act(self, core: ClusterCore) -> bool:
        raise NotImplementedError
