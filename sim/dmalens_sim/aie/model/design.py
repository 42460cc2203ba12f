"""What one device declares, gathered once for all the runs of its sequences."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, DictAttr, IntAttr, SymbolAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup, resolve_alias
from dmalens_parser.types import INDEX, ShapedType, Type
from dmalens_sim.aie.model.targets import Target, TileKind
from dmalens_sim.engine.agents import UndecidedError

PROGRAMS: Final = ("aie.mem", "aie.memtile_dma", "aie.shim_dma")
LOGICAL_KINDS: Final = {"CoreTile": TileKind.CORE, "MemTile": TileKind.MEM}
_NO_BEHAVIOUR: Final = ("aie.trace", "aie.objectfifo_rearm_binding")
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

    def key(self) -> object:
        """Returns a key that is equal for two that are sure to be one tile."""
        return self.op if self.column is None or self.row is None else (self.column, self.row)

    def describe(self) -> str:
        return f"{self.kind.value} {self.name}"

    def is_next_to(self, other: "Tile") -> bool | None:
        """Returns whether the two are neighbours, or None until both are placed."""
        if self.column is None or self.row is None or other.column is None or other.row is None:
            return True if self is other else None
        return abs(self.column - other.column) + abs(self.row - other.row) <= 1


def tile_behind(value: Value | None, target: Target) -> Tile | None:
    op = value.owner if value is not None and value.is_result else None
    if op is not None and op.effect() is not Aie.TILE:
        inner = op.operand("tile")  # a core or a DMA program may stand for its tile
        op = None if inner is None else inner.owner
    if op is None or op.effect() is not Aie.TILE:
        return None
    column, row, named = op.integer("col"), op.integer("row"), op.string("tile_type")
    if named is not None and named not in LOGICAL_KINDS:
        row = 0
    if column is not None and row is not None and (named is None or row or named not in LOGICAL_KINDS):
        kind = target.kind_of_row(row)
    else:
        kind = LOGICAL_KINDS.get(named or "", TileKind.SHIM)
    return Tile(op, column, row, kind) if kind in target.architecture.tiles else None


class Design:
    def __init__(self, device: Op, target: Target, to_run: bool = True) -> None:
        """One that is not to be run may hold anything."""
        self._to_run = to_run
        self.device = device
        self.target = target
        self.ops: dict[str, list[Op]] = {}
        self.depths: dict[Op, list[int]] = {}  # of fifos, where others than those of the text are being tried
        self._tiles: dict[object, Tile] = {}
        for region in device.regions:
            for op in region.blocks[0].ops:
                self._add(op)
        for name in ("aie.core", *PROGRAMS):
            for op in self.named(name):
                if not to_run and tile_behind(op.operand("tile"), target) is None:
                    continue
                if name == "aie.core":
                    self.tile(op).core = op
                else:
                    self.tile(op).programs.append(op)

    def _add(self, op: Op) -> None:
        name = op.syntax.name
        unknown = (
            op.effect() is Effect.UNKNOWN and name.lower().startswith("aie") and not name.startswith(_NO_BEHAVIOUR)
        )
        if self._to_run and (unknown or op.spec.name in _HALF_LOWERED):
            raise UndecidedError(op, f"`{name}` is not simulated")
        if self._to_run or op.syntax.fault is None:
            self.ops.setdefault(op.spec.name, []).append(op)

    def named(self, name: str) -> list[Op]:
        return self.ops.get(name, [])

    def tiles(self) -> list[Tile]:
        return list(self._tiles.values())

    def tile(self, user: Op, field: str = "tile") -> Tile:
        return self.tile_of(user, user.operand(field))

    def tile_of(self, user: Op, value: Value | None) -> Tile:
        tile = tile_behind(value, self.target)
        if tile is None:
            raise UndecidedError(user, "which tile this is on is not known")
        return self._tiles.setdefault(tile.key(), tile)

    def tile_at(self, column: int, row: int, op: Op) -> Tile:
        found = self._tiles.get((column, row))
        if found is None:
            found = self._tiles[column, row] = Tile(op, column, row, self.target.kind_of_row(row))
        return found


def declared(user: Op, field: str) -> Op | None:
    """Returns the op behind an operand or a symbol."""
    symbol, value = user.get(field), user.operand(field)
    if isinstance(symbol, SymbolAttr):
        return next(iter(lookup(user, symbol.name)), None)
    op = value.owner if value is not None and value.is_result else None
    named = op.symbol("name") if op is not None and op.spec.name == "aie.get_buffer" else None
    return op if named is None else next(iter(lookup(user, named.name)), None)


def display_name(op: Op) -> str:
    if op.results:
        name = op.results[0].definition.name
        if not name[1].isdigit() or op.string("sym_name") is None:
            return f"`{name}`"
    return f"`@{op.string('sym_name')}`" if op.string("sym_name") else f"this `{op.syntax.name}`"


def stored(element: Type) -> Type:
    """Returns an element as the array holds it: `index` has 32 bits, and a block of floats is opaque bytes."""
    if "bfp16ebs" in element.text:
        block = Type(element.text)
        block.size = 9 if "v8" in element.text else 17
        return block
    return Type(element.text, 32) if element is INDEX else element


def size_on_array(found: Type | None) -> int:
    """Returns the bytes of a buffer of this type, or 0 if that is not known."""
    return (found.element_count() or 0) * stored(found.element).size if isinstance(found, ShapedType) else 0


def items(op: Op, attr: Attr | None) -> list[Attr]:
    attr = resolve_alias(op, attr)
    return attr.items if isinstance(attr, ArrayAttr) else []


def record(op: Op, attr: Attr | None) -> dict[str, int]:
    """Returns the numbers of `<size = 4, stride = 1>`."""
    attr = resolve_alias(op, attr)
    entries = attr.entries if isinstance(attr, DictAttr) else []
    return {entry.key: entry.value.value for entry in entries if isinstance(entry.value, IntAttr)}


def integers(op: Op, attr: Attr | None) -> list[int]:
    attr = resolve_alias(op, attr)
    listed = attr.items if isinstance(attr, ArrayAttr) else [] if attr is None else [attr]
    return [item.value for item in listed if isinstance(item, IntAttr)]


def pairs(op: Op, attr: Attr | None) -> list[tuple[int, int]]:
    """Returns the numbers in a list of records such as `<size = 4, stride = 1>`."""
    found: list[tuple[int, int]] = []
    for item in items(op, attr):
        values = [entry.value for entry in item.entries] if isinstance(item, DictAttr) else []
        numbers = [value.value for value in values if isinstance(value, IntAttr)]
        if len(numbers) == 2:
            found.append((numbers[0], numbers[1]))
    return found


def packet_id(op: Op) -> int | None:
    return record(op, op.get("packet")).get("pkt_id")


def loaded_by(load: Op) -> Op | None:
    """Returns the device that a `configure` or a `load_pdi` names."""
    device = declared(load, "device_ref") or declared(load, "symbol")
    return device if device is not None and device.effect() is Aie.DEVICE else None
