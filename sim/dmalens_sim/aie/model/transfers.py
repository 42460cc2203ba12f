"""Finds the transfers of a memcpy, a task or a tile's program, for the quick rules and the editor."""

from dmalens_parser.attributes import DictAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_parser.symbols import lookup
from dmalens_parser.walks import ancestors, siblings, with_inner
from dmalens_sim.aie.model.channels import MM2S, S2MM, channel_of
from dmalens_sim.aie.model.descriptors import Form, WrittenDescriptor
from dmalens_sim.aie.model.design import PROGRAMS, Tile, stored
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.programs import Chain, chains_of
from dmalens_sim.aie.model.targets import Target, TileKind, TileLimits
from dmalens_sim.aie.model.tasks import descriptors_of, is_configure
from dmalens_sim.aie.model.tiles import tile_of, tile_of_channel
from dmalens_sim.model.folding import CONSTANTS


class Transfer(WrittenDescriptor):
    """A descriptor's constants, with the tile and the channel that run it."""

    def __init__(self, op: Op, form: Form, holder: Op, tile: Tile | None, target: Target) -> None:
        super().__init__(op, form, CONSTANTS)
        self.holder = holder  # the configure, the memcpy itself, or the static start; else the tile's program
        self.tile = tile
        kind = TileKind.SHIM if tile is None and holder.get("tile") is None else tile.kind if tile else None
        self.kind = kind
        self.limits: TileLimits | None = None if kind is None else target.architecture.tiles.get(kind)
        self.direction: str | None = None
        self.channel: int | None = None
        self.chain: Chain | None = None  # of a static descriptor
        self.layout_field = ""  # of a fifo's end: where its dimensions are written

    def place(self) -> str:
        """Returns words such as "a shim tile"."""
        return f"a {self.kind.value}" if self.kind is not None else "its tile"


def transfers_of(op: Op, target: Target) -> list[Transfer]:
    """Returns the transfers of a memcpy, of a task, or of a tile's DMA program."""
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


def transfers_of_fifos(ends: list[tuple[Fifo, int]], target: Target) -> list[Transfer]:
    """Returns what each end lowers to. Of a join or a distribute, that is its smallest slice."""
    found: list[Transfer] = []
    for fifo, end in ends:
        transfer, link = Transfer(fifo.op, Form.STATIC, fifo.op, fifo.tiles[end], target), fifo.links.get(end)
        transfer.layout_field = "dimensionsToStream" if end == PRODUCER else "dimensionsFromStreamPerConsumer"
        transfer.direction, transfer.type = MM2S if end == PRODUCER else S2MM, fifo.type_at(end)
        unit = transfer.unit = stored(transfer.type.element).exact_size()
        if link is not None and link.window is not None and end == PRODUCER:
            continue
        whole = fifo.bytes_at(end) if link is None else link.owner.bytes_at(link.owner_end)
        moved = whole if link is None else min([length for _, length in link.slices()])
        transfer.capacity, transfer.length = (whole // unit, moved // unit) if unit else (None, None)
        records = [one for one in fifo.layout_items(end) if isinstance(one, DictAttr) and len(one.entries) == 2]
        transfer.size_attrs, transfer.stride_attrs = ([one.entries[at].value for one in records] for at in (0, 1))
        transfer.dimensions = fifo.layout(end)
        transfer.sizes, transfer.strides = (
            [size for size, _ in transfer.dimensions],
            [step for _, step in transfer.dimensions],
        )
        if len(records) == len(transfer.dimensions):
            found.append(transfer)
    return found


def _passed(start: Op, buffer: Value | None) -> Value | None:
    """Returns what a start gives a named chain for one of its arguments."""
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
    """Returns the transfer of a memcpy or descriptor. That of a named chain is as its first start runs it."""
    holder = next((one for one in [op, *ancestors(op)] if _holds_transfers(one)), None)
    if holder is not None and holder.spec.name == "aie.bd_chain":
        holder = _first_start(holder)
    return next((one for one in transfers_of(holder, target) if one.op is op), None) if holder else None


def _holds_transfers(op: Op) -> bool:
    return op.effect() is Aie.MEMCPY or is_configure(op) or op.spec.name == "aie.bd_chain" or op.spec.name in PROGRAMS


def _first_start(chain: Op) -> Op | None:
    for op in with_inner(siblings(chain)):
        name = op.symbol("symbol") if op.effect() is Aie.CONFIGURE_AND_START else None
        if name is not None and chain in lookup(op, name.name):
            return op
    return None
