"""Object fifos in a run: the pools, locks and DMA rings that the compiler makes of them."""

from math import lcm

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import Tile, stored
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo, Link, Window
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.run.buffers import array_buffer
from dmalens_sim.aie.run.wiring import Buffering, Wiring, switches_between
from dmalens_sim.engine.agents import Agent, UndecidedError
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.jobs import Descriptor, Job
from dmalens_sim.engine.locks import Lock, LockUse
from dmalens_sim.engine.memory import Memory, View
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import Port, Route
from dmalens_sim.model.patterns import Pattern


class PoolLock(Lock):
    """Counts the free, or the full, objects of one slice of a pool."""

    def __init__(self, pool: "Pool", index: int, initial: int, counts_full: bool) -> None:
        super().__init__(pool.fifo.op, pool.fifo.name, initial, None)
        self.pool = pool
        self.counts_full = counts_full
        self.keeper: Op | None = None  # the acquire of a core that should give this lock, and has no release
        self._index = index

    def try_release(self, agent: Agent, value: int, op: Op) -> bool:
        pool = self.pool
        pool.filled[self._index] += value if self.counts_full else -value
        if self._index == 0 and pool.level is not None and value and not self.count.unmodelled_peer:
            pool.level.change(agent.moment(), value if self.counts_full else -value)
            pool.record(agent.time, value if self.counts_full else -value)
        return super().try_release(agent, value, op)


class Pool:
    def __init__(self, run: Run, fifo: Fifo, end: int, depth: int, slices: list[tuple[int, int]] | None) -> None:
        self.run = run
        self.fifo = fifo
        self.end = end
        self.tile = fifo.tiles[end]
        self.name = fifo.name_at(end)
        self.slices = slices or [(0, fifo.bytes_at(end))]
        initial = fifo.initial[:depth] if end == PRODUCER else []
        name, values = f"an object of {fifo.name}", [*initial, *[None] * (depth - len(initial))]
        views = [array_buffer(fifo.op, name, fifo.type_at(end), value) for value in values]
        self.objects = [view for view in views if view is not None]
        if not self.objects:
            raise UndecidedError(fifo.op, "a fifo end of depth 0 is not simulated")
        for view in self.objects if end == PRODUCER and self.tile.kind is TileKind.CORE and not initial else []:
            view.memory.written = set()
        self.free = [PoolLock(self, index, depth - len(initial), False) for index in range(len(self.slices))]
        self.full = [PoolLock(self, index, len(initial), True) for index in range(len(self.slices))]
        self.filled = [len(initial)] * len(self.slices)  # produced, and not yet released by the consumer
        self.level = run.level(len(initial))  # of its first slice
        self.first_free = len(initial) % depth
        if flag(fifo.op, "disable_synchronization"):
            self.leave_peer_unmodelled()
        self.record(run.schedule.now, len(initial))

    def record(self, time: int, filled: int) -> None:
        if self.run.activities is not None and filled:
            self.run.record_change(None, self.name, self.fifo.op, time, filled)

    def leave_peer_unmodelled(self) -> None:
        for lock in self.free + self.full:
            lock.count.unmodelled_peer = True
        self.trust()

    def trust(self) -> None:
        for view in self.objects:
            view.memory.checked, view.memory.written = False, None


class Pools:
    def __init__(
        self,
        wiring: Wiring,
        fifos: list[Fifo],
        links: list[Link],
        absent: set[Tile],
        driven: set[Tile] | None,
        legacy: bool,
    ) -> None:
        """`absent` are the tiles whose core the file does not describe, and `driven` those that a sequence programs."""
        self._legacy = legacy
        self._in_turns: dict[tuple[Link, bool], DmaChannel] = {}  # the one channel on each side of a time link
        self._routes: dict[DmaChannel, dict[int | None, Route]] = {}
        self.all: list[Pool] = []
        self.at: dict[tuple[Op, int], Pool] = {}
        self.ends: dict[Agent, tuple[Fifo, int]] = {}  # that each channel serves
        self.shim_ends: dict[Op, list[DmaChannel]] = {}
        self.unclear_rounds: Op | None = None  # a fifo with `iter_count` whose pool is not of its declared depth
        self._wiring = wiring
        self._absent = absent
        self._driven = driven
        self._has_host = driven is not None
        self.assumptions: list[tuple[Op, str]] = []
        self._windows: dict[Link, Memory] = {}
        self._linked: dict[Link, Pool] = {}
        for link in links:
            self._linked[link] = self._add(link.owner, link.owner_end, link.depth(), link.slices())
            self._linked[link].trust()  # only generated rings touch it
            if not legacy and any(flag(one.op, "disable_synchronization") for one in link.inputs + link.outputs):
                self._linked[link].leave_peer_unmodelled()
        for fifo in fifos:
            shared = fifo.is_in_shared_memory()
            if shared or (shared is None and not wiring.max_buffering):
                self._share(fifo, shared is None)
            else:
                self._connect(fifo)
        for sender, routes in self._routes.items():
            merges = any(port.turn is not None for route in routes.values() for port in route.ports)
            wiring.connect(sender, routes, wiring.tiles[sender].kind is TileKind.SHIM, merges)

    def is_open(self) -> bool:
        """Returns whether some fifo ends where the file does not say what happens."""
        return any(pool.free[0].count.unmodelled_peer for pool in self.all)

    def _add(self, fifo: Fifo, end: int, depth: int, slices: list[tuple[int, int]] | None = None) -> Pool:
        pool = Pool(self._wiring.run, fifo, end, depth, slices)
        self.all.append(pool)
        self._wiring.run.semaphores += [lock.count for lock in pool.free + pool.full]
        return pool

    def _share(self, fifo: Fifo, unsure: bool) -> None:
        depth = fifo.shared_depth(self._legacy)
        if unsure:
            depth = min(depth, fifo.objects_at(0, False) + fifo.objects_at(1, False))
        linked = [self._linked[link] for link in fifo.links.values()]
        pool = self.at[fifo.op, 0] = self.at[fifo.op, 1] = linked[0] if linked else self._add(fifo, PRODUCER, depth)
        for tile in [tile for end, tile in enumerate(fifo.tiles) if end not in fifo.links and tile in self._absent]:
            self._leave_to(tile, fifo, pool)

    def _leave_to(self, tile: Tile, fifo: Fifo, pool: Pool) -> None:
        pool.leave_peer_unmodelled()
        self.assumptions.append((fifo.op, f"whatever serves {fifo.name} on {tile.name} keeps up"))

    def _connect(self, fifo: Fifo) -> None:
        wiring = self._wiring
        is_fed = self._has_host or fifo.tiles[PRODUCER].kind is not TileKind.SHIM
        ports: list[Port] = []
        for end in range(1, len(fifo.tiles)):
            if self._has_host or fifo.tiles[end].kind is not TileKind.SHIM:
                ports.append(self._shared_channel(fifo, end).port or wiring.port())
                if not is_fed:
                    ports[-1].leave_peer_unmodelled()
        if is_fed:
            sender, link = self._shared_channel(fifo, PRODUCER), fifo.links.get(PRODUCER)
            sender.fill = fifo.op.integer("padValue") or 0
            route = Route(ports)
            route.leaves_cores = any(tile.kind is not TileKind.CORE for tile in fifo.tiles[1:])
            is_dealt = link is not None and link.takes_turns and len(link.outputs) > 1
            self._routes.setdefault(sender, {})[link.outputs.index(fifo) if link and is_dealt else None] = route

    def _shared_channel(self, fifo: Fifo, end: int) -> DmaChannel:
        """Returns the end's channel, which on a time link is that of all the fifos on its side."""
        link, sends = fifo.links.get(end), end == PRODUCER
        channel = None if link is None else self._in_turns.get((link, sends))
        if channel is None:
            switches = switches_between(fifo.tiles[PRODUCER], fifo.tiles[end])
            channel = self._channel(fifo, end, None if sends else self._wiring.port(switches))
            self.ends[channel] = (fifo, end)
        if link is not None and link.takes_turns:
            self._in_turns[link, sends] = channel
            if channel.port is not None and channel.port.turn is None and len(link.inputs) > 1:
                channel.port.take_turns()
        return channel

    def _channel(self, fifo: Fifo, end: int, port: Port | None) -> DmaChannel:
        tile = fifo.tiles[end]
        if tile.kind is TileKind.SHIM:
            channel = self._wiring.channel(fifo.name, fifo.op, tile, port)
            self.shim_ends.setdefault(fifo.op, []).append(channel)
            return channel
        channel = self._wiring.channel(fifo.name_at(end), fifo.op, tile, port)
        link = fifo.links.get(end)
        if link is None:
            wiring = self._wiring
            depth = (
                fifo.timed_objects(end)
                if wiring.buffering is Buffering.REAL
                else fifo.objects_at(end, wiring.max_buffering)
            )
            pool = self.at[fifo.op, end] = self._add(fifo, end, depth)
            # A mem tile has no core, so only host code or raw writes can stand in for a link.
            has_other_means = self._driven is None or tile in self._driven or (end == PRODUCER and bool(fifo.initial))
            if (tile.kind is TileKind.MEM and has_other_means) or tile in self._absent:
                self._leave_to(tile, fifo, pool)
        else:
            pool = self._linked[link]
        side = [] if link is None else link.outputs if end == PRODUCER else link.inputs
        slices = [side.index(fifo)] if len(side) > 1 and len(pool.slices) > 1 else list(range(len(pool.slices)))
        first = 0 if end == PRODUCER else pool.first_free
        objects = pool.objects[first:] + pool.objects[:first]
        ring = [_descriptor(fifo, end, pool, view, index) for view in objects for index in slices]
        for index in slices:
            (pool.free if end == PRODUCER else pool.full)[index].count.providers.append(channel)
        period = len(slices)
        if link is not None and link.window is not None:
            ring = _of_window(fifo, end, pool, link.window, self._window_memory(link))
            period = len(ring)
        elif link is not None and link.takes_turns and end == PRODUCER and len(side) > 1:
            turns, period = range(lcm(len(objects), len(side))), len(side)
            ring = [_descriptor(side[at % period], end, pool, objects[at % len(objects)], 0) for at in turns]
            for at in turns:
                ring[at].packet = at % period
        rounds = self._rounds(fifo, end, len(objects))
        job = Job(fifo.op, fifo.name, ring, rounds or 1, None if rounds else 0)
        job.period = job.period if rounds else period
        channel.push(job)
        return channel

    def _rounds(self, fifo: Fifo, end: int, objects: int) -> int | None:
        """Returns how often the end goes round its pool, or None if it never stops."""
        if not self._legacy:
            return fifo.rounds if end == PRODUCER or not fifo.rounds else fifo.rounds * fifo.repeats
        rounds = fifo.rounds if end == PRODUCER or fifo.tiles[PRODUCER].kind is TileKind.SHIM else None
        if rounds and objects != fifo.depths[end]:
            self.unclear_rounds = fifo.op
        return rounds

    def _window_memory(self, link: Link) -> Memory:
        """The objects of a window lie in one buffer, since an output reads across them."""
        if link not in self._windows:
            memory = self._windows[link] = Memory(
                f"the objects of {link.owner.name}", link.depth() * link.slices()[0][1], 1
            )
            memory.checked = False
        return self._windows[link]


def _of_window(fifo: Fifo, end: int, pool: Pool, window: Window, memory: Memory) -> list[Descriptor]:
    """An output takes the objects that it is the first to need, and frees those that it is the last to need."""
    size, unit = pool.slices[0][1], stored(fifo.type_at(end).element).size
    layout = [(count, stride * unit) for count, stride in fifo.layout(end)]
    ring: list[Descriptor] = []
    for at in range(window.outputs if end == PRODUCER else window.objects):
        if end == PRODUCER:
            # What a padded window holds is left unknown.
            pattern = None if fifo.padding else Pattern(window.first(at) * size, layout[1:], unit)
            ring.append(Descriptor(fifo.op, memory, pattern, fifo.bytes_at(end)))
            ring[at].acquire = LockUse(fifo.op, pool.full[0], window.end(at) - window.end(at - 1))
            ring[at].release = LockUse(fifo.op, pool.free[0], window.first(at + 1) - window.first(at))
        else:
            ring.append(Descriptor(fifo.op, memory, Pattern(at * size, layout, unit), size))
            ring[at].acquire, ring[at].release = LockUse(fifo.op, pool.free[0], 1), LockUse(fifo.op, pool.full[0], 1)
    return ring


def _descriptor(fifo: Fifo, end: int, pool: Pool, view: View, index: int) -> Descriptor:
    offset, length = pool.slices[index]
    unit = stored(fifo.type_at(end).element).size
    pattern = Pattern(offset, [(size, stride * unit) for size, stride in fifo.layout(end)], unit)
    if end == PRODUCER and fifo.padding:
        pattern.padding, length = fifo.padding, unit
        for (size, _), (before, after) in zip(pattern.dimensions, fifo.padding):  # noqa: B905
            length *= before + size + after
    descriptor = Descriptor(fifo.op, view.memory, pattern, length)
    taken, given = (pool.full, pool.free) if end == PRODUCER else (pool.free, pool.full)
    descriptor.acquire, descriptor.release = LockUse(fifo.op, taken[index], 1), LockUse(fifo.op, given[index], 1)
    descriptor.times = fifo.repeats if end == PRODUCER else 1
    return descriptor
