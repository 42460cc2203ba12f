"""Who holds each tile's descriptors, locks, channels and memory, before or after its fifos are lowered."""

import re
from enum import Enum
from typing import Final

from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.model.channels import MM2S, S2MM
from dmalens_sim.aie.model.design import (
    PROGRAMS,
    Design,
    Tile,
    declared,
    display_name,
    integers,
    size_on_array,
    tile_behind,
)
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo, Link, text_of
from dmalens_sim.aie.model.programs import chains_of
from dmalens_sim.aie.model.targets import AIE1, DEFAULT_STACK, TileKind, TileLimits
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.model.tiles import reaches
from dmalens_sim.engine.agents import UndecidedError

_END_PORT: Final = re.compile(r"<\s*(?:DMA\s*:\s*(\d{1,9})|[^<>]*)\s*>")


class Resource(Enum):
    DESCRIPTORS = "buffer descriptors"
    LOCKS = "locks"
    MM2S = "MM2S channels"
    S2MM = "S2MM channels"
    MEMORY = "bytes of memory"


class Holding:
    def __init__(self, op: Op, name: str, amount: int, sure: bool = True, channel: int | None = None) -> None:
        self.op = op
        self.name = name
        self.amount = amount
        self.sure = sure  # False if some compiler, or some placement, would not take it from this tile
        self.channel = channel  # that holds it, if the text says
        self.least = amount  # what is left once the latest compilers have made room
        self.direction = ""  # of a fifo end's descriptors


class Budget:
    def __init__(self, tile: Tile, limits: TileLimits) -> None:
        self.tile = tile
        self.limits = limits
        self.holdings: dict[Resource, list[Holding]] = {resource: [] for resource in Resource}

    def used(self, resource: Resource) -> int:
        return sum([holding.amount for holding in self.holdings[resource]])

    def capacity(self, resource: Resource) -> int:
        limits = self.limits
        if resource is Resource.DESCRIPTORS:
            return limits.descriptors
        if resource is Resource.LOCKS:
            return limits.locks
        return limits.memory if resource is Resource.MEMORY else limits.channels(resource.name)


class Budgets:
    """What cannot be read holds nothing, so these are lower bounds. A sequence's tasks are not in them."""

    def __init__(self, design: Design) -> None:
        self.by_tile: dict[object, Budget] = {}  # by `Tile.key`
        self.fifos: dict[Op, Fifo] = {}
        self.objects: dict[tuple[Op, int], int] = {}  # by fifo and end: how many its pool really gets
        self.by_dma: list[tuple[Fifo, int]] = []  # the ends that get descriptors
        self.links: dict[Op, Link] = {}
        self._design = design
        self._target = design.target
        for op in design.named("aie.tile") + design.named("aie.logical_tile"):
            tile = tile_behind(op.results[0] if op.results else None, design.target)
            if tile is not None:
                self.of(tile)
        self._add_declarations()
        self._add_programs()
        self._add_flows()
        self._add_fifos()

    def of(self, tile: Tile) -> Budget:
        found = self.by_tile.get(tile.key())
        if found is None:
            found = self.by_tile[tile.key()] = Budget(tile, self._target.architecture.tiles[tile.kind])
        return found

    def _hold(self, tile: Tile | None, resource: Resource, holding: Holding) -> None:
        if tile is not None and holding.amount > 0:
            self.of(tile).holdings[resource].append(holding)

    def _tile(self, op: Op, field: str = "tile") -> Tile | None:
        return tile_behind(op.operand(field), self._target)

    def _add_declarations(self) -> None:
        design = self._design
        for op in design.named("aie.core"):
            stack = op.integer("stack_size") or op.integer("measured_stack_size") or DEFAULT_STACK
            self._hold(self._tile(op), Resource.MEMORY, Holding(op, "the core's data", op.integer("data_size") or 0))
            self._hold(self._tile(op), Resource.MEMORY, Holding(op, "the core's stack", stack))
        nested = [op for name in PROGRAMS for program in design.named(name) for op in program.descendants()]
        for op in design.named("aie.buffer") + design.named("aie.lock") + nested:
            if op.spec.name == "aie.buffer":
                self._hold(self._tile(op), Resource.MEMORY, Holding(op, display_name(op), buffer_bytes(op)))
            elif op.spec.name == "aie.lock":
                self._hold(self._tile(op), Resource.LOCKS, Holding(op, display_name(op), 1))

    def _take_channel(self, tile: Tile | None, direction: str, holding: Holding) -> None:
        """Two that name one channel share it."""
        resource = Resource.MM2S if direction == MM2S else Resource.S2MM
        taken = [] if tile is None else self.of(tile).holdings[resource]
        if holding.channel is None or all(other.channel != holding.channel for other in taken):
            self._hold(tile, resource, holding)

    def _add_programs(self) -> None:
        for name in PROGRAMS:
            for program in self._design.named(name):
                tile, counted = self._tile(program), set[Op]()
                for chain in chains_of(program):
                    name = f"{chain.direction} channel {chain.index}" if chain.index is not None else "a channel"
                    self._take_channel(tile, chain.direction, Holding(chain.start, name, 1, True, chain.index))
                    own = [op for op in chain.descriptors if op not in counted]
                    counted.update(own)
                    self._hold(tile, Resource.DESCRIPTORS, Holding(chain.start, name, len(own), True, chain.index))

    def _add_flows(self) -> None:
        for op in self._design.named("aie.flow"):
            for end, direction in (("source", MM2S), ("dest", S2MM)):
                index = op.integer(f"{end}_channel")
                if op.string(f"{end}_bundle") == "DMA" and index is not None:
                    self._take_channel(self._tile(op, end), direction, Holding(op, "a flow", 1, True, index))

    def _add_fifos(self) -> None:
        design, fifos = self._design, self.fifos
        for op in design.named("aie.objectfifo"):
            try:
                fifos[op] = Fifo(design, op)
            except UndecidedError:
                continue
        if fifos:
            self._note_acquires()
        homes: dict[Op | None, Tile | None] = {}
        for op in design.named("aie.objectfifo.allocate"):
            homes[declared(op, "objFifo_name")] = self._tile(op)
        for op, fifo in fifos.items():
            fifo.allocated = op in homes
        unread: set[Op] = set()
        for op in design.named("aie.objectfifo.link"):
            try:
                link = Link(op, fifos)
                self._add_pool(link.owner, link.owner_end, link.depth(), len(link.slices()), True, link.tile)
                self.links[op] = link
            except UndecidedError:
                unread.update([one for name in op.syntax.symbols for one in lookup(op, name.name)])
        for op, fifo in fifos.items():
            shared = fifo.is_in_shared_memory()
            if op in unread or shared is None or fifo.is_on_stream_port():
                continue
            if shared and not fifo.links:
                self._add_shared(fifo, homes.get(op))
            elif not shared:
                for end in range(len(fifo.tiles)):
                    self._add_end(fifo, end)

    def _note_acquires(self) -> None:
        for core in self._design.named("aie.core"):
            tile = self._tile(core)
            for op in filter(is_acquire, core.descendants()):
                fifo = self.fifos.get(declared(op, "objFifo_name") or op)
                end = None if fifo is None or tile is None else fifo.end_on(tile, op.string("port"))
                if fifo is not None and end is not None:
                    fifo.largest_acquire[end] = max(fifo.largest_acquire[end], acquired_count(op))

    def _add_shared(self, fifo: Fifo, home: Tile | None) -> None:
        producer, consumer = fifo.tiles[0], fifo.tiles[1]
        at_producer, at_consumer = reaches(consumer, producer, self._target), reaches(producer, consumer, self._target)
        is_placed = producer.column is not None  # a placer may move the pool to a neighbour
        sure = home is not None or not (at_producer and at_consumer) or (producer is consumer and is_placed)
        self._add_pool(fifo, PRODUCER, fifo.depths[PRODUCER], 1, sure, home or (producer if at_producer else consumer))
        self.objects[fifo.op, 1] = fifo.depths[PRODUCER]

    def _add_pool(self, fifo: Fifo, end: int, depth: int, slices: int, sure: bool, home: Tile | None = None) -> None:
        tile, size = home or fifo.tiles[end], fifo.bytes_at(end)
        self.objects[fifo.op, end] = depth
        if tile.kind is TileKind.SHIM:
            return
        self._hold(tile, Resource.MEMORY, Holding(fifo.op, f"{fifo.name} ({depth} x {size})", depth * size, sure))
        if not flag(fifo.op, "disable_synchronization"):
            binary = self._target.architecture is AIE1
            # Older compilers gave all slices one pair, and today's gives none to a pool of constants.
            locks = Holding(
                fifo.op, fifo.name, depth if binary else 2 * slices, sure and slices == 1 and not fifo.initial
            )
            self._hold(tile, Resource.LOCKS, locks)

    def _add_end(self, fifo: Fifo, end: int) -> None:
        tile, link = fifo.tiles[end], fifo.links.get(end)
        pinned = pinned_channel(fifo.op, end)
        side = [fifo] if link is None else link.outputs if end == PRODUCER else link.inputs
        if link is not None and link.takes_turns and fifo is not side[0]:
            return  # The fifos on one side share a channel and its descriptors.
        if tile.kind is not TileKind.SHIM or not flag(fifo.op, "plio"):
            self._hold(
                tile, Resource.MM2S if end == PRODUCER else Resource.S2MM, Holding(fifo.op, fifo.name, 1, True, pinned)
            )
        if tile.kind is TileKind.SHIM:
            return
        self.by_dma.append((fifo, end))
        if link is None:
            descriptors = fifo.objects_at(end, False)
            self._add_pool(fifo, end, descriptors, 1, True)
        else:
            descriptors = self.objects[fifo.op, end] = link.depth()
            descriptors *= 1 if len(side) > 1 or link.takes_turns else max(len(link.inputs), len(link.outputs))
            descriptors = link.window.outputs if link.window is not None and end == PRODUCER else descriptors
        holdings = [Holding(fifo.op, fifo.name, descriptors, True, pinned)]
        if descriptors == self.objects[fifo.op, end] <= self.of(tile).limits.max_iterations():
            holdings[0].least = 1  # One descriptor can iterate over all the objects.
        if end == PRODUCER and (descriptors > 1 or fifo.rounds):
            # Older compilers repeated with the channel's count, not with copies.
            copies = descriptors * (fifo.repeats - 1)
            holdings.append(Holding(fifo.op, f"the repeats of {fifo.name}", copies, False, pinned))
        for holding in holdings:
            holding.direction = MM2S if end == PRODUCER else S2MM
            self._hold(tile, Resource.DESCRIPTORS, holding)


def is_acquire(op: Op) -> bool:
    return op.spec.name == "aie.objectfifo.acquire" and op.syntax.fault is None


def acquired_count(acquire: Op) -> int:
    size = acquire.integer("size")
    return len(acquire.results) if size is None else size


def pin_field(fifo: Op, end: int) -> str:
    """Returns the attribute that pins the end's channel, in the spelling that the fifo uses."""
    new, old = ("prod_port", "prod_dma_channel") if end == PRODUCER else ("cons_ports", "cons_dma_channels")
    return old if fifo.get(new) is None else new


def pinned_channel(fifo: Op, end: int) -> int | None:
    field, index = pin_field(fifo, end), max(end - 1, 0)
    listed = integers(fifo, fifo.get(field))
    if "port" in field:
        listed = [int(number or -1) for number in _END_PORT.findall(text_of(fifo, field))]
    return listed[index] if index < len(listed) and listed[index] >= 0 else None


def buffer_bytes(buffer: Op) -> int:
    """Returns the buffer's size, or 0 if it is not known."""
    return size_on_array(next(iter(buffer.syntax.result_types), None))
