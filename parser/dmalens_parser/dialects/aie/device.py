"""The `aie` dialect: devices, tiles, buffers, locks, cores and routing."""

from typing import Final

from dmalens_parser.attributes import Attr, IntAttr, StringAttr
from dmalens_parser.demands import is_of_class, type_flaw, written_type
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.dialects.aie.enums import ENUMS
from dmalens_parser.spec import Effect, Key, OpSpec
from dmalens_parser.syntax import OpSyntax, SyntaxFault

# The numbers of later devices have changed between releases, so they stay numbers.
_DEVICES: Final = [
    *("xcvc1902", "xcve2302", "xcve2802", "npu1", "npu1_1col", "npu1_2col", "npu1_3col", "npu2"),
    *[f"npu2_{columns}col" for columns in range(1, 8)],
]

_ENDS: Final = "source_bundle:bundle source_channel:int dest_bundle:bundle dest_channel:int"
_END_RENAMES: Final = (
    "sourceBundle=source_bundle sourceChannel=source_channel destBundle=dest_bundle destChannel=dest_channel"
)


# The oldest designs lie in a module, with no device around them.
IN_DEVICE: Final = "aie.device builtin.module"
_CHANNELS: Final = "source_channel:i32:0.. dest_channel:i32:0.."
_VIA: Final = "(? via ( (*, $via:value : $via_in : $via_in_channel -> $via_out : $via_out_channel *) ) attrs ?)"
_VIA_FIELDS: Final = "via_in:bundle via_in_channel:int via_out:bundle via_out_channel:int"
_OF_CORES: Final = (
    "stack_size:i32:1.. data_size:i32:0.. measured_stack_size stack_address stack_bank link_with:string link_files"
    " link_merge_files elf_file:string dynamic_objfifo_lowering:bool emit_parameter_sync_preamble:bool"
)


def _name_device(fields: dict[str, Attr]) -> None:
    device = fields.get("device")
    if isinstance(device, IntAttr) and 1 <= device.value <= len(_DEVICES):
        fields["device"] = StringAttr(device.start, device.end, _DEVICES[device.value - 1])


_STACK_SIZE: Final = Key("stack_size", "int", " : i32", "The bytes of the tile's memory that are kept for the stack.")


def on_tile(name: str, summary: str, keys: tuple[Key, ...] = (), attributes: str = "", holds: str = "") -> OpSpec:
    """One that `holds` only certain ops is a switch. The result of any but a core may stand for its tile."""
    return OpSpec(
        name,
        summary,
        "tile:value:tile",
        ("( $tile ) region attrs",),
        results="index",
        keys=keys,
        ends_with="aie.end",
        traits="implicit_end" if holds else "",
        attributes=attributes,
        inside=IN_DEVICE,
        holds=holds,
        gives="core" if name == "aie.core" else "tile",
    )


def _memref(syntax: OpSyntax) -> SyntaxFault | None:
    found = written_type(syntax, "results")
    if found is not None and not is_of_class(found, "memref"):
        return type_flaw(syntax, f"a buffer is a memref, not `{found.text}`")
    return None


def _packet_end(name: str, summary: str) -> OpSpec:
    form = "< $tile , $bundle : $channel > attrs"
    return OpSpec(
        name, summary, "tile:value:tile bundle:bundle channel:int", (form,), enums=ENUMS, inside="aie.packet_flow"
    )


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "aie.device",
        "One configuration of a device: its tiles, routes, cores and sequences.",
        fields="device:word sym_name:name",
        forms=("( $device ) (? $sym_name ?) attributes region attrs",),
        effect=Aie.DEVICE,
        traits="container isolated symbol_table implicit_end",
        normalize=_name_device,
        default_name="main",
        inside="builtin.module",
        ends_with="aie.end",
    ),
    OpSpec(
        "aie.tile",
        "The tile at a column and row. Row 0 is the shim row.",
        fields="col:int row:int",
        forms=("( $col , $row ) attrs",),
        effect=Aie.TILE,
        results="index",
        gives="tile",
        attributes="col:i32 row:i32 allocation_scheme:string controller_id",
    ),
    OpSpec(
        "aie.logical_tile",
        "A tile of some kind, which the compiler places.",
        fields="tile_type:tile_kind col:int row:int",
        forms=("< $tile_type > ( (| ? | $col |) , (| ? | $row |) ) attrs",),
        effect=Aie.TILE,
        results="index",
        enums=ENUMS,
        gives="tile",
        attributes="allocation_scheme:string controller_id",
    ),
    OpSpec(
        "aie.buffer",
        "A buffer in a tile's memory.",
        fields="tile:value:tile sym_name:name initial_value:attr",
        forms=("(? $sym_name ?) ( $tile ) attrs : type(results) (? = $initial_value ?)",),
        results="1",
        keys=(Key("address", "int", " : i32", "Its place in the tile's memory. Without it the compiler chooses."),),
        traits="loosely_printed",
        attributes="address:i32 mem_bank:i32 aligned:bool",
        verify=_memref,
    ),
    OpSpec(
        "aie.external_buffer",
        "A buffer in host memory.",
        fields="sym_name:name",
        forms=("(? $sym_name ?) attrs : type(results)",),
        results="1",
        attributes="address:i64|i32",
        verify=_memref,
    ),
    OpSpec(
        "aie.get_buffer",
        "A named buffer as a value.",
        fields="name:symbol",
        forms=("$name attrs : type(results) attrs",),
        results="1",
    ),
    OpSpec(
        "aie.lock",
        "One of a tile's locks: binary on AIE1, a counter since.",
        fields="tile:value:tile lockID:int sym_name:name",
        forms=("(? $sym_name ?) ( $tile (? , $lockID ?) ) attrs",),
        results="index",
        keys=(Key("init", "int", " : i32", "The lock's value when the device is loaded."),),
        gives="lock",
        attributes="init:i32 lockID:i32",
    ),
    OpSpec(
        "aie.use_lock",
        "Acquire or release a lock.",
        fields="lock:value:lock value:number:i32 action:action blocking:blocking",
        forms=(
            "( (| $lock | $lock:symbol |) , $action , $value:value (? , $blocking ?) ) attrs",
            "legacy ( (| $lock | $lock:symbol |) , $action (? , $value:int ?) (? , $blocking ?) ) attrs",
        ),
        dropped="value",
        enums=ENUMS,
        attributes="acq_en:bool",
    ),
    on_tile("aie.core", "The program of a tile's core.", keys=(_STACK_SIZE,), attributes=_OF_CORES),
    OpSpec("aie.end", "The end of a core, a descriptor chain or another region.", traits="terminator"),
    OpSpec(
        "aie.flow",
        "A circuit-switched stream from one port to another.",
        fields=f"source:value:tile dest:value:tile via:values:tile {_ENDS} {_VIA_FIELDS}",
        forms=(f"( $source , $source_bundle : $source_channel , $dest , $dest_bundle : $dest_channel ) attrs {_VIA}",),
        renames=_END_RENAMES,
        enums=ENUMS,
        inside=IN_DEVICE,
    ),
    OpSpec(
        "aie.packet_flow",
        "A packet-switched stream, chosen by the id in each packet's header.",
        fields=f"via:values:tile ID:int mask:int {_VIA_FIELDS}",
        forms=(f"( $ID (? , mask = $mask ?) ) region attrs {_VIA}",),
        enums=ENUMS,
        inside=IN_DEVICE,
        ends_with="aie.end",
        traits="implicit_end",
        holds="aie.packet_source aie.packet_dest",
        attributes="keep_pkt_header:bool priority_route:bool",
    ),
    _packet_end("aie.packet_source", "A port that sends a packet flow."),
    _packet_end("aie.packet_dest", "A port that receives a packet flow."),
    OpSpec(
        "aie.cascade_flow",
        "A cascade stream between neighbouring cores.",
        fields="source:value:tile dest:value:tile",
        forms=("( $source , $dest ) attrs",),
        inside=IN_DEVICE,
    ),
    OpSpec(
        "aie.put_cascade",
        "Send a value to the next core of the cascade.",
        fields="value:value",
        forms=("( $value : type(value) ) attrs",),
    ),
    OpSpec(
        "aie.get_cascade",
        "Take a value from the core before in the cascade.",
        forms=("( ) attrs : type(results)",),
        results="1",
    ),
    OpSpec(
        "aie.dma_rearm",
        "In a core, start one of its tile's channels again at a descriptor.",
        fields="direction:direction channel:int bd_id:int",
        forms=("( $direction : $channel ) bd_id $bd_id attrs",),
        effect=Effect.UNKNOWN,
        enums=ENUMS,
        attributes="repeat_count",
    ),
    OpSpec(
        "aie.configure_cascade",
        "The neighbours that a core's cascade comes from and goes to.",
        fields="tile:value:tile inputDir:side outputDir:side",
        forms=("( $tile , $inputDir , $outputDir ) attrs",),
        enums={"side": ENUMS["bundle"][:7]},
        inside=IN_DEVICE,
    ),
    OpSpec(
        "aie.shim_dma_allocation",
        "A name for one channel of a shim tile.",
        fields="tile:value?:tile sym_name:name direction:direction channel:int col:int packet:attr",
        forms=(
            "$sym_name ( $tile , $direction , $channel (? , $packet ?) ) attrs",
            "legacy $sym_name ( $direction , $channel , $col (? , $packet ?) ) attrs",
        ),
        effect=Aie.ALLOCATION,
        traits="once_referred",
        renames="channel_dir=direction channel_index=channel",
        dropped="col",
        enums=ENUMS,
        inside=IN_DEVICE,
        attributes="plio:bool consumed_by",
    ),
    OpSpec(
        "aie.route_endpoint",
        "A named port, whose channel the compiler may choose.",
        fields="tile:value:tile sym_name:name bundle:bundle",
        forms=("$sym_name ( $tile ) $bundle attrs",),
        other_names=("aie.objectfifo.dangling_endpoint",),
        enums=ENUMS,
    ),
    OpSpec(
        "aie.route",
        "A stream between named endpoints.",
        fields="source:symbol destinations:symbols",
        forms=("from (| $source | $source:symbols |) to $destinations attrs",),
        other_names=("aie.objectfifo.flow",),
    ),
    on_tile(
        "aie.switchbox",
        "The connections of a tile's stream switch.",
        holds="aie.connect aie.amsel aie.masterset aie.packet_rules",
    ),
    on_tile("aie.shim_mux", "The connections between a shim's switch and its DMA.", holds="aie.connect"),
    OpSpec(
        "aie.connect",
        "A circuit connection inside a switch.",
        fields=_ENDS,
        forms=("< $source_bundle : $source_channel , $dest_bundle : $dest_channel > attrs",),
        renames=_END_RENAMES,
        enums=ENUMS,
        inside="aie.switchbox aie.shim_mux",
        attributes=_CHANNELS,
    ),
    OpSpec(
        "aie.wire",
        "A wire between two switches or tiles.",
        fields=f"source:value:index dest:value:index {_ENDS}",
        forms=("( $source : $source_bundle , $dest : $dest_bundle ) attrs",),
        renames=_END_RENAMES,
        enums=ENUMS,
    ),
    OpSpec(
        "aie.amsel",
        "An arbiter and a master select of a switch.",
        fields="arbiterID:int msel:int",
        forms=("< $arbiterID > ( $msel ) attrs",),
        results="index",
        inside="aie.switchbox",
        gives="amsel",
        attributes="arbiterID::0..5 msel::0..3",
    ),
    OpSpec(
        "aie.masterset",
        "The packets that leave a switch by one port.",
        fields=f"amsels:values:amsel {_ENDS}",
        forms=("( $dest_bundle : $dest_channel , $amsels ) attrs",),
        results="index",
        renames=_END_RENAMES,
        enums=ENUMS,
        inside="aie.switchbox",
        attributes=f"{_CHANNELS} keep_pkt_header:bool",
    ),
    OpSpec(
        "aie.packet_rules",
        "Where the packets that enter a switch by one port go.",
        fields=_ENDS,
        forms=("( $source_bundle : $source_channel ) region attrs",),
        renames=_END_RENAMES,
        enums=ENUMS,
        inside="aie.switchbox",
        ends_with="aie.end",
        traits="implicit_end",
        holds="aie.rule",
        attributes=_CHANNELS,
    ),
    OpSpec(
        "aie.rule",
        "Send the packets whose masked id equals the value to an arbiter.",
        fields="amsel:value:amsel mask:int value:int",
        forms=("( $mask , $value , $amsel ) attrs",),
        inside="aie.packet_rules",
    ),
    OpSpec(
        "aie.runtime_sequence",
        "What the host runs on each dispatch: it starts transfers and waits for them, in order.",
        fields="sym_name:name",
        forms=("(? $sym_name ?) (? arguments ?) attributes region attrs",),
        effect=Aie.SEQUENCE,
        traits="loosely_printed callable",
        default_name="sequence",
        other_names=("legacy aiex.runtime_sequence",),
        inside=IN_DEVICE,
        attributes="emit_parameter_sync_preamble:bool",
    ),
]
