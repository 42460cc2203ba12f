"""Object fifos and links as they are declared, and how many objects each end really gets."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, SymbolAttr, TypeAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.read_types import type_inside
from dmalens_parser.symbols import lookup, resolve_alias
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model.design import Design, Tile, declared, integers, items, pairs, size_on_array, stored
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.engine.agents import UndecidedError

PRODUCER: Final = 0

MAX_DEPTH: Final = 1024
_PORTS: Final = ("aie_stream", "prod_port", "cons_ports")


class Fifo:
    """Its ends are numbered from the producer, 0."""

    def __init__(self, design: Design, op: Op) -> None:
        self.op = op
        self.name = f"`@{op.string('sym_name')}`"
        values = [op.operand("producer"), *op.operand_list("consumers")]
        self.tiles = [design.tile_of(op, value) for value in values]
        self.depths = integers(op, op.get("elemNumber"))
        self.listed = isinstance(resolve_alias(op, op.get("elemNumber")), ArrayAttr)
        self.type = object_type(op, op.get("elemType"))
        self.consumer_type = object_type(op, op.get("consumerElemType") or op.get("elemType"))
        older = op.integer("memtile_repeat")
        self.repeats = op.integer("repeat_count") or (1 if older is None else older + 1)
        self.rounds = op.integer("iter_count")
        self.initial = items(op, op.get("initValues"))
        self.padding = pairs(op, op.get("padDimensions"))
        self.largest_acquire = [0] * len(self.tiles)
        self.links: dict[int, Link] = {}  # by end
        self.allocated = False
        if not self.listed:
            self.depths *= len(self.tiles)
        if len(self.depths) != len(self.tiles) or not all(0 <= depth <= MAX_DEPTH for depth in self.depths):
            raise UndecidedError(op, "the depths of this fifo do not fit its ends")

    def is_on_stream_port(self) -> bool:
        op = self.op
        ports = [op.get(field) for field in _PORTS]
        return any(port is not None and "DMA" not in op.syntax.text[port.start : port.end] for port in ports)

    def end_on(self, tile: Tile, port: str | None) -> int | None:
        ends = [PRODUCER] if port == "Produce" else range(1, len(self.tiles))
        return next((end for end in ends if self.tiles[end].key() == tile.key()), None)

    def type_at(self, end: int) -> ShapedType:
        return self.type if end == PRODUCER else self.consumer_type

    def bytes_at(self, end: int) -> int:
        return size_on_array(self.type_at(end))

    def layout(self, end: int) -> list[tuple[int, int]]:
        op = self.op
        if end == PRODUCER:
            return pairs(op, op.get("dimensionsToStream"))
        layouts = items(op, op.get("dimensionsFromStreamPerConsumer"))
        if op.syntax.generic:
            return pairs(op, layouts[end - 1]) if end <= len(layouts) else []
        # The custom form lists only the consumers that have one.
        consumers = items(op, op.get("consumers"))
        after = consumers[end].start if end < len(consumers) else op.syntax.end
        return next((pairs(op, one) for one in layouts if consumers[end - 1].end <= one.start < after), [])

    def is_in_shared_memory(self) -> bool | None:
        """Returns whether the fifo needs no DMA, or None if that depends on where its tiles are placed."""
        op, tiles = self.op, self.tiles
        transport = op.get("transport")
        by_dma = flag(op, "via_DMA") or (
            transport is not None and "dma" in op.syntax.text[transport.start : transport.end]
        )
        plain = not (self.layout(0) or self.layout(len(tiles) - 1) or self.links or self.repeats > 1 or by_dma)
        on_cores = all(tile.kind is TileKind.CORE for tile in tiles)
        if len(tiles) != 2 or not plain or not on_cores or self.consumer_type is not self.type:
            return False
        return self.allocated or tiles[0].is_next_to(tiles[1])

    def objects_at(self, end: int, max_buffering: bool) -> int:
        """Returns how many the pool of a DMA end really gets."""
        declared_depth, largest = self.depths[end], self.largest_acquire[end]
        if largest == 0 or (end == PRODUCER and self.initial) or (self.listed and end != PRODUCER):
            return declared_depth
        sized = 1 if declared_depth == 1 and largest == 1 else largest + 1
        # For a listed producer, the documentation and the lowering disagree.
        if self.listed or self.is_in_shared_memory() is None:
            return max(sized, declared_depth) if max_buffering else max(min(sized, declared_depth), largest)
        return sized


class Link:
    """One pool between the fifos that end on a tile and those that begin there."""

    def __init__(self, op: Op, fifos: dict[Op, Fifo]) -> None:
        self.op = op
        self.inputs = [fifos[one] for one in linked(op, "fifoIns") if one in fifos]
        self.outputs = [fifos[one] for one in linked(op, "fifoOuts") if one in fifos]
        if not self.inputs or not self.outputs or (len(self.inputs) > 1 and len(self.outputs) > 1):
            raise UndecidedError(op, "a link must join, distribute or forward")
        self.tile: Tile = self.outputs[0].tiles[PRODUCER]
        for fifo in self.inputs + self.outputs:
            ends = [PRODUCER] if fifo in self.outputs else list(range(1, len(fifo.tiles)))
            ends = [end for end in ends if fifo.tiles[end] is self.tile and end not in fifo.links]
            if not ends or fifo.allocated:
                raise UndecidedError(op, "only a link through one tile's own DMA is simulated")
            fifo.links[ends[0]] = self
        first, output = self.inputs[0], self.outputs[0]
        larger = output.bytes_at(PRODUCER) > first.bytes_at(1) and not output.padding
        self.owner = (
            output if len(self.inputs) > 1 or (len(self.outputs) == 1 and (larger or output.initial)) else first
        )
        self.owner_end = self.end_of(self.owner)

    def end_of(self, fifo: Fifo) -> int:
        return next(end for end, link in fifo.links.items() if link is self)

    def slices(self) -> list[tuple[int, int]]:
        """Returns the offset and length of each, in bytes."""
        total, unit = self.owner.bytes_at(self.owner_end), stored(self.owner.type.element).size
        many = self.inputs if len(self.inputs) > 1 else self.outputs
        if len(many) == 1:
            return [(0, total)]
        given = integers(self.op, self.op.get("src_offsets" if many is self.inputs else "dst_offsets"))
        starts = [offset * unit for offset in given]
        if not starts:
            starts = [sum([fifo.bytes_at(PRODUCER) for fifo in many[:index]]) for index in range(len(many))]
        ends = [*starts[1:], total]
        if len(starts) != len(many) or any(starts[index] >= ends[index] for index in range(len(starts))):
            raise UndecidedError(self.op, "the offsets of this link do not divide its object in order")
        return [(start, ends[index] - start) for index, start in enumerate(starts)]


def fifos_of(design: Design) -> tuple[dict[Op, Fifo], list[Link]]:
    fifos = {op: Fifo(design, op) for op in design.named("aie.objectfifo")}
    for op, one in fifos.items():
        if one.is_on_stream_port():
            raise UndecidedError(op, "a fifo on a core's stream port is not simulated")
    for op in design.named("aie.objectfifo.allocate"):
        fifo = fifos.get(declared(op, "objFifo_name") or op)
        if fifo is not None:
            fifo.allocated = True
    return fifos, [Link(op, fifos) for op in design.named("aie.objectfifo.link")]


def linked(link: Op, field: str) -> list[Op | None]:
    """Returns the fifos on one side of a link, with None for a name that is not a fifo's."""
    names = [item.name for item in items(link, link.get(field)) if isinstance(item, SymbolAttr)]
    return [next((op for op in lookup(link, name) if op.effect() is Aie.FIFO), None) for name in names]


def object_type(op: Op, attr: Attr | None) -> ShapedType:
    found = type_inside(attr.type) if isinstance(attr, TypeAttr) else None
    if not isinstance(found, ShapedType) or not size_on_array(found):
        raise UndecidedError(op, "the size of this fifo's objects is not known")
    return found
