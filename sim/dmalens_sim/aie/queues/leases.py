"""Follows which task holds which descriptor id along one run of a sequence."""

from collections import deque
from collections.abc import Callable

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import MM2S, Channel
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.ids import IdTable, Lease, id_range
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tasks import descriptors_of
from dmalens_sim.aie.model.tiles import tile_of_channel
from dmalens_sim.aie.queues.events import Event, Fault, Trace
from dmalens_sim.aie.queues.queue import Push

Recorder = Callable[[Fault, Op, Channel, list[Op], int], Event]


class Leases:
    def __init__(self, target: Target, static: dict[object, dict[int, Op]], trace: Trace, record: Recorder) -> None:
        self._target = target
        self._static = static
        self._trace = trace
        self._record = record
        self._tables: dict[object, IdTable] = {}
        self._by_channel: dict[object, IdTable | None] = {}
        self._in_flight: dict[object, deque[tuple[Lease, Push]]] = {}  # by channel key, while it has any

    def _table(self, op: Op, channel: Channel, key: object) -> IdTable | None:
        if key not in self._by_channel:
            tile = tile_of_channel(op, channel, self._target)
            self._by_channel[key] = None if tile is None else self._table_of(tile)
        table = self._by_channel[key]
        return None if table is None or table.exhausted else table

    def _table_of(self, tile: Tile) -> IdTable | None:
        limits, key = self._target.architecture.tiles.get(tile.kind), tile.key()
        if limits is not None and key not in self._tables:
            self._tables[key] = IdTable(tile, limits, self._static.get(key, {}))
        return self._tables.get(key)

    def configure(self, lease: Lease, channel: Channel, key: object) -> None:
        op = lease.op
        table = self._table(op, channel, key)
        if table is None or op.get("bd_id") is not None:  # an id from the run-time pool
            return
        descriptors = [one for one in descriptors_of(op) if one.get("bd_id_val") is None]
        for descriptor in descriptors:
            number = descriptor.integer("bd_id")
            holder = None if number is None else table.holder(number)
            if number is not None and holder is not None:
                self._record(Fault.ID_TAKEN, op, channel, [descriptor], number).cause = holder
            elif number is not None:
                self._take(table, number, lease, descriptor, channel)
        for descriptor in descriptors:
            if descriptor.get("bd_id") is None:
                number = table.lowest_free(channel.index)
                if number is None:
                    self._run_out(table, lease, channel)
                    return
                self._take(table, number, lease, descriptor, channel)

    def _take(self, table: IdTable, number: int, lease: Lease, descriptor: Op, channel: Channel) -> None:
        earlier = table.last_user.get(number)
        if earlier is not None and earlier.last_push is not None and earlier.covered_by is None:
            is_memcpy = not earlier.ids
            if descriptor.get("bd_id") is not None if is_memcpy else earlier.freed_by is not None:
                event = self._record(Fault.ID_REUSED, lease.op, channel, [descriptor], number)
                event.cause, event.leases = earlier.freed_by, [earlier]
        table.take(number, lease)
        self._trace.ids.setdefault(descriptor, {})[number] = None

    def _run_out(self, table: IdTable, lease: Lease, channel: Channel) -> None:
        allowed = id_range(table.limits, channel.index)
        static = [op for number, op in table.static.items() if number in allowed]
        event = self._record(Fault.IDS_EXHAUSTED, lease.op, channel, static, len(allowed))
        event.leases = [one for number, one in table.held.items() if number in allowed]
        table.exhausted = True

    def write(self, memcpy: Op, channel: Channel, key: object) -> Lease:
        """A memcpy names its id, and holds it against nobody."""
        lease, table, number = Lease(memcpy), self._table(memcpy, channel, key), memcpy.integer("id")
        if table is not None and number is not None:
            table.last_user[number] = lease
        return lease

    def release(self, lease: Lease) -> None:
        if lease.table is not None:
            lease.table.give_back(lease)

    def pushed(self, lease: Lease, push: Push, key: object, guarded_depth: int) -> None:
        """A guarded push waits for room, which shows that the one a whole queue before it has finished."""
        lease.last_push, lease.covered_by, lease.proven = push, None, False
        pending = self._in_flight.get(key)
        if pending is None:
            pending = self._in_flight[key] = deque()
        pending.append((lease, push))
        if guarded_depth:
            _cover(pending, push.number - guarded_depth - 1, push.op, True)

    def waited(self, wait: Op, channel: Channel, key: object, finished: int) -> None:
        """An output may have needed every transfer before it."""
        own = self._in_flight.pop(key, None)
        if channel.direction != MM2S:
            self.assume_finished(wait)
        if own is not None:
            _cover(own, finished, wait, True)
            if own:
                self._in_flight[key] = own

    def assume_finished(self, cause: Op) -> None:
        for pending in self._in_flight.values():
            _cover(pending, None, cause, False)
        self._in_flight.clear()

    def finish(self) -> None:
        for table in self._tables.values():
            self._trace.unreleased.update({lease.op: lease for lease in table.held.values()})

    def forget(self) -> None:
        self._tables, self._by_channel, self._in_flight = {}, {}, {}

    def state(self) -> object:
        """Equal after two rounds of a loop that leaks no id."""
        return {key: len(table.held) for key, table in self._tables.items() if table.held and not table.exhausted}


def _cover(pending: "deque[tuple[Lease, Push]]", up_to: int | None, wait: Op, proven: bool) -> None:
    while pending and (up_to is None or pending[0][1].number <= up_to):
        lease, push = pending.popleft()
        if lease.last_push is push:
            lease.covered_by, lease.proven = wait, proven
