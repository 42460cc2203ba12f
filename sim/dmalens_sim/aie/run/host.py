"""The agent that runs a sequence: its pushes, waits and descriptor ids."""

from collections.abc import Callable

from dmalens_parser.attributes import SymbolAttr
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import MM2S, Channel, channel_of
from dmalens_sim.aie.model.descriptor_words import RawDescriptor
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.ids import IdTable, IdTables, Lease
from dmalens_sim.aie.run.buffers import array_buffer
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.resolver import Resolver
from dmalens_sim.engine.agents import Countdown, Gauge, UndecidedError
from dmalens_sim.engine.dma import ACQUIRING, Descriptor, DmaChannel, Job
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.program import Processor, Program
from dmalens_sim.engine.races import STILL_GOING
from dmalens_sim.engine.run import Run
from dmalens_sim.model.hazards import Hazard, note
from dmalens_sim.model.request import Request, fill_from, scalar_for


class Task(Lease):
    """What one execution of a configure, a memcpy or a raw push gives a channel to run."""

    def __init__(self, op: Op, name: str, channel: DmaChannel, chain: list[Descriptor], ring_from: int | None) -> None:
        super().__init__(op)
        self.name = name
        self.channel = channel
        self.chain = chain
        self.ring_from = ring_from
        self.repeat = 0
        self.last_job: Job | None = None
        self.freed = False


class Host(Processor):
    def __init__(self, run: Run, program: Program, load: Callable[[Op], Network], legacy: bool) -> None:
        super().__init__(run, "the sequence", program)
        self.runs_last, self.track = True, "sequence"
        run.schedule.ready.remove(self)
        run.driver = self
        self.legacy = legacy
        self._load_device = load
        self.networks: list[Network] = []
        self.buffers: list[View | None] = []  # by argument
        self.hazards: list[Hazard] = []
        self.pushes: dict[Op, DmaChannel] = {}
        self.unproven: set[DmaChannel] = set()  # where a push may have found the queue full
        self.is_dropping = False
        self.has_scalars = False
        self.runs_to_push = Countdown()  # of the start under way
        self.raw: dict[tuple[Tile, int], RawDescriptor] = {}
        self.writes_safely: dict[Op, bool] = {}  # by op that writes a descriptor: whether it always found it idle
        self.resolver = Resolver(self.datum, self._named)
        self._ids: IdTables[Task] | None = None

    @property
    def network(self) -> Network:
        return self.networks[-1]

    def bind(self, request: Request) -> None:
        """Fills the registers of the sequence's arguments."""
        arguments = self.op.regions[0].blocks[0].arguments()
        for index, texts in enumerate(request.texts_for(arguments)):
            argument = arguments[index]
            view = array_buffer(self.op, f"`{argument.definition.name}`", argument.type())
            self.buffers.append(view)
            if view is not None and request.moves_data():
                fill_from(view, argument.definition.name, texts)
            self.registers[self.program.arguments[index]] = view or scalar_for(argument, texts)
        self.has_scalars = None in self.buffers

    def reload(self, device: Op) -> None:
        if self.networks:
            self.owner.retire([agent for agent in self.schedule.agents if agent is not self])
            for view in self.buffers:
                if view is not None:
                    view.memory.reads, view.memory.writes = [], []
        self.networks.append(self._load_device(device))
        self.network.load_outer_values(self)
        self._ids, self.raw = IdTables(self.network.design.target, self.network.compiled.static_ids), {}

    def _named(self, op: Op, symbol: SymbolAttr) -> object:
        return self.network.named(op, symbol)

    def channel_of(self, op: Op) -> tuple[DmaChannel, Channel]:
        """Returns the agent that runs the op's channel, and that channel as the loaded device declares it."""
        network, design = self.network, self.network.design
        written = channel_of(op, next(iter(design.device.regions[0].entries), op))
        named = written.declaration or op
        if len(network.pools.shim_ends.get(named, [])) == 1:
            return network.pools.shim_ends[named][0], written
        has_tile = named.get("tile") is not None
        if written.direction is None or written.index is None or (written.column is None and not has_tile):
            raise UndecidedError(op, "which channel this is on is not known")
        tile = design.tile(named) if has_tile else design.tile_at(written.column or 0, written.row or 0, op)
        channel = self.numbered_channel(op, tile, written.direction, written.index)
        if written.symbol is not None:
            channel.name = written.describe()
        return channel, written

    def numbered_channel(self, op: Op, tile: Tile, direction: str, index: int) -> DmaChannel:
        """The compiler gives a shim's fifos its lowest free channels. With one fifo, there is no doubt which."""
        network = self.network
        routes, end = network.compiled.routes, (tile, "DMA", index)
        used = routes.outgoing if direction == MM2S else routes.incoming
        ends = [channel for channels in network.pools.shim_ends.values() for channel in channels]
        ends = [one for one in ends if (one.port is None) == (direction == MM2S)]
        is_unplaced = any(network.wiring.tiles[one].column is None for one in ends)
        ends = [one for one in ends if network.wiring.tiles[one] is tile]
        is_pinned = any(one.op.get("prod_dma_channel" if direction == MM2S else "cons_dma_channels") for one in ends)
        if end not in used and (is_unplaced or is_pinned):
            raise UndecidedError(op, "which fifo is on this channel is not known")
        if end in used or not ends:
            return network.channel(tile, direction, index)
        free = [number for number in range(index) if (tile, "DMA", number) not in used]
        if len(ends) > 1:
            network.distrust(op, "which fifo the compiler puts on this channel is not known")
        return ends[len(free)] if len(free) < len(ends) else network.channel(tile, direction, index)

    def push(self, task: Task, job: Job, guarded: bool) -> bool:
        channel = task.channel
        self.pushes[job.op] = channel
        if channel.port is None and not channel.routes:
            reason = f"no flow leaves {channel.name}; it may carry control packets over the compiler's own routes"
            self.network.distrust(job.op, reason)
        room = channel.slots.oldest()
        if channel.slots.value == 0 or (room is not None and not self.knows(room.agent, room.tick)):
            self.unproven.add(channel)
        self.is_dropping = not guarded and channel.slots.value == 0
        if channel.slots.value == 0:
            return channel.slots.block(self)
        channel.slots.take(self if guarded else None, 1)
        job.pushed = self.stamp()
        channel.push(job)
        task.last_job = job
        return True

    def _table(self, tile: Tile) -> IdTable[Task] | None:
        return None if self._ids is None else self._ids.of(tile)

    def assign_ids(self, task: Task, channel: int | None) -> None:
        table = self._table(self.network.wiring.tiles[task.channel])
        if table is not None:
            for grant in table.assign(task, channel):
                self._overwrite(grant.descriptor, table.tile, grant.number, grant.overwritten)

    def write_id(self, op: Op, tile: Tile, number: int, task: Task | None) -> None:
        """Writes a descriptor that the op names by its id. A raw write has no task until it is pushed."""
        table = self._table(tile)
        if table is not None:
            self._overwrite(op, tile, number, table.write(number, task))

    def use_ids(self, task: Task, numbers: list[int]) -> None:
        """Notes that a raw push runs descriptors that were written before."""
        table = self._table(self.network.wiring.tiles[task.channel])
        if table is not None:
            for number in numbers:
                table.write(number, task)

    def free(self, task: Task) -> None:
        table, task.freed = self._table(self.network.wiring.tiles[task.channel]), True
        if table is not None:
            table.give_back(task)

    def _overwrite(self, op: Op, tile: Tile, number: int, overwritten: list[Task]) -> None:
        self.writes_safely.setdefault(op, True)
        for task in overwritten:
            job = task.last_job
            if job is not None and not self.knows(task.channel.id, job.finished_tick):
                self.writes_safely[op] = False
                self._report_rewrite(op, f"descriptor {number} of tile {tile.name}", job, task.channel)

    def _report_rewrite(self, op: Op, what: str, job: Job, channel: DmaChannel) -> None:
        # A descriptor that is being run for the last time has been read already.
        is_last = job is next(iter(channel.jobs), None) and channel.runs_left.value == 1 and len(job.chain) == 1
        needed = job.finished_tick == STILL_GOING and not (is_last and channel.phase != ACQUIRING)
        certain = needed and self.owner.is_settled() and not self.has_scalars
        state = "is still queued" if needed else "is still running" if is_last else "may still be queued or running"
        message = f"this overwrites {what} while {job.name} {state}"
        advice = "wait for that transfer, or for an output that it feeds, before its descriptor is used again"
        if not any(hazard.op is op for hazard in self.hazards):
            self.hazards.append(Hazard(AieKind.REWRITTEN, op, message, certain, [note(job.op, "pushed here")], advice))

    def state_key(self, datum: object) -> object:
        if isinstance(datum, Task):
            lengths = tuple([descriptor.length for descriptor in datum.chain])
            return (datum.op, datum.repeat, lengths, datum.freed)
        return super().state_key(datum)

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        super().describe(key, gauges)
        tables = [] if self._ids is None else list(self._ids.by_tile.values())
        key += [len(self.networks), sum([len(table.held) for table in tables])]
        gauges.append(self.runs_to_push)
