"""Buffer descriptor ids, handed out as the compiler does: the pinned ones first, then the lowest free."""

from typing import Generic, TypeVar

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import PROGRAMS, Tile
from dmalens_sim.aie.model.programs import chains_of
from dmalens_sim.aie.model.targets import Target, TileLimits
from dmalens_sim.aie.model.tasks import descriptors_of
from dmalens_sim.aie.model.tiles import tile_of


def id_range(limits: TileLimits, channel: int | None) -> range:
    first, last = (0, limits.descriptors - 1) if channel is None else limits.descriptor_ids(channel)
    return range(first, last + 1)


def static_ids(container: Op, target: Target) -> dict[object, dict[int, Op]]:
    """Returns the descriptors of each tile's DMA programs, by `Tile.key` and id. Some may find no id."""
    found: dict[object, dict[int, Op]] = {}
    for program in [op for region in container.regions for op in region.entries if op.spec.name in PROGRAMS]:
        tile = tile_of(program, target)
        if tile is None:
            continue
        taken = found.setdefault(tile.key(), {})
        table: IdTable[Lease] = IdTable(tile, target.architecture.tiles[tile.kind], taken)
        channels = {op: chain.index for chain in chains_of(program) for op in chain.descriptors}
        for op in sorted(channels, key=_is_unpinned):
            number = table.lowest_free(channels[op]) if _is_unpinned(op) else op.integer("bd_id")
            if number is not None:
                taken.setdefault(number, op)
    return found


def _is_unpinned(descriptor: Op) -> bool:
    return descriptor.get("bd_id") is None


def wanted_ids(configure: Op) -> list[tuple[Op, int | None]]:
    """Returns each descriptor that needs an id, with the one that it is pinned to. The pinned ones come first."""
    if configure.get("bd_id") is not None:  # That is an id from the run-time pool.
        return []
    wanted = [(one, one.integer("bd_id")) for one in descriptors_of(configure) if one.get("bd_id_val") is None]
    return [pair for pair in wanted if pair[1] is not None] + [pair for pair in wanted if _is_unpinned(pair[0])]


class Lease:
    """One use of some ids: an execution of a configure, a memcpy or a raw push."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.ids: list[int] = []  # those that it holds until it is freed


AnyLease = TypeVar("AnyLease", bound=Lease)


class Grant(Generic[AnyLease]):
    """The id that one descriptor of a task gets."""

    def __init__(self, descriptor: Op, number: int, holder: Op | None, overwritten: list[AnyLease]) -> None:
        self.descriptor = descriptor
        self.number = number
        self.holder = holder  # what already holds a pinned id, which is then not granted
        self.overwritten = overwritten


class IdTable(Generic[AnyLease]):
    """Keeps who holds each id of one tile, and who wrote it last.

    Compilers differ in whether they choose an id that a memcpy names. So only a pinned id can clash with one.
    """

    def __init__(self, tile: Tile, limits: TileLimits, static: dict[int, Op]) -> None:
        self.tile = tile
        self.limits = limits
        self.static = static
        self.held: dict[int, AnyLease] = {}
        self.exhausted = False
        self._last_task: dict[int, AnyLease] = {}
        self._last_named: dict[int, AnyLease] = {}

    def assign(
        self, lease: AnyLease, wanted: list[tuple[Op, int | None]], channel: int | None
    ) -> list[Grant[AnyLease]]:
        """Gives a task its ids. It stops, and is `exhausted`, when none is left."""
        grants: list[Grant[AnyLease]] = []
        for descriptor, pinned in wanted:
            number = self.lowest_free(channel) if pinned is None else pinned
            if number is None:
                self.exhausted = True
                break
            if pinned is None:
                grants.append(Grant(descriptor, number, None, self._take(number, lease)))
            else:
                holder = self.held[number].op if number in self.held else self.static.get(number)
                overwritten = [] if holder else self._take(number, lease) + self.write(number, lease)
                grants.append(Grant(descriptor, number, holder, list(dict.fromkeys(overwritten))))
        return grants

    def lowest_free(self, channel: int | None) -> int | None:
        for number in id_range(self.limits, channel):
            if number not in self.held and number not in self.static:
                return number
        return None

    def _take(self, number: int, lease: AnyLease) -> list[AnyLease]:
        earlier = self._last_task.get(number)
        self.held[number] = self._last_task[number] = lease
        lease.ids.append(number)
        return [] if earlier is None else [earlier]

    def write(self, number: int, lease: AnyLease | None) -> list[AnyLease]:
        """Writes an id that the text names, without holding it. Returns the lease that it overwrites, if any."""
        earlier = self._last_named.pop(number, None)
        if lease is not None:
            self._last_named[number] = lease
        return [] if earlier is None else [earlier]

    def give_back(self, lease: AnyLease) -> None:
        for number in lease.ids:
            if self.held.get(number) is lease:
                del self.held[number]


class IdTables(Generic[AnyLease]):
    """The tables of a device's tiles, each made when it is first asked for."""

    def __init__(self, target: Target, static: dict[object, dict[int, Op]]) -> None:
        self.by_tile: dict[object, IdTable[AnyLease]] = {}
        self._target = target
        self._static = static

    def of(self, tile: Tile) -> IdTable[AnyLease] | None:
        limits, key = self._target.architecture.tiles.get(tile.kind), tile.key()
        if limits is not None and key not in self.by_tile:
            self.by_tile[key] = IdTable(tile, limits, self._static.get(key, {}))
        return self.by_tile.get(key)
