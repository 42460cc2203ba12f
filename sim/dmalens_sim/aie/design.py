"""What one device declares, gathered once for all the runs of its sequences."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, DictAttr, IntAttr, SymbolAttr
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup, resolve_alias
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.targets import Target, TileKind

_PROGRAMS: Final = ("aie.mem", "aie.memtile_dma", "aie.shim_dma")
_KINDS: Final = {"CoreTile": TileKind.CORE, "MemTile": TileKind.MEM}
_NO_BEHAVIOUR: Final = ("aie.trace", "aie.configure_cascade", "aie.objectfifo_rearm_binding")
_HALF_LOWERED: Final = ("aie.objectfifo.pool", "aie.route", "aie.route_endpoint")


class Tile:
    def __init__(self, op: Op, column: int | None, row: int | None, kind: TileKind) -> None:
        self.op = op
        self.column = column
        self.row = row
        self.kind = kind
        named = op.results[0].definition.name if op.results else "?"
        self.name = f"`{named}`" if column is None or row is None else f"({column}, {row})"
        self.core: Op | None = None
        self.programs: list[Op] = []

    def is_next_to(self, other: "Tile") -> bool | None:
        """None until both are placed."""
        if self.column is None or self.row is None or other.column is None or other.row is None:
            return True if self is other else None
        return abs(self.column - other.column) + abs(self.row - other.row) <= 1


class Design:
    def __init__(self, device: Op, target: Target) -> None:
        self.device = device
        self.target = target
        self.ops: dict[str, list[Op]] = {}
        self._tiles: dict[object, Tile] = {}
        for region in device.regions:
            for op in region.blocks[0].ops:
                self._add(op)
        for op in self.named("aie.core"):
            self.tile(op).core = op
        for name in _PROGRAMS:
            for op in self.named(name):
                self.tile(op).programs.append(op)

    def _add(self, op: Op) -> None:
        name = op.syntax.name
        unknown = (
            op.effect() is Effect.UNKNOWN and name.lower().startswith("aie") and not name.startswith(_NO_BEHAVIOUR)
        )
        if unknown or op.spec.name in _HALF_LOWERED:
            raise UndecidedError(op, f"`{name}` is not simulated")
        self.ops.setdefault(op.spec.name, []).append(op)

    def named(self, name: str) -> list[Op]:
        return self.ops.get(name, [])

    def tiles(self) -> list[Tile]:
        return list(self._tiles.values())

    def tile(self, user: Op, field: str = "tile") -> Tile:
        return self.tile_of(user, user.operand(field))

    def tile_of(self, user: Op, value: Value | None) -> Tile:
        op = value.owner if value is not None and value.is_result else user
        if op.effect() is not Effect.TILE:
            inner = op.operand("tile")  # a core or a DMA program may stand for its tile
            if op is user or inner is None or inner.owner.effect() is not Effect.TILE:
                raise UndecidedError(user, "which tile this is on is not known")
            op = inner.owner
        column, row, kind = op.integer("col"), op.integer("row"), op.string("tile_type")
        if kind is not None and kind not in _KINDS:
            row = 0
        if column is not None and row is not None:
            return self.tile_at(column, row, op)
        return self._tiles.setdefault(op, Tile(op, column, row, _KINDS.get(kind or "", TileKind.SHIM)))

    def tile_at(self, column: int, row: int, op: Op) -> Tile:
        found = self._tiles.get((column, row))
        if found is None:
            found = self._tiles[column, row] = Tile(op, column, row, self.target.kind_of_row(row))
        return found


def declared(user: Op, field: str) -> Op | None:
    """The op behind an operand or a symbol."""
    symbol, value = user.get(field), user.operand(field)
    if isinstance(symbol, SymbolAttr):
        return next(iter(lookup(user, symbol.name)), None)
    return value.owner if value is not None and value.is_result else None


def display_name(op: Op) -> str:
    if op.results:
        name = op.results[0].definition.name
        if not name[1].isdigit() or op.string("sym_name") is None:
            return f"`{name}`"
    return f"`@{op.string('sym_name')}`" if op.string("sym_name") else f"this `{op.syntax.name}`"


def integers(op: Op, attr: Attr | None) -> list[int]:
    attr = resolve_alias(op, attr)
    items = attr.items if isinstance(attr, ArrayAttr) else [] if attr is None else [attr]
    return [item.value for item in items if isinstance(item, IntAttr)]


def pairs(op: Op, attr: Attr | None) -> list[tuple[int, int]]:
    """Of a list of records such as `<size = 4, stride = 1>`."""
    attr = resolve_alias(op, attr)
    found: list[tuple[int, int]] = []
    for item in attr.items if isinstance(attr, ArrayAttr) else []:
        values = [entry.value for entry in item.entries] if isinstance(item, DictAttr) else []
        numbers = [value.value for value in values if isinstance(value, IntAttr)]
        if len(numbers) == 2:
            found.append((numbers[0], numbers[1]))
    return found


def packet_id(op: Op) -> int | None:
    packet = resolve_alias(op, op.get("packet"))
    found = packet.get("pkt_id") if isinstance(packet, DictAttr) else None
    return found.value if isinstance(found, IntAttr) else None
