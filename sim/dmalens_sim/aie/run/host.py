"""The agent that runs a sequence: its pushes, waits and descriptor ids."""

from collections.abc import Callable

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.model.channels import MM2S, SHIM_SUFFIX, channel_symbol
from dmalens_sim.aie.model.descriptor_words import RawDescriptor
from dmalens_sim.aie.model.design import Tile, packet_id
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.run.network import Network
from dmalens_sim.engine.agents import Countdown, Gauge, UndecidedError
from dmalens_sim.engine.dma import ACQUIRING, Descriptor, DmaChannel, Job
from dmalens_sim.engine.memory import STILL_GOING, View
from dmalens_sim.engine.program import Processor, Program
from dmalens_sim.engine.run import Run
from dmalens_sim.model.hazards import Hazard, note

Slot = tuple[Tile, bool, int]  # the tile, whether the compiler chose the id, and the id


class Task:
    def __init__(self, op: Op, name: str, channel: DmaChannel, chain: list[Descriptor], ring_from: int | None) -> None:
        self.op = op
        self.name = name
        self.channel = channel
        self.chain = chain
        self.ring_from = ring_from
        self.repeat = 0
        self.slots: list[Slot] = []
        self.last_job: Job | None = None
        self.freed = False


class Host(Processor):
    def __init__(self, run: Run, program: Program, load: Callable[[Op], Network], legacy: bool) -> None:
        super().__init__(run, "the sequence", program)
        self.runs_last = True
        run.schedule.ready.remove(self)
        run.driver = self
        self.legacy = legacy
        self.load = load
        self.networks: list[Network] = []
        self.buffers: list[View | None] = []  # by argument
        self.hazards: list[Hazard] = []
        self.pushes: dict[Op, DmaChannel] = {}
        self.unproven: set[DmaChannel] = set()  # where a push may have found the queue full
        self.is_dropping = False
        self.has_scalars = False
        self.runs_to_push = Countdown()  # of the start under way
        self.raw: dict[tuple[Tile, int], RawDescriptor] = {}
        self._taken: set[Slot] = set()
        self._users: dict[Slot, tuple[Job, DmaChannel]] = {}

    @property
    def network(self) -> Network:
        return self.networks[-1]

    def reload(self, device: Op) -> None:
        if self.networks:
            self.owner.retire([agent for agent in self.schedule.agents if agent is not self])
            for view in self.buffers:
                if view is not None:
                    view.memory.forget_accesses()
        self.networks.append(self.load(device))
        self.network.load_outer_values(self)
        self._taken, self._users, self.raw = set(), {}, {}

    def channel_of(self, op: Op) -> tuple[DmaChannel, int | None]:
        """With the packet id that its allocation gives its transfers."""
        network, symbol, named = self.network, channel_symbol(op), op
        if symbol is not None:
            device = network.design.device
            inside = device.regions[0].entries[0] if device.regions[0].entries else op
            found = lookup(inside, symbol.name) or lookup(inside, symbol.name.removesuffix(SHIM_SUFFIX))
            named = next((one for one in found if one.effect() is Aie.ALLOCATION), found[0] if found else op)
            if len(network.pools.shim_ends.get(named, [])) == 1:
                return network.pools.shim_ends[named][0], None
        direction, index = named.string("direction"), named.integer("channel")
        column = named.integer("col") if named.get("col") else named.integer("column")
        if direction is None or index is None or (column is None and named.get("tile") is None):
            raise UndecidedError(op, "which channel this is on is not known")
        tile = (
            network.design.tile(named)
            if column is None
            else network.design.tile_at(column, named.integer("row") or 0, op)
        )
        channel = self.numbered_channel(op, tile, direction, index)
        if symbol is not None:
            channel.name = f"`@{symbol.name}`"
        return channel, packet_id(named)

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

    def push(self, channel: DmaChannel, job: Job, guarded: bool, slots: list[Slot]) -> bool:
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
        for slot in slots:
            self._users[slot] = (job, channel)
        return True

    def allocate(self, task: Task) -> None:
        tile = self.network.wiring.tiles[task.channel]
        limits = self.network.design.target.architecture.tiles.get(tile.kind)
        if limits is None or tile.programs or limits.split_by_parity:
            return  # static descriptors and the channel's half decide too
        for descriptor in sorted(task.chain, key=lambda descriptor: descriptor.op.get("bd_id") is None):
            pinned = descriptor.op.integer("bd_id")
            free = [number for number in range(limits.descriptors) if (tile, True, number) not in self._taken]
            for number in free[:1] if pinned is None else [pinned]:
                self._taken.add((tile, True, number))
                task.slots.append((tile, True, number))
                self.overwrite((tile, True, number), descriptor.op)

    def free(self, task: Task) -> None:
        if not task.freed:
            task.freed = True
            self._taken.difference_update(task.slots)

    def overwrite(self, slot: Slot, op: Op) -> None:
        if slot not in self._users:
            return
        job, channel = self._users.pop(slot)
        if self.knows(channel.id, job.finished_tick):
            return
        # A descriptor that is being run for the last time has been read already.
        is_last = job is next(iter(channel.jobs), None) and channel.runs_left.value == 1 and len(job.chain) == 1
        needed = job.finished_tick == STILL_GOING and not (is_last and channel.phase != ACQUIRING)
        certain = needed and self.owner.is_settled() and not self.has_scalars
        state = "is still queued" if needed else "is still running" if is_last else "may still be queued or running"
        message = f"this overwrites descriptor {slot[2]} of tile {slot[0].name} while {job.name} {state}"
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
        key += [len(self.networks), len(self._taken)]
        gauges.append(self.runs_to_push)
