"""The `aie` dialect: DMA programs and their buffer descriptors."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, DictAttr
from dmalens_parser.dialects.aie.device import on_tile
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.dialects.aie.enums import ENUMS
from dmalens_parser.spec import Key, OpSpec

_CHANNEL_RENAMES: Final = "channel_dir=direction channel_index=channel"
_PROGRAMS: Final = "aie.mem aie.memtile_dma aie.shim_dma"
_PAD_VALUE: Final = "pad_value = $pad_value"


def _split_dimensions(fields: dict[str, Attr]) -> None:
    """`[<size = 4, stride = 32>]`, or the older `[<4, 32>]`, as today's two lists."""
    dimensions = fields.get("dimensions")
    if not isinstance(dimensions, ArrayAttr):
        return
    sizes: list[Attr] = []
    strides: list[Attr] = []
    for dimension in dimensions.items:
        if not isinstance(dimension, DictAttr) or len(dimension.entries) != 2:
            return
        first, second = dimension.entries
        swapped = first.key in ("stride", "stepsize")
        sizes.append(second.value if swapped else first.value)
        strides.append(first.value if swapped else second.value)
    del fields["dimensions"]
    if sizes:
        fields["sizes"] = ArrayAttr(dimensions.start, dimensions.end, sizes)
        fields["strides"] = ArrayAttr(dimensions.start, dimensions.end, strides)


OPS: Final[list[OpSpec]] = [
    on_tile("aie.mem", "The DMA program of a core tile."),
    on_tile("aie.memtile_dma", "The DMA program of a mem tile."),
    on_tile("aie.shim_dma", "The DMA program of a shim tile."),
    OpSpec(
        "aie.dma_start",
        "Queue a descriptor chain on a channel when the device is loaded. It runs `repeat_count` + 1 times.",
        fields="direction:direction channel:int dest:block chain:block repeat_count:int",
        forms=(
            "( $direction , (| $channel | $channel:symbol |) , $dest , $chain"
            " (? , repeat_count = $repeat_count ?) ) attrs",
        ),
        effect=Aie.STATIC_START,
        results="i1",
        renames=_CHANNEL_RENAMES,
        traits="terminator",
        enums=ENUMS,
        inside=f"{_PROGRAMS} func.func",
        attributes="repeat_count:i32 pad_value:i32 out_of_order",
    ),
    OpSpec(
        "aie.dma",
        "A channel's descriptors, one in each region. They form a ring unless `loop = false`.",
        fields="direction:direction channel:int sym_name:name",
        forms=("( $direction , (| $channel | $channel:symbol |) ) attrs [ (*, region *) ]",),
        effect=Aie.STATIC_START,
        results="i1",
        renames=_CHANNEL_RENAMES,
        enums=ENUMS,
        traits="loosely_printed",
        inside=_PROGRAMS,
        attributes="loop:bool repeat_count:i32 pad_value:i32 out_of_order",
    ),
    OpSpec(
        "aie.dma_bd",
        "A buffer descriptor: which elements one transfer moves, and in what order.",
        fields="buffer:value:memref offset:number:i32 len:number:i32 sizes:numbers:i64 strides:numbers:i64"
        " bd_id_val:value?:i32"
        " dimensions:attr pad_dimensions:attr pad_value:int half:int offset_parameter:symbol length_parameter:symbol",
        forms=(
            "( $buffer : type(buffer) (? offset = $offset ?) (? len = $len ?) (? sizes = $sizes ?)"
            f" (? strides = $strides ?) (? pad $pad_dimensions ?) (? {_PAD_VALUE} ?) )"
            " (? bd_id_val $bd_id_val : type(bd_id_val) ?) attrs",
            "legacy ( $buffer : type(buffer) (? , $offset:int (? , $len:int ?) ?)"
            f" (? , $dimensions (? , $pad_dimensions ?) ?) (? , {_PAD_VALUE} ?) ) attrs",
            "legacy ( < $buffer : type(buffer) , $offset:int , $len:int > , $half (? , $dimensions ?) ) attrs",
        ),
        effect=Aie.DESCRIPTOR,
        renames="static_offset=offset static_len=len static_sizes=sizes static_strides=strides",
        dropped="offset len dimensions",
        normalize=_split_dimensions,
        keys=(
            Key("bd_id", "int", " : i32", "The descriptor's id. Without it the compiler chooses."),
            Key("burst_length", "int", " : i32", "The bytes of one burst to host memory."),
        ),
        attributes="bd_id:i32 next_bd_id:i32 burst_length:i32 axcache packet iteration out_of_order_id length_unit"
        " offset_state_table_idx length_state_table_idx",
    ),
    OpSpec(
        "aie.dma_bd_packet",
        "The packet header that the next descriptor sends first.",
        fields="packet_type:int packet_id:int",
        forms=("( $packet_type , $packet_id ) attrs",),
    ),
    OpSpec(
        "aie.next_bd",
        "Go on with the descriptor in another block.",
        fields="dest:block",
        forms=("$dest attrs",),
        traits="terminator",
    ),
    OpSpec(
        "aie.bd_chain",
        "A descriptor chain with arguments, which a sequence can start on any channel.",
        fields="sym_name:name",
        forms=("$sym_name (? arguments ?) attributes region attrs",),
        ends_with="aie.end",
    ),
]
