"""A device's tiles with their budgets, and what connects them."""

from collections import Counter
from itertools import chain

from dmalens_analysis.aie.ide.uses import Use, ids_of_sequences, uses_of
from dmalens_analysis.aie.pictures import connections as wires
from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.subjects import File
from dmalens_analysis.wording import plain
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.budgets import Budgets, Resource
from dmalens_sim.aie.model.design import Design, Tile
from dmalens_sim.aie.model.routes import Routes
from dmalens_sim.aie.model.targets import Target, TileKind
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.hazards import counted

_GAUGES = {
    Resource.MEMORY: "memory",
    Resource.DESCRIPTORS: "BDs",
    Resource.LOCKS: "locks",
    Resource.MM2S: "MM2S",
    Resource.S2MM: "S2MM",
}
_UNPLACED_CORES_IN_A_COLUMN = 4


def device_of(op: Op) -> Op | None:
    """The oldest designs lie in a module, with no device around them."""
    holder = op if op.spec.container else op.enclosing(Aie.DEVICE) or op.parent
    return holder if holder is not None and holder.regions else None


def _gauge(use: Use) -> Data:
    numbers = {"used": use.used, "uncertain": use.uncertain, "limit": use.limit}
    return {"short": _GAUGES[use.resource], "name": use.resource.value, "text": use.describe()} | numbers


def _cells(tiles: list[Tile], target: Target) -> dict[object, tuple[int, int]]:
    """A tile that is not placed yet takes a free cell in the rows of its kind."""
    cells = {tile.key(): (tile.column, tile.row) for tile in tiles if tile.column is not None and tile.row is not None}
    taken = set(cells.values())
    first_rows = {TileKind.SHIM: 0, TileKind.MEM: 1, TileKind.CORE: 1 + target.mem_rows}
    counts = Counter(tile.kind for tile in tiles)
    abreast = max(counts[TileKind.SHIM], counts[TileKind.MEM], -(-counts[TileKind.CORE] // _UNPLACED_CORES_IN_A_COLUMN))
    for tile in [tile for tile in tiles if tile.key() not in cells]:
        column, row = tile.column or 0, first_rows[tile.kind]
        while (column, row) in taken:
            is_last = tile.column is not None or column + 1 >= abreast
            column, row = (tile.column or 0, row + 1) if is_last and tile.kind is TileKind.CORE else (column + 1, row)
        cells[tile.key()] = column, row
        taken.add((column, row))
    return cells


def _connections(design: Design, budgets: Budgets) -> tuple[list[wires.Connection], list[str]]:
    """Returns the connections, and what could not be drawn."""
    found = [*wires.fifo_connections(budgets), *wires.cascade_connections(design)]
    missing: list[str] = []
    try:
        found += wires.flow_connections(Routes(design))
    except UndecidedError as obstacle:
        missing.append(f"the flows ({obstacle.reason})")
    entries = design.device.regions[0].entries
    unread = [op for op in entries if "fifo" in op.syntax.name.lower() and op.effect() in (Aie.FIFO, Effect.UNKNOWN)]
    if count := len(unread) - len(budgets.fifos):
        missing.append(f"{counted(count, 'fifo op')} that could not be read")
    return [connection for connection in found if len(connection.ends) > 1], missing


def grid_of(device: Op, file: File) -> Data | None:
    target, lines = target_in(file, device), file.document.lines()
    if target is None or not any(op.effect() is Aie.TILE for op in device.regions[0].entries):
        return None
    design = Design(device, target, to_run=False)
    budgets = Budgets(design)
    connections, missing = _connections(design, budgets)
    for tile in [tile for connection in connections for tile in chain(connection.ends, *connection.legs)]:
        budgets.of(tile)
    numbers = {key: index for index, key in enumerate(budgets.by_tile)}
    cells = _cells([budget.tile for budget in budgets.by_tile.values()], target)
    sequence_ids = ids_of_sequences(design, file.legacy)
    linked = wires.links_between(connections, design)
    tiles = [
        {
            "name": plain(budget.tile.name),
            "kind": budget.tile.kind.name.lower(),
            "placed": budget.tile.column is not None and budget.tile.row is not None,
            "cell": cells[key],
            "budgets": [_gauge(use) for use in uses_of(budget, sequence_ids[key])],
            "written": [value.name() for value in budget.tile.op.results if budget.tile.op.effect() is Aie.TILE],
            **place(budget.tile.op, lines),
        }
        for key, budget in budgets.by_tile.items()
    ]
    drawn = [
        {
            "kind": one.kind,
            "name": plain(one.name),
            "detail": plain(one.detail),
            "source": numbers[one.ends[0].key()],
            "targets": list(dict.fromkeys(numbers[end.key()] for end in one.ends[1:])),
            "legs": [[numbers[tile.key()] for tile in leg] for leg in one.legs],
            "linked": others,
            "family": family,
            **place(one.op, lines),
        }
        for one, others, family in zip(connections, linked, wires.families(connections, linked), strict=True)
    ]
    note = f"Not drawn: {' and '.join(missing)}." if missing else ""
    return {"device": target.name, "tiles": tiles, "connections": drawn, "note": note} if tiles else None
