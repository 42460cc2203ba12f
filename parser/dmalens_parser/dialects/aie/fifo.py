"""The `aie` dialect: object fifos."""

from typing import Final

from dmalens_parser.demands import misspelt_word
from dmalens_parser.dialects.aie.device import IN_DEVICE
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.dialects.aie.enums import ENUMS
from dmalens_parser.spec import Key, OpSpec

_TO_STREAM: Final = "(? dimensionsToStream $dimensionsToStream | toStream $dimensionsToStream legacy ?)"
_FROM_STREAM: Final = (
    "(? dimensionsFromStream $dimensionsFromStreamPerConsumer | fromStream $dimensionsFromStreamPerConsumer legacy ?)"
)
_HOLDS: Final = "fifo:value? objFifo_name:symbol port:port size:int"
_BY_NAME: Final = "$objFifo_name ( (? $port , ?) $size ) attrs"
_BY_VALUE: Final = "legacy < $port > ( $fifo : type(fifo) , $size ) attrs"


def _endpoint(name: str, summary: str) -> OpSpec:
    fields = "tile:value:tile sym_name:name pool:symbol role:role"
    form = "$sym_name ( $tile ) $role $pool attrs"
    return OpSpec(name, summary, fields, (form,), enums={"role": ["fills", "drains"]})


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "aie.objectfifo",
        "A queue of buffers from one tile to others, with the locks, DMA channels and routes it needs.",
        fields="producer:value:tile consumers:values:tile sym_name:name elemNumber:attr elemType:type"
        " consumerElemType:type dimensionsToStream:attr dimensionsFromStreamPerConsumer:attr initValues:attr",
        forms=(
            f"$sym_name ( $producer {_TO_STREAM} , {{ (*, $consumers:value {_FROM_STREAM} *) }} , $elemNumber )"
            " attrs : $elemType (? -> $consumerElemType ?) (? = $initValues ?)",
        ),
        effect=Aie.FIFO,
        renames="init_values=initValues",
        dropped="memtile_repeat via_shared_mem init_values",
        keys=(Key("repeat_count", "int", " : i32", "How many times each object is sent."),),
        traits="loosely_printed",
        templates={"elemNumber": "~depth~ : i32", "elemType": "!aie.objectfifo<~type~>"},
        derives=("_shim_alloc", "_cons", "_prod", "_buff", "_lock", "_rearm"),
        inside=IN_DEVICE,
        attributes="elemNumber:i32 repeat_count:i32 iter_count:i32 via_DMA:bool plio:bool disable_synchronization:bool"
        " aie_stream:i32:0..2 aie_stream_port:i32:0..1 prod_dma_channel:i32 cons_dma_channels padDimensions"
        " padValue:i32 packet packet_id transport prod_port cons_ports",
        verify=lambda syntax: misspelt_word(syntax, "transport", ["dma", "shared_mem", "auto"]),
    ),
    OpSpec(
        "aie.objectfifo.link",
        "Forward, join or distribute fifos through the tile that they share.",
        fields="fifoIns:symbols fifoOuts:symbols src_offsets:attr dst_offsets:attr",
        forms=("$fifoIns -> $fifoOuts ( (| $src_offsets $dst_offsets ) | ) legacy |) attrs",),
        templates={"src_offsets": "[]", "dst_offsets": "[]"},
        traits="loosely_printed long_renewed",
        inside=IN_DEVICE,
        attributes="mode",
        verify=lambda syntax: misspelt_word(syntax, "mode", ["time"]),
    ),
    OpSpec(
        "aie.objectfifo.acquire",
        "Hold this many objects, waiting for those that are not held yet.",
        fields=_HOLDS,
        forms=(f"{_BY_NAME} : types(results)", f"{_BY_VALUE} : types(results)"),
        results="*",
        dropped="!aie.objectfifosubview",
        enums=ENUMS,
        traits="long_renewed",
    ),
    OpSpec(
        "aie.objectfifo.release",
        "Give up the oldest objects held.",
        fields=_HOLDS,
        forms=(_BY_NAME, _BY_VALUE),
        enums=ENUMS,
        traits="long_renewed",
    ),
    OpSpec(
        "aie.objectfifo.subview.access",
        "One of the objects that an acquire holds.",
        fields="subview:value index:int",
        forms=("legacy $subview [ $index ] attrs : type(subview) -> type(results)",),
        results="1",
        dropped="index",
        traits="long_renewed",
    ),
    OpSpec(
        "aie.objectfifo.allocate",
        "Keep a fifo's buffers in the memory of this tile.",
        fields="tile:value:tile objFifo_name:symbol",
        forms=("$objFifo_name ( $tile ) attrs",),
        inside=IN_DEVICE,
    ),
    OpSpec(
        "aie.objectfifo.register_external_buffers",
        "The host buffers of a fifo's shim end.",
        fields="tile:value:tile buffers:values:memref objFifo_name:symbol fifo:attr",
        forms=(
            "$objFifo_name ( $tile , { $buffers } ) attrs : tuple(buffers)",
            "$objFifo_name ( $tile , $buffers:symbols ) attrs",
            "legacy ( $tile , $fifo:value : type(fifo) , { $buffers } ) attrs : tuple(buffers)",
        ),
        traits="long_renewed",
        inside=IN_DEVICE,
    ),
    OpSpec(
        "aie.objectfifo.pool",
        "The buffers and locks at one end of a half-lowered fifo.",
        fields="tile:value:tile sym_name:name elemType:type",
        forms=("$sym_name ( $tile ) attrs : $elemType (? region ?)",),
        traits="loosely_printed implicit_end",
        ends_with="aie.end",
    ),
    OpSpec(
        "aie.objectfifo.segment",
        "A slice of each object of a pool, with its own locks.",
        fields="sym_name:name",
        forms=("(? $sym_name ?) attrs",),
    ),
    _endpoint("aie.objectfifo.core_endpoint", "A core's access to a pool."),
    _endpoint("aie.objectfifo.dma_endpoint", "A DMA channel's access to a pool."),
]
