"""Buffer descriptor ids, handed out as the compiler does: the pinned ones first, then the lowest free."""

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import PROGRAMS, Tile
from dmalens_sim.aie.model.programs import chains_of
from dmalens_sim.aie.model.targets import Target, TileLimits
from dmalens_sim.aie.model.tiles import tile_of
from dmalens_sim.aie.queues.queue import Push


def id_range(limits: TileLimits, channel: int | None) -> range:
    first, last = (0, limits.descriptors - 1) if channel is None else limits.descriptor_ids(channel)
    return range(first, last + 1)


def static_ids(container: Op, target: Target) -> dict[object, dict[int, Op]]:
    """By `Tile.key`: the descriptors of the tile's DMA programs. One that finds no id is left out."""
    found: dict[object, dict[int, Op]] = {}
    for program in [op for region in container.regions for op in region.entries if op.spec.name in PROGRAMS]:
        tile = tile_of(program, target)
        if tile is None:
            continue
        taken = found.setdefault(tile.key(), {})
        channels = {op: chain.index for chain in chains_of(program) for op in chain.descriptors}
        for op in sorted(channels, key=_is_unpinned):
            number = op.integer("bd_id")
            if number is None:
                allowed = id_range(target.architecture.tiles[tile.kind], channels[op])
                number = next((one for one in allowed if one not in taken), None)
            if number is not None:
                taken.setdefault(number, op)
    return found


def _is_unpinned(descriptor: Op) -> bool:
    return descriptor.get("bd_id") is None


class Lease:
    """One use of some ids: an execution of a configure, or of a memcpy."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.ids: list[int] = []
        self.table: IdTable | None = None
        self.last_push: Push | None = None
        self.freed_by: Op | None = None
        self.covered_by: Op | None = None  # the first wait since its last push that may have outlasted it
        self.proven = False  # that wait is sure to have


class IdTable:
    """Of one tile."""

    def __init__(self, tile: Tile, limits: TileLimits, static: dict[int, Op]) -> None:
        self.tile = tile
        self.limits = limits
        self.static = static
        self.held: dict[int, Lease] = {}
        self.last_user: dict[int, Lease] = {}
        self.exhausted = False

    def holder(self, number: int) -> Op | None:
        lease = self.held.get(number)
        return self.static.get(number) if lease is None else lease.op

    def lowest_free(self, channel: int | None) -> int | None:
        for number in id_range(self.limits, channel):
            if number not in self.held and number not in self.static:
                return number
        return None

    def take(self, number: int, lease: Lease) -> None:
        self.held[number] = self.last_user[number] = lease
        lease.ids.append(number)
        lease.table = self

    def give_back(self, lease: Lease) -> None:
        for number in lease.ids:
            if self.held.get(number) is lease:
                del self.held[number]
