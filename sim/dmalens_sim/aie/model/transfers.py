"""Every way of writing a transfer, in one form. Numbers count elements; None is one that is not a constant."""

from enum import Enum
from typing import Final

from dmalens_parser.attributes import Attr, IntAttr, Use
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_parser.symbols import lookup
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model.channels import channel_of
from dmalens_sim.aie.model.design import PROGRAMS, Tile, items, pairs, record
from dmalens_sim.aie.model.programs import Chain, chains_of
from dmalens_sim.aie.model.targets import Target, TileKind, TileLimits
from dmalens_sim.aie.model.tasks import descriptors_of, is_configure
from dmalens_sim.aie.model.tiles import tile_of, tile_of_channel
from dmalens_sim.engine.memory import bytes_of
from dmalens_sim.model.arithmetic import constant_field, constant_value
from dmalens_sim.model.walks import Dimensions, Walk

# Of a task or a memcpy. A fourth is its iteration.
ADDRESS_DIMENSIONS: Final = 3
# What the generic form writes in a list where an operand belongs.
UNFILLED_SLOT: Final = -(2**63)


class Form(Enum):
    STATIC = "static descriptor"
    TASK = "task"
    MEMCPY = "memcpy"


class Transfer:
    def __init__(self, op: Op, form: Form, holder: Op, tile: Tile | None, target: Target) -> None:
        self.op = op
        self.form = form
        self.holder = holder  # the configure, the memcpy itself, or the static start; else the tile's program
        self.tile = tile
        kind = TileKind.SHIM if tile is None and holder.get("tile") is None else tile.kind if tile else None
        self.kind = kind
        self.limits: TileLimits | None = None if kind is None else target.architecture.tiles.get(kind)
        self.direction: str | None = None
        self.channel: int | None = None
        self.chain: Chain | None = None  # of a static descriptor

        self.buffer_field = "memref" if form is Form.MEMCPY else "buffer"
        self.buffer: Value | None = op.operand(self.buffer_field)
        use = op.get(self.buffer_field)
        self.type = use.type if isinstance(use, Use) and isinstance(use.type, ShapedType) else None
        self.capacity = None if self.type is None else self.type.element_count()
        self.unit = 0 if self.type is None else _whole_bytes(self.type)  # bytes of an element; 0 if not known

        self.size_attrs: list[Attr] = items(op, op.get("sizes"))
        self.stride_attrs: list[Attr] = items(op, op.get("strides"))
        self.sizes = _numbers(op, self.size_attrs)
        self.strides = _numbers(op, self.stride_attrs)
        self.padding = pairs(op, op.get("pad_dimensions"))
        self.iteration = record(op, op.get("iteration"))
        # Outermost first. None unless all are constants.
        self.dimensions = None if op.get("dimensions") is not None else _paired(self.sizes, self.strides)
        self.offset: int | None = 0
        self.length = self.capacity  # of one run, with its padding
        if form is Form.MEMCPY:
            self.offset = _flat_offset(op, self.strides)
            self.length = _product(self.sizes[1:])
        else:
            self.offset = 0 if op.get("offset") is None else constant_field(op, "offset")
            self.length = self.capacity if op.get("len") is None else constant_field(op, "len")

    def outer_count(self) -> int:
        """How many of its dimensions step from one run to the next."""
        return 0 if self.form is Form.STATIC else max(len(self.sizes) - ADDRESS_DIMENSIONS, 0)

    def inner(self) -> Dimensions | None:
        """The dimensions of one run."""
        if self.dimensions is None:
            return None
        if self.dimensions:
            return self.dimensions[self.outer_count() :]
        return None if self.length is None else [(self.length, 1)]

    def outer(self) -> Dimensions:
        """The dimensions that its runs step through, as far as they are constants."""
        if self.iteration:
            return [(self.iteration.get("size", 1), self.iteration.get("stride", 0))]
        return (self.dimensions or [])[: self.outer_count()]

    def walk(self) -> Walk | None:
        """Of one whole round of runs, without its padding."""
        inner = self.inner()
        if inner is None or self.offset is None or any(size < 1 for size, _ in self.outer() + inner):
            return None
        return Walk(self.offset, self.outer() + inner)

    def grows_at_run_time(self) -> bool:
        return self.op.get("length_parameter") is not None or self.op.get("length_state_table_idx") is not None

    def moves_at_run_time(self) -> bool:
        return self.op.get("offset_parameter") is not None or self.op.get("offset_state_table_idx") is not None

    def place(self) -> str:
        """As in "on a shim tile"."""
        return f"a {self.kind.value}" if self.kind is not None else "its tile"


def _whole_bytes(shaped: ShapedType) -> int:
    element = shaped.element
    return 0 if element.bits % 8 or element.text == "index" else bytes_of(element)


def constant_of(op: Op, attr: Attr) -> int | None:
    value = op.operands[attr.slot] if isinstance(attr, Use) else None
    return attr.value if isinstance(attr, IntAttr) else None if value is None else constant_value(value)


def _numbers(op: Op, attrs: list[Attr]) -> list[int | None]:
    numbers = [constant_of(op, attr) for attr in attrs]
    return [None if number == UNFILLED_SLOT else number for number in numbers]


def _paired(sizes: list[int | None], strides: list[int | None]) -> Dimensions | None:
    dimensions: Dimensions = []
    for level in range(min(len(sizes), len(strides))):
        size, stride = sizes[level], strides[level]
        if size is not None and stride is not None:
            dimensions.append((size, stride))
    return dimensions if len(dimensions) == len(sizes) == len(strides) else None


def _product(numbers: list[int | None]) -> int | None:
    product = 1
    for number in numbers:
        if number is None:
            return None
        product *= number
    return product


def has_ambiguous_offsets(memcpy: Op) -> bool:
    """The form with coordinates has been read two ways: offsets weighted by the memref's shape, or by the strides."""
    if memcpy.get("x") is None:
        return False
    offsets, strides = items(memcpy, memcpy.get("offsets")), items(memcpy, memcpy.get("strides"))
    if not offsets or not strides or any(constant_of(memcpy, offset) != 0 for offset in offsets[:-1]):
        return True
    return constant_of(memcpy, offsets[-1]) != 0 and constant_of(memcpy, strides[-1]) != 1


def _flat_offset(memcpy: Op, strides: list[int | None]) -> int | None:
    offsets = _numbers(memcpy, items(memcpy, memcpy.get("offsets")))
    if len(offsets) != len(strides) or has_ambiguous_offsets(memcpy):
        return None
    total = 0
    for level, offset in enumerate(offsets):
        term = 0 if offset == 0 else _product([offset, strides[level]])
        if term is None:
            return None
        total += term
    return total


def transfers_of(op: Op, target: Target) -> list[Transfer]:
    """Those of a memcpy, of a task, or of a tile's DMA program."""
    if op.spec.name in PROGRAMS:
        return _static(op, target)
    is_memcpy = op.effect() is Aie.MEMCPY
    if not is_memcpy and not is_configure(op):
        return []
    channel = channel_of(op)
    tile = tile_of_channel(op, channel, target)
    found: list[Transfer] = []
    for one in [op] if is_memcpy else descriptors_of(op):
        if one.syntax.fault is None:
            transfer = Transfer(one, Form.MEMCPY if is_memcpy else Form.TASK, op, tile, target)
            transfer.direction, transfer.channel = channel.direction, channel.index
            transfer.buffer = _passed(op, transfer.buffer)
            found.append(transfer)
    return found


def _passed(start: Op, buffer: Value | None) -> Value | None:
    """What a start gives a named chain for one of its arguments."""
    if buffer is None or buffer.is_result or buffer.owner.spec.name != "aie.bd_chain":
        return buffer
    arguments = start.operand_list("args")
    return arguments[buffer.index] if buffer.index < len(arguments) else None


def _static(program: Op, target: Target) -> list[Transfer]:
    tile = tile_of(program, target)
    chains = {op: chain for chain in chains_of(program)[::-1] for op in chain.descriptors}
    found: list[Transfer] = []
    for op in program.descendants():
        if op.effect() is Aie.DESCRIPTOR:
            transfer = Transfer(op, Form.STATIC, program, tile, target)
            chain = transfer.chain = chains.get(op)
            if chain is not None:
                transfer.holder, transfer.direction, transfer.channel = chain.start, chain.direction, chain.index
            found.append(transfer)
    return found


def transfer_at(op: Op, target: Target) -> Transfer | None:
    """Of one memcpy or descriptor. That of a named chain is as its first start runs it."""
    holder: Op | None = op
    while holder is not None and holder.spec.name not in PROGRAMS and not _holds_transfers(holder):
        holder = holder.parent
    if holder is not None and holder.spec.name == "aie.bd_chain":
        holder = _first_start(holder)
    return next((one for one in transfers_of(holder, target) if one.op is op), None) if holder else None


def _holds_transfers(op: Op) -> bool:
    return op.effect() is Aie.MEMCPY or is_configure(op) or op.spec.name == "aie.bd_chain"


def _first_start(chain: Op) -> Op | None:
    for op in chain.parent.descendants() if chain.parent else []:
        name = op.symbol("symbol") if op.effect() is Aie.CONFIGURE_AND_START else None
        if name is not None and chain in lookup(op, name.name):
            return op
    return None
