"""Object fifos and links as they are declared, and how many objects each end really gets."""

import re
from math import prod
from typing import Final

from dmalens_parser.attributes import AliasAttr, ArrayAttr, Attr, SymbolAttr, TypeAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.read_types import type_inside
from dmalens_parser.symbols import lookup, resolve_alias
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model.design import Design, Tile, declared, integers, items, pairs, size_on_array, stored
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.patterns import Pattern

PRODUCER: Final = 0

MAX_DEPTH: Final = 1024
_TRANSPORT: Final = re.compile(r"\b(?:dma|shared_mem|auto)\b")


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
        self.declare(design.depths.get(op))
        if len(self.depths) != len(self.tiles) or not all(0 <= depth <= MAX_DEPTH for depth in self.depths):
            raise UndecidedError(op, "the depths of this fifo do not fit its ends")

    def declare(self, depths: list[int] | None) -> None:
        """Takes other depths than the text has: one for the whole fifo, or one for each end."""
        if depths is not None:
            self.listed = len(depths) > 1
            self.depths = depths if self.listed else depths * len(self.tiles)

    def is_on_stream_port(self) -> bool:
        ports = [text_of(self.op, field) for field in ("prod_port", "cons_ports")]
        return self.op.get("aie_stream") is not None or any("Core" in port for port in ports)

    def transport(self) -> str:
        found = _TRANSPORT.search(text_of(self.op, "transport"))
        return "auto" if found is None else found[0]

    def shared_depth(self, is_legacy: bool) -> int:
        """Returns how many objects the one pool has if the ends share memory."""
        return self.depths[PRODUCER] if is_legacy else max(self.depths)

    def end_on(self, tile: Tile, port: str | None) -> int | None:
        ends = [PRODUCER] if port == "Produce" else range(1, len(self.tiles))
        return next((end for end in ends if self.tiles[end].key() == tile.key()), None)

    def name_at(self, end: int) -> str:
        return f"{self.name} on {self.tiles[end].name}"

    def type_at(self, end: int) -> ShapedType:
        return self.type if end == PRODUCER else self.consumer_type

    def bytes_at(self, end: int) -> int:
        return size_on_array(self.type_at(end))

    def _written_layout(self, end: int) -> Attr | None:
        op = self.op
        if end == PRODUCER:
            return op.get("dimensionsToStream")
        layouts = items(op, op.get("dimensionsFromStreamPerConsumer"))
        if op.syntax.generic or not layouts:
            return layouts[end - 1] if end <= len(layouts) else None
        # The custom form lists only the consumers that have one.
        consumers = items(op, op.get("consumers"))
        after = consumers[end].start if end < len(consumers) else op.syntax.end
        return next((one for one in layouts if consumers[end - 1].end <= one.start < after), None)

    def layout_items(self, end: int) -> list[Attr]:
        return items(self.op, self._written_layout(end))

    def layout(self, end: int) -> list[tuple[int, int]]:
        return pairs(self.op, self._written_layout(end))

    def is_in_shared_memory(self) -> bool | None:
        """Returns whether the fifo needs no DMA, or None if that depends on where its tiles are placed."""
        op, tiles = self.op, self.tiles
        by_dma = (
            flag(op, "via_DMA") or self.transport() == "dma" or self.repeats > 1 or op.get("repeat_count") is not None
        )
        plain = not (self.layout(0) or self.layout(len(tiles) - 1) or by_dma)
        on_cores = all(tile.kind is TileKind.CORE for tile in tiles)
        if len(tiles) != 2 or not plain or not on_cores or self.consumer_type is not self.type:
            return False
        if self.links:  # The core then fills or drains the link's pool itself.
            return self.allocated and tiles[0].is_next_to(tiles[1]) is True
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

    def timed_objects(self, end: int) -> int:
        """Returns the best guess at those. A fifo that is not placed yet may come to share all that it declares."""
        return self.objects_at(end, self.is_in_shared_memory() is None)


class Window:
    """A layout that slides over several objects of a link's input. All its numbers count those objects."""

    def __init__(self, outputs: int, advance: int, span: int, padding: tuple[int, int]) -> None:
        self.outputs = outputs
        self.advance = advance
        self.span = span
        self.padding = padding  # objects of zeros, before and after
        self.objects = (outputs - 1) * advance + span - padding[0] - padding[1]

    def first(self, output: int) -> int:
        """Returns the first object that an output reads. Past the last output, none is needed any more."""
        return (
            self.objects
            if output == self.outputs
            else min(max(output * self.advance - self.padding[0], 0), self.objects)
        )

    def end(self, output: int) -> int:
        """Returns the object after the last that it reads."""
        return 0 if output < 0 else min(max(output * self.advance - self.padding[0] + self.span, 0), self.objects)


def window_of(source: Fifo, output: Fifo) -> Window | None:
    layout, each = output.layout(PRODUCER), source.consumer_type.element_count() or 0
    if len(layout) < 2 or layout[0][0] < 2 or not each or layout[0][1] % each or Pattern(0, layout).highest() < each:
        return None
    pads = output.padding if len(output.padding) == len(layout) else [(0, 0)] * len(layout)
    sizes = [size + pads[at][0] + pads[at][1] for at, (size, _) in enumerate(layout)]
    if prod(sizes[1:]) != output.type.element_count():
        return None
    return Window(layout[0][0], layout[0][1] // each, Pattern(0, layout[1:]).highest() // each + 1, pads[0])


def is_time_link(link: Op) -> bool:
    return "time" in text_of(link, "mode")


def text_of(op: Op, field: str) -> str:
    """Returns an attribute as it is written, here or in the alias that it names."""
    attr = op.get(field)
    holder = next(iter(lookup(op, attr.name)), op) if isinstance(attr, AliasAttr) else op
    attr = attr if holder is op else holder.get("value")
    return "" if attr is None else holder.syntax.text[attr.start : attr.end]


class Link:
    """One pool between the fifos that end on a tile and those that begin there."""

    def __init__(self, op: Op, fifos: dict[Op, Fifo]) -> None:
        self.op = op
        self.inputs = [fifos[one] for one in linked(op, "fifoIns") if one in fifos]
        self.outputs = [fifos[one] for one in linked(op, "fifoOuts") if one in fifos]
        if not self.inputs or not self.outputs or (len(self.inputs) > 1 and len(self.outputs) > 1):
            raise UndecidedError(op, "a link must join, distribute or forward")
        self.takes_turns = is_time_link(op)  # It moves whole objects, each from or to one of its many fifos.
        self.tile: Tile = self.outputs[0].tiles[PRODUCER]
        for fifo in self.inputs + self.outputs:
            ends = [PRODUCER] if fifo in self.outputs else list(range(1, len(fifo.tiles)))
            ends = [end for end in ends if fifo.tiles[end] is self.tile and end not in fifo.links]
            if not ends or (fifo.allocated and len(self.inputs + self.outputs) > 2):
                raise UndecidedError(op, "only a link through one tile's own DMA is simulated")
            fifo.links[ends[0]] = self
        first, output = self.inputs[0], self.outputs[0]
        is_plain = len(self.inputs) == len(self.outputs) == 1 and self.tile.kind is TileKind.MEM
        self.window = window_of(first, output) if is_plain else None
        larger = output.bytes_at(PRODUCER) > first.bytes_at(1) and not output.padding and self.window is None
        self.owner = (
            output if len(self.inputs) > 1 or (len(self.outputs) == 1 and (larger or output.initial)) else first
        )
        shared = [fifo for fifo in (first, output) if fifo.is_in_shared_memory()]
        self.owner = shared[0] if shared else self.owner
        self.owner_end = PRODUCER if shared else self.end_of(self.owner)

    def depth(self) -> int:
        return self.owner.depths[self.owner_end] if self.window is None else self.window.objects

    def end_of(self, fifo: Fifo) -> int:
        return next(end for end, link in fifo.links.items() if link is self)

    def slices(self) -> list[tuple[int, int]]:
        """Returns the offset and length of each, in bytes."""
        total, unit = self.owner.bytes_at(self.owner_end), stored(self.owner.type.element).size
        many = self.inputs if len(self.inputs) > 1 else self.outputs
        if len(many) == 1 or self.takes_turns:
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
