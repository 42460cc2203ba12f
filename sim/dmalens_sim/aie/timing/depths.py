"""The depths that can be changed in a design, in groups of pools that are copies, and what its tiles have room for."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.budgets import Budgets, Resource
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.timing.kinds import FifoEnd, Kinds
from dmalens_sim.model.hazards import with_copies

MOST_OBJECTS: Final = 64

_SCARCE: Final = (Resource.MEMORY, Resource.DESCRIPTORS, Resource.LOCKS)

Depths = tuple[int, ...]  # the objects of each group's pools


class Group:
    """Pools that are copies, each by a fifo and the end that has it."""

    def __init__(self, fifo: Fifo, end: int) -> None:
        self.pools = [(fifo, end)]
        self.objects = _objects(fifo, end)
        self.least, self.most = max([1, *_acquires(fifo, end)]), max(MOST_OBJECTS, self.objects)
        if end == PRODUCER and fifo.is_in_shared_memory() is False and fifo.largest_acquire[end]:
            # The compiler gives a core that sends one more than it acquires, whatever a list says.
            self.most = fifo.largest_acquire[end] + 1
            self.least = 1 if self.most == 2 else self.most
        self.least = min(self.least, self.objects)

    def name(self) -> str:
        fifo, end = self.pools[0]
        return with_copies(fifo.name_at(end) if fifo.is_in_shared_memory() is False else fifo.name, len(self.pools))

    def bytes_of_an_object(self) -> int:
        """Counts one in each pool."""
        return sum([fifo.bytes_at(end) for fifo, end in self.pools])

    def is_among(self, pools: set[FifoEnd]) -> bool:
        return any((fifo.op, one) in pools for fifo, end in self.pools for one in _ends_served(fifo, end))


def _ends_served(fifo: Fifo, end: int) -> list[int]:
    """One number sizes both ends of a fifo that is, or may come to be, in shared memory."""
    return [end] if fifo.is_in_shared_memory() is False else [0, 1]


def _acquires(fifo: Fifo, end: int) -> list[int]:
    return [fifo.largest_acquire[one] for one in _ends_served(fifo, end)]


def _objects(fifo: Fifo, end: int) -> int:
    if fifo.is_in_shared_memory() is not False:
        return max(fifo.depths)
    return fifo.depths[end] if end in fifo.links else fifo.timed_objects(end)


def _is_tied(fifo: Fifo) -> bool:
    """The depth of such a fifo is part of what it does."""
    has_counts = bool(fifo.initial) or fifo.rounds is not None or fifo.repeats > 1
    return has_counts or flag(fifo.op, "disable_synchronization") or any(link.window for link in fifo.links.values())


def _own_pools(fifo: Fifo) -> list[int]:
    linked = [other for link in fifo.links.values() for other in link.inputs + link.outputs]
    if any(_is_tied(one) for one in [fifo, *linked]):
        return []
    if fifo.is_in_shared_memory() is not False:
        return [PRODUCER]
    ends = [end for end, tile in enumerate(fifo.tiles) if tile.kind is not TileKind.SHIM]
    return [end for end in ends if end not in fifo.links or fifo.links[end].owner is fifo]


class Groups:
    def __init__(self, compiled: CompiledDevice) -> None:
        self._compiled = compiled
        self._fifos = list(compiled.fifos.values())
        self._written = {fifo.op: fifo.depths if fifo.listed else fifo.depths[:1] for fifo in self._fifos}
        kinds, by_kind = Kinds(compiled).ends, dict[int, Group]()
        for fifo in self._fifos:
            for end in _own_pools(fifo):
                if kinds[fifo.op, end] in by_kind:
                    by_kind[kinds[fifo.op, end]].pools.append((fifo, end))
                else:
                    by_kind[kinds[fifo.op, end]] = Group(fifo, end)
        self.all = list(by_kind.values())
        self.written: Depths = tuple([group.objects for group in self.all])
        self._shortages: dict[Depths, str] = {}
        self._used_as_written: dict[object, int] | None = None

    def memory(self, depths: Depths) -> int:
        return sum([depths[at] * group.bytes_of_an_object() for at, group in enumerate(self.all)])

    def spelt(self, depths: Depths) -> dict[Op, list[int]]:
        """Returns what each fifo that changes must declare: one depth if that will do, and else one for each end."""
        wanted: dict[Fifo, dict[int, int]] = {}
        changed: dict[Fifo, None] = {}
        for at, group in enumerate(self.all):
            for fifo, end in group.pools:
                wanted.setdefault(fifo, {})[end] = depths[at]
                changed.update({fifo: None} if depths[at] != group.objects else {})
        return {fifo.op: self._spelling(fifo, wanted[fifo]) for fifo in changed}

    def _spelling(self, fifo: Fifo, wanted: dict[int, int]) -> list[int]:
        written = self._written[fifo.op]
        if fifo.is_in_shared_memory() is not False:
            return [wanted[PRODUCER]] * len(written)
        for depth in sorted(wanted.values()) if len(written) == 1 else []:
            fifo.declare([depth])
            serves = all(_objects(fifo, end) == objects for end, objects in wanted.items())
            fifo.declare(written)
            if serves:
                return [depth]
        return [wanted.get(end, written[end % len(written)]) for end in range(len(fifo.tiles))]

    @contextmanager
    def applied(self, depths: Depths) -> Iterator[None]:
        """Runs and budgets go by those depths meanwhile, so the file need not be read again."""
        self._declare(self.spelt(depths))
        try:
            yield
        finally:
            self._declare({})

    def _declare(self, spelt: dict[Op, list[int]]) -> None:
        self._compiled.design.depths = spelt
        for fifo in self._fifos:
            fifo.declare(spelt.get(fifo.op, self._written[fifo.op]))

    def shortage(self, depths: Depths) -> str:
        """Says which tile has no room for those depths, if any. One that is overfull already may stay so."""
        if depths not in self._shortages:
            if self._used_as_written is None:
                self._used_as_written = {key: used for key, used, _, _ in self._uses(self.written)}
            before = self._used_as_written
            over = [text for key, used, most, text in self._uses(depths) if used > max(most, before.get(key, 0))]
            self._shortages[depths] = over[0] if over else ""
        return self._shortages[depths]

    def _uses(self, depths: Depths) -> list[tuple[object, int, int, str]]:
        unplaced: dict[object, int] = {}
        with self.applied(depths):
            budgets = Budgets(self._compiled.design)
            for fifo in [fifo for fifo in self._fifos if fifo.is_in_shared_memory() is None]:
                for end, tile in enumerate(fifo.tiles):  # Either tile may come to hold it.
                    unplaced[tile.key()] = unplaced.get(tile.key(), 0) + fifo.timed_objects(end) * fifo.bytes_at(end)
        uses: list[tuple[object, int, int, str]] = []
        for key, budget in budgets.by_tile.items():
            for resource in _SCARCE:
                used = budget.used(resource) + (unplaced.get(key, 0) if resource is Resource.MEMORY else 0)
                most = budget.capacity(resource)
                uses.append(
                    ((key, resource), used, most, f"{budget.tile.describe()} has only {most:,} {resource.value}")
                )
        return uses

    def with_change(self, depths: Depths, at: int, change: int) -> Depths | None:
        """Returns None if the compiler would not give the group that many objects."""
        objects = depths[at] + change
        is_possible = self.all[at].least <= objects <= self.all[at].most
        return (*depths[:at], objects, *depths[at + 1 :]) if is_possible else None

    def deeper(self, depths: Depths, pools: set[FifoEnd]) -> Depths:
        """Returns the depths with one more object in each of those pools, as far as they fit."""
        for at, group in enumerate(self.all):
            more = self.with_change(depths, at, 1) if group.is_among(pools) else None
            depths = depths if more is None or self.shortage(more) else more
        return depths
