"""Object fifos in a run: the pools, locks and DMA rings that the compiler makes of them."""

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import Tile, stored
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo, Link
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.run.buffers import array_buffer
from dmalens_sim.aie.run.wiring import Wiring
from dmalens_sim.engine.agents import Agent, UndecidedError
from dmalens_sim.engine.dma import Descriptor, DmaChannel, Job
from dmalens_sim.engine.locks import Lock, LockUse
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import Port, Route
from dmalens_sim.model.patterns import Pattern


class PoolLock(Lock):
    """Counts the free, or the full, objects of one slice of a pool."""

    def __init__(self, pool: "Pool", index: int, initial: int, counts_full: bool) -> None:
        super().__init__(pool.fifo.op, pool.fifo.name, initial, None)
        self.pool = pool
        self.counts_full = counts_full
        self._index = index

    def try_release(self, agent: Agent, value: int, op: Op) -> bool:
        pool = self.pool
        pool.filled[self._index] += value if self.counts_full else -value
        pool.peak = min(max(pool.peak, pool.filled[self._index]), len(pool.objects))
        if self._index == 0 and not self.count.unmodelled_peer:
            pool.record(agent.time, value if self.counts_full else -value)
        return super().try_release(agent, value, op)


class Pool:
    def __init__(self, run: Run, fifo: Fifo, end: int, depth: int, slices: list[tuple[int, int]] | None) -> None:
        self.run = run
        self.fifo = fifo
        self.end = end
        self.tile = fifo.tiles[end]
        self.slices = slices or [(0, fifo.bytes_at(end))]
        initial = fifo.initial[:depth] if end == PRODUCER else []
        name, values = f"an object of {fifo.name}", [*initial, *[None] * (depth - len(initial))]
        views = [array_buffer(fifo.op, name, fifo.type_at(end), value) for value in values]
        self.objects = [view for view in views if view is not None]
        if not self.objects:
            raise UndecidedError(fifo.op, "a fifo end of depth 0 is not simulated")
        self.free = [PoolLock(self, index, depth - len(initial), False) for index in range(len(self.slices))]
        self.full = [PoolLock(self, index, len(initial), True) for index in range(len(self.slices))]
        self.filled = [len(initial)] * len(self.slices)  # produced, and not yet released by the consumer
        self.peak = len(initial)
        self.first_free = len(initial) % depth
        if flag(fifo.op, "disable_synchronization"):
            self.leave_peer_unmodelled()
        self.record(0, len(initial))

    def record(self, time: int, filled: int) -> None:
        if self.run.activities is not None and filled:
            self.run.record_change(None, f"{self.fifo.name} on {self.tile.name}", self.fifo.op, time, filled)

    def leave_peer_unmodelled(self) -> None:
        for lock in self.free + self.full:
            lock.count.unmodelled_peer = True
        self.trust()

    def trust(self) -> None:
        for view in self.objects:
            view.memory.checked = False


class Pools:
    def __init__(self, wiring: Wiring, fifos: list[Fifo], links: list[Link], absent: set[Tile], has_host: bool) -> None:
        """`absent` are the tiles whose core the file does not describe."""
        self.all: list[Pool] = []
        self.at: dict[tuple[Op, int], Pool] = {}
        self.shim_ends: dict[Op, list[DmaChannel]] = {}
        self.unclear_rounds: Op | None = None  # a fifo with `iter_count` whose pool is not of its declared depth
        self._wiring = wiring
        self._absent = absent
        self._has_host = has_host
        self._linked: dict[Link, Pool] = {}
        for link in links:
            self._linked[link] = self._add(link.owner, link.owner_end, link.owner.depths[link.owner_end], link.slices())
            self._linked[link].trust()  # only generated rings touch it
        for fifo in fifos:
            shared = fifo.is_in_shared_memory()
            if shared or (shared is None and not wiring.max_buffering):
                self._share(fifo, shared is None)
            else:
                self._connect(fifo)

    def is_open(self) -> bool:
        """Returns whether some fifo ends where the file does not say what happens."""
        return any(pool.free[0].count.unmodelled_peer for pool in self.all)

    def _add(self, fifo: Fifo, end: int, depth: int, slices: list[tuple[int, int]] | None = None) -> Pool:
        pool = Pool(self._wiring.run, fifo, end, depth, slices)
        self.all.append(pool)
        self._wiring.run.semaphores += [lock.count for lock in pool.free + pool.full]
        return pool

    def _share(self, fifo: Fifo, unsure: bool) -> None:
        depth = fifo.depths[PRODUCER]
        if unsure:
            depth = min(depth, fifo.objects_at(0, False) + fifo.objects_at(1, False))
        pool = self.at[fifo.op, 0] = self.at[fifo.op, 1] = self._add(fifo, PRODUCER, depth)
        if any(tile in self._absent for tile in fifo.tiles):
            pool.leave_peer_unmodelled()

    def _connect(self, fifo: Fifo) -> None:
        wiring = self._wiring
        is_fed = self._has_host or fifo.tiles[PRODUCER].kind is not TileKind.SHIM
        ports: list[Port] = []
        for end in range(1, len(fifo.tiles)):
            if self._has_host or fifo.tiles[end].kind is not TileKind.SHIM:
                ports.append(wiring.port())
                self._channel(fifo, end, ports[-1])
                if not is_fed:
                    ports[-1].leave_peer_unmodelled()
        if is_fed:
            sender = self._channel(fifo, PRODUCER, None)
            sender.fill = fifo.op.integer("padValue") or 0
            wiring.connect(sender, {None: Route(ports)}, fifo.tiles[PRODUCER].kind is TileKind.SHIM, False)

    def _channel(self, fifo: Fifo, end: int, port: Port | None) -> DmaChannel:
        tile = fifo.tiles[end]
        if tile.kind is TileKind.SHIM:
            channel = self._wiring.channel(fifo.name, fifo.op, tile, port)
            self.shim_ends.setdefault(fifo.op, []).append(channel)
            return channel
        channel = self._wiring.channel(f"{fifo.name} on {tile.name}", fifo.op, tile, port)
        link = fifo.links.get(end)
        if link is None:
            pool = self.at[fifo.op, end] = self._add(fifo, end, fifo.objects_at(end, self._wiring.max_buffering))
            if tile.kind is TileKind.MEM or tile in self._absent:
                pool.leave_peer_unmodelled()
        else:
            pool = self._linked[link]
        side = [] if link is None else link.outputs if end == PRODUCER else link.inputs
        slices = [side.index(fifo)] if len(side) > 1 else list(range(len(pool.slices)))
        first = 0 if end == PRODUCER else pool.first_free
        objects = pool.objects[first:] + pool.objects[:first]
        ring = [_descriptor(fifo, end, pool, view, index) for view in objects for index in slices]
        for index in slices:
            (pool.free if end == PRODUCER else pool.full)[index].count.providers.append(channel)
        limited = end == PRODUCER or fifo.tiles[PRODUCER].kind is TileKind.SHIM
        rounds = fifo.rounds if limited else None
        if rounds and len(objects) != fifo.depths[end]:
            self.unclear_rounds = fifo.op
        job = Job(fifo.op, fifo.name, ring, rounds or 1, None if rounds else 0)
        job.period = job.period if rounds else len(slices)
        channel.push(job)
        return channel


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
