"""Which device an op runs on, and which channel it names."""

from typing import Final

from dmalens_parser.attributes import SymbolAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup
from dmalens_parser.walks import is_fragment, with_inner
from dmalens_sim.aie.model.targets import DEFAULT_TARGET, TARGETS, Target, TileKind
from dmalens_sim.model.folding import Numbers

S2MM: Final = "S2MM"
MM2S: Final = "MM2S"

# The name that lowering gives a fifo's shim end.
SHIM_SUFFIX: Final = "_shim_alloc"


def target_of(op: Op, assumed: str | None) -> Target | None:
    """Returns the op's device. The one named `assumed` stands in where the file names none that is known."""
    fallback = TARGETS.get(assumed or "")
    device = op if op.spec.effect is Aie.DEVICE else op.enclosing(Aie.DEVICE)
    if device is not None:
        return TARGETS.get(device.string("device") or "", fallback)
    # An op that is not declared may be a device whose name is half typed.
    is_in_unknown = op.spec.effect is Effect.UNKNOWN or op.enclosing(Effect.UNKNOWN) is not None
    return fallback or (None if is_fragment(op) or is_in_unknown else DEFAULT_TARGET)


class Channel:
    """A part that is None has been left to the compiler, or could not be read."""

    def __init__(self, column: int | None, row: int | None, direction: str | None, index: int | None) -> None:
        self.column = column
        self.row = row
        self.direction = direction
        self.index = index
        self.symbol: str | None = None
        self.declaration: Op | None = None  # the fifo, or the op that gives its tile and number
        self.owner: Op | None = None  # the fifo or unplaced tile that sets it apart from others

    def is_placed(self) -> bool:
        return not (self.column is None or self.row is None or self.direction is None or self.index is None)

    def key(self) -> object:
        """Returns a key that is equal for two that are sure to be one channel."""
        if self.owner is None and not self.is_placed():
            return self.symbol or self
        return (self.column, self.row, self.direction, self.index, None if self.is_placed() else self.owner)

    def may_be(self, other: "Channel") -> bool:
        """Returns whether the compiler could make the two one channel."""
        if self.owner is not None and other.owner is not None and not (self.is_placed() or other.is_placed()):
            return self.key() == other.key()
        on_one_tile = _agree(self.column, other.column) and _agree(self.row, other.row)
        return on_one_tile and _agree(self.direction, other.direction) and _agree(self.index, other.index)

    def kind(self, target: Target) -> TileKind | None:
        return None if self.row is None else target.kind_of_row(self.row)

    def describe(self) -> str:
        if self.symbol is not None:
            return f"`@{self.symbol}`"
        if self.column is not None and self.row is not None:
            return f"{self.direction} channel {self.index} of tile ({self.column}, {self.row})"
        named = self.owner.results[0].definition.name if self.owner and self.owner.results else "?"
        return f"{self.direction} channel {self.index} of `{named}`"


def _agree(first: object, second: object) -> bool:
    return first is None or second is None or first == second


def _on_tile(tile: Value | None, direction: str | None, index: int | None) -> Channel:
    channel = Channel(None, None, direction, index)
    if tile is not None and tile.is_result and tile.owner.effect() is Aie.TILE:
        op = channel.owner = tile.owner
        channel.column = op.integer("col")
        channel.row = 0 if (op.string("tile_type") or "").startswith("Shim") else op.integer("row")
    return channel


def _of_fifo(fifo: Op) -> Channel:
    ends = [_on_tile(fifo.operand("producer"), MM2S, None)]
    ends += [_on_tile(consumer, S2MM, None) for consumer in fifo.operand_list("consumers")]
    shims = [end for end in ends if end.row == 0]
    channel = shims[0] if len(shims) == 1 else Channel(None, 0, None, None)
    channel.owner = fifo
    return channel


def _written(op: Op) -> Channel:
    direction, index = op.string("direction"), op.integer("channel")
    if op.get("tile") is not None:
        return _on_tile(op.operand("tile"), direction, index)
    if op.get("col") is not None:
        return Channel(op.integer("col"), 0, direction, index)
    return Channel(op.integer("column"), op.integer("row"), direction, index)


def channel_symbol(op: Op) -> SymbolAttr | None:
    field = "symbol" if op.spec.effect is Aie.WAIT else "alloc" if "alloc" in op.spec.fields else "metadata"
    return op.symbol(field)


def channel_of(op: Op, scope: Op | None = None) -> Channel:
    """Returns the channel of a configure, memcpy, push, reset, allocation or `dma_wait`.

    A name is looked up from `scope`, which is the op itself unless another device has been loaded.
    """
    symbol = channel_symbol(op)
    named = op if symbol is None else _declaration(scope or op, symbol.name)
    if named is None:
        channel = Channel(None, None, None, None)
    else:
        channel = _of_fifo(named) if named.effect() is Aie.FIFO else _written(named)
    channel.symbol, channel.declaration = None if symbol is None else symbol.name, named
    return channel


def _declaration(user: Op, name: str) -> Op | None:
    fifo = None
    for named in lookup(user, name) or lookup(user, name.removesuffix(SHIM_SUFFIX)):
        if named.effect() is Aie.ALLOCATION:
            return named
        fifo = named if named.effect() is Aie.FIFO else fifo
    return fifo


def synced_channel(op: Op, numbers: Numbers) -> Channel:
    """Returns the channel that a sync gives by its numbers. One over several columns or rows leaves those open."""
    direction = numbers.field(op, "direction")
    column = numbers.field(op, "column") if numbers.field(op, "column_num") == 1 else None
    row = numbers.field(op, "row") if numbers.field(op, "row_num") == 1 else None
    way = None if direction is None else MM2S if direction else S2MM
    return Channel(column, row, way, numbers.field(op, "channel"))


def controlled_tiles(container: Op) -> list[Channel]:
    """Tiles that take control packets. The host can push onto their queues with no op to show it."""
    flows = [op for region in container.regions for op in region.entries if op.spec.name == "aie.packet_flow"]
    found: list[Channel] = []
    for end in with_inner(flows):
        if end.spec.name == "aie.packet_dest" and end.string("bundle") in ("TileControl", "Ctrl"):
            found.append(_on_tile(end.operand("tile"), None, None))
            found[-1].owner = None
    return found
