"""A device's tiles with their budgets, and the fifos and flows between them."""

import re
from collections import Counter, defaultdict

from dmalens.views.places import Data, place, plain
from dmalens_analysis.wording import count_of
from dmalens_parser.binder import is_container
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.budgets import Budget, Budgets, Resource
from dmalens_sim.aie.design import Design, Tile, tile_behind
from dmalens_sim.aie.fifos import Fifo
from dmalens_sim.aie.routes import End, Routes
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.targets import Target, TileKind

_GAUGES = {
    Resource.MEMORY: ("memory", "memory"),
    Resource.DESCRIPTORS: ("BDs", "static descriptors"),
    Resource.LOCKS: ("locks", "locks"),
    Resource.MM2S: ("MM2S", "MM2S channels"),
    Resource.S2MM: ("S2MM", "S2MM channels"),
}
_UNPLACED_ABREAST = 4


def device_of(op: Op) -> Op | None:
    """The oldest designs lie in a module, with no device around them."""
    holder = op if is_container(op) else op.enclosing(Effect.DEVICE) or op.parent
    return holder if holder is not None and holder.regions else None


def _gauges(budget: Budget) -> list[Data]:
    """What only some compilers would take is left out, so that a tile shown as too full is."""
    return [
        {
            "short": short,
            "name": name,
            "used": sum(holding.amount for holding in budget.holdings[resource] if holding.sure),
            "limit": budget.capacity(resource),
            "inBytes": resource is Resource.MEMORY,
        }
        for resource, (short, name) in _GAUGES.items()
        if budget.capacity(resource)
    ]


def _cells(tiles: list[Tile], target: Target) -> dict[object, tuple[int, int]]:
    """A tile that is not placed yet takes a free cell in the rows of its kind."""
    cells = {tile.key(): (tile.column, tile.row) for tile in tiles if tile.column is not None and tile.row is not None}
    taken = set(cells.values())
    first_rows = {TileKind.SHIM: 0, TileKind.MEM: 1, TileKind.CORE: 1 + target.mem_rows}
    counts = Counter(tile.kind for tile in tiles)
    abreast = max(counts[TileKind.SHIM], counts[TileKind.MEM], -(-counts[TileKind.CORE] // _UNPLACED_ABREAST))
    for tile in [tile for tile in tiles if tile.key() not in cells]:
        column, row = tile.column or 0, first_rows[tile.kind]
        while (column, row) in taken:
            is_last = tile.column is not None or column + 1 >= abreast
            column, row = (tile.column or 0, row + 1) if is_last and tile.kind is TileKind.CORE else (column + 1, row)
        cells[tile.key()] = column, row
        taken.add((column, row))
    return cells


def _families(names: list[str], linked: list[list[int]]) -> list[int]:
    """Fifos that are linked, or whose names differ only in digits, carry the same kind of data."""
    stems = [re.sub(r"\d+", "", name) for name in names]
    alike: dict[str, list[int]] = defaultdict(list)
    for index, stem in enumerate(stems):
        alike[stem].append(index)
    families: dict[int, int] = {}
    count = 0
    for first in range(len(names)):
        pending = [] if first in families else [first]
        while pending:
            index = pending.pop()
            if index not in families:
                families[index] = count
                pending += linked[index] + alike.pop(stems[index], [])
        count += families[first] == count
    return [families[index] for index in range(len(names))]


def _port(end: End) -> str:
    return f"{end[0].name} {end[1]}:{end[2]}"


class _Grid:
    def __init__(self, design: Design, lines: Lines) -> None:
        self._design = design
        self._lines = lines
        self._budgets = Budgets(design)
        self._tiles = {key: budget.tile for key, budget in self._budgets.by_tile.items()}
        self._connections: list[tuple[Op, Data, list[Tile]]] = []
        self.note = ""
        for fifo in self._budgets.fifos.values():
            self._add_fifo(fifo)
        self._add_cascades()
        try:
            self._add_routes(Routes(design))
        except UndecidedError as obstacle:
            self.note = f"The flows are not drawn: {obstacle.reason}."
        unread = len(design.named("aie.objectfifo")) - len(self._budgets.fifos)
        self.note += f" Not drawn: {count_of(unread, 'fifo')} that could not be read." if unread else ""

    def _connect(self, op: Op, kind: str, name: str, detail: str, ends: list[Tile]) -> None:
        if len(ends) > 1:
            self._connections.append((op, {"kind": kind, "name": plain(name), "detail": plain(detail)}, ends))
        for tile in ends:
            self._tiles.setdefault(tile.key(), tile)

    def _add_fifo(self, fifo: Fifo) -> None:
        objects = self._budgets.objects
        pools = [(tile, objects[fifo.op, end]) for end, tile in enumerate(fifo.tiles) if (fifo.op, end) in objects]
        if len({depth for _, depth in pools}) > 1:
            depths = ", ".join(f"{depth} on {tile.name}" for tile, depth in pools)
        else:
            depths = str(pools[0][1] if pools else fifo.depths[0])
        kind = "shared" if fifo.is_in_shared_memory() else "fifo"
        self._connect(fifo.op, kind, fifo.name, f"{fifo.type.text}, depth {depths}", fifo.tiles)

    def _add_cascades(self) -> None:
        for op in self._design.named("aie.cascade_flow"):
            ends = [tile for end in ("source", "dest") if (tile := tile_behind(op.operand(end), self._design.target))]
            self._connect(op, "cascade", " → ".join(tile.name for tile in ends), "", ends)

    def _add_routes(self, routes: Routes) -> None:
        """One connection for each sending port and set of receivers, whichever packet ids lead there."""
        for source, by_packet in routes.outgoing.items():
            alike: dict[tuple[End, ...], list[int | None]] = defaultdict(list)
            for packet, deliveries in by_packet.items():
                alike[tuple(delivery.end for delivery in deliveries)].append(packet)
            for ends, packets in alike.items():
                first = by_packet[packets[0]][0]
                ids = ", ".join(str(packet) for packet in packets if packet is not None)
                detail = f"to {', '.join(map(_port, ends))}" + (f", with id {ids}" if first.by_packet else "")
                kind = "packet" if first.by_packet else "flow"
                self._connect(first.op, kind, _port(source), detail, [source[0], *(end[0] for end in ends)])

    def _linked(self) -> list[list[int]]:
        numbers = {op: index for index, (op, _, _) in enumerate(self._connections)}
        linked: list[list[int]] = [[] for _ in self._connections]
        for link in self._design.named("aie.objectfifo.link"):
            members = [numbers[op] for name in link.syntax.symbols for op in lookup(link, name.name) if op in numbers]
            for index in members:
                linked[index] += [other for other in members if other != index]
        return linked

    def data(self) -> Data:
        target, linked = self._design.target, self._linked()
        numbers = {key: index for index, key in enumerate(self._tiles)}
        cells = _cells(list(self._tiles.values()), target)
        # A flow has no name of its own, so its colour tells from which kind of tile and port it comes.
        names = [
            one["name"] if one["kind"] in ("fifo", "shared") else f"{ends[0].kind.name} {one['name']}"
            for _, one, ends in self._connections
        ]
        tiles = [
            {
                "name": plain(tile.name),
                "kind": tile.kind.name.lower(),
                "placed": tile.column is not None and tile.row is not None,
                "cell": cells[key],
                "budgets": _gauges(self._budgets.by_tile[key]) if key in self._budgets.by_tile else [],
            }
            | place(tile.op, self._lines)
            for key, tile in self._tiles.items()
        ]
        connections = [
            one
            | {"source": numbers[ends[0].key()], "targets": list(dict.fromkeys(numbers[end.key()] for end in ends[1:]))}
            | {"linked": others, "family": family}
            | place(op, self._lines)
            for (op, one, ends), others, family in zip(self._connections, linked, _families(names, linked), strict=True)
        ]
        return {"device": target.name, "tiles": tiles, "connections": connections, "note": self.note.strip()}


def grid_of(device: Op, target: Target | None, lines: Lines) -> Data | None:
    if target is None or not any(op.effect() is Effect.TILE for op in device.regions[0].entries):
        return None
    grid = _Grid(Design(device, target, to_run=False), lines).data()
    return grid if grid["tiles"] else None
