"""Follows which task holds which descriptor id along one run of a sequence."""

from collections import deque
from collections.abc import Callable

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import MM2S, Channel
from dmalens_sim.aie.model.ids import IdTable, IdTables, id_range
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tiles import tile_of_channel
from dmalens_sim.aie.queues.events import Event, Fault, Trace
from dmalens_sim.aie.queues.queue import Push, QueuedLease

Recorder = Callable[[Fault, Op, Channel, list[Op], int], Event]


class Leases:
    def __init__(self, target: Target, static: dict[object, dict[int, Op]], trace: Trace, record: Recorder) -> None:
        self._target = target
        self._trace = trace
        self._record = record
        self._tables: IdTables[QueuedLease] = IdTables(target, static)
        self._by_channel: dict[object, IdTable[QueuedLease] | None] = {}
        self._in_flight: dict[object, deque[tuple[QueuedLease, Push]]] = {}  # by channel key, while it has any

    def _table(self, op: Op, channel: Channel, key: object) -> IdTable[QueuedLease] | None:
        if key not in self._by_channel:
            tile = tile_of_channel(op, channel, self._target)
            self._by_channel[key] = None if tile is None else self._tables.of(tile)
        table = self._by_channel[key]
        return None if table is None or table.exhausted else table

    def configure(self, lease: QueuedLease, wanted: list[tuple[Op, int | None]], channel: Channel, key: object) -> None:
        table = lease.table = self._table(lease.op, channel, key)
        if table is None:
            return
        for grant in table.assign(lease, wanted, channel.index):
            if grant.holder is not None:
                self._record(Fault.ID_TAKEN, lease.op, channel, [grant.descriptor], grant.number).cause = grant.holder
                continue
            self._trace.ids.setdefault(grant.descriptor, {})[grant.number] = None
            for earlier in grant.overwritten:
                if earlier.may_be_running() and (earlier.freed_by is not None or not earlier.ids):
                    self._reuse(lease.op, grant.descriptor, channel, grant.number, earlier)
        if table.exhausted:
            allowed = id_range(table.limits, channel.index)
            static = [op for number, op in table.static.items() if number in allowed]
            event = self._record(Fault.IDS_EXHAUSTED, lease.op, channel, static, len(allowed))
            event.leases = [one for number, one in table.held.items() if number in allowed]

    def _reuse(self, op: Op, descriptor: Op, channel: Channel, number: int, earlier: QueuedLease) -> None:
        event = self._record(Fault.ID_REUSED, op, channel, [descriptor], number)
        event.cause, event.leases = earlier.freed_by, [earlier]

    def write(self, memcpy: Op, channel: Channel, key: object) -> QueuedLease:
        """A memcpy names its id, and holds it against nobody."""
        lease, table, number = QueuedLease(memcpy), self._table(memcpy, channel, key), memcpy.integer("id")
        if table is not None and number is not None:
            for earlier in table.write(number, lease):
                if earlier.ids and earlier.may_be_running():
                    self._reuse(memcpy, memcpy, channel, number, earlier)
        return lease

    def release(self, lease: QueuedLease) -> None:
        if lease.table is not None:
            lease.table.give_back(lease)

    def pushed(self, lease: QueuedLease, push: Push, key: object, guarded_depth: int) -> None:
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
        for table in self._tables.by_tile.values():
            self._trace.unreleased.update({lease.op: lease for lease in table.held.values()})

    def forget(self) -> None:
        self._tables.by_tile, self._by_channel, self._in_flight = {}, {}, {}

    def state(self) -> object:
        """Returns a key that is equal after two rounds of a loop that leaks no id."""
        tables = self._tables.by_tile
        return {key: len(table.held) for key, table in tables.items() if table.held and not table.exhausted}


def _cover(pending: "deque[tuple[QueuedLease, Push]]", up_to: int | None, wait: Op, proven: bool) -> None:
    while pending and (up_to is None or pending[0][1].number <= up_to):
        lease, push = pending.popleft()
        if lease.last_push is push:
            lease.covered_by, lease.proven = wait, proven
