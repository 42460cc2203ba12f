"""The `aiex.npu` ops: what the NPU's controller executes."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.dialects.aie.enums import ENUMS
from dmalens_parser.dialects.aie.keys import TOKEN
from dmalens_parser.spec import LEGACY, AnyEffect, Effect, Key, Normalizer, OpSpec

_PADS: Final = [f"d{level}_zero_{side}" for level in range(3) for side in ("before", "after")]
_RAW_FIELDS: Final = (
    "column row bd_id buffer_length buffer_offset enable_packet out_of_order_id packet_id packet_type d0_size d0_stride"
    " d1_size d1_stride d2_size d2_stride iteration_current iteration_size iteration_stride next_bd use_next_bd"
    " valid_bd lock_rel_val lock_rel_id lock_acq_enable lock_acq_val lock_acq_id burst_length column_num ddr_id"
)
_PATTERN: Final = "$memref $offsets $sizes $strides (? , packet = $packet ?) ) attrs : type(memref)"


def _add_inner_stride(fields: dict[str, Attr]) -> None:
    """The oldest memcpy leaves out the innermost stride, which is 1."""
    strides, sizes = fields.get("strides"), fields.get("sizes")
    if isinstance(strides, ArrayAttr) and isinstance(sizes, ArrayAttr) and len(strides.items) < len(sizes.items):
        inner = IntAttr(strides.end - 1, strides.end - 1, 1)
        fields["strides"] = ArrayAttr(strides.start, strides.end, [*strides.items, inner])


def _npu(
    name: str,
    summary: str,
    fields: str = "",
    forms: tuple[str, ...] = ("attrs",),
    effect: AnyEffect = Effect.NONE,
    once: str = "",
    renames: str = "",
    dropped: str = "",
    normalize: Normalizer | None = None,
    keys: tuple[Key, ...] = (),
    required: str = "",
    traits: str = "",
    attributes: str = "",
) -> OpSpec:
    """`once` is an older name. Every name also had the prefix `aiex.ipu`."""
    older = [f"ipu.{name}", f"npu.{once}", f"ipu.{once}"] if once else [f"ipu.{name}"]
    return OpSpec(
        f"aiex.npu.{name}",
        summary,
        fields,
        forms,
        effect,
        other_names=tuple([f"{LEGACY}aiex.{old}" for old in older]),
        renames=renames,
        dropped=dropped,
        traits=f"checked {traits}",
        enums=ENUMS,
        normalize=normalize,
        keys=keys,
        required=required,
        attributes=attributes,
    )


def _once_attributes(name: str, summary: str, operands: str, effect: AnyEffect) -> OpSpec:
    """Declares an op whose operands used to be attributes of the same names."""
    names = operands.split()
    uses = " , ".join([f"${name}:value" for name in names])
    types = " , ".join([f"type({name})" for name in names])
    fields = " ".join([f"{name}:number:i32" for name in names])
    forms = (f"( {uses} ) attrs : {types}", "dictionary")
    return _npu(
        name, summary, f"{fields} buffer:symbol", forms, effect, dropped=operands, attributes="column:i32 row:i32"
    )


OPS: Final[list[OpSpec]] = [
    _npu(
        "dma_memcpy_nd",
        "Write one descriptor and push it. Towards the host (S2MM) it always issues a token.",
        fields="memref:value:memref offsets:numbers:i64 sizes:numbers:i64 strides:numbers:i64 metadata:symbol"
        " packet:attr x:int y:int"
        " offset_parameter:symbol length_parameter:symbol",
        forms=(f"( {_PATTERN}", f"legacy ( $x , $y , {_PATTERN}"),
        effect=Aie.MEMCPY,
        renames="static_offsets=offsets static_sizes=sizes static_strides=strides",
        dropped="x y",
        normalize=_add_inner_stride,
        keys=(
            Key("id", "int", " : i64", "The buffer descriptor that it writes."),
            TOKEN,
            Key("metadata", "symbol", "", "The fifo or allocation that names its channel."),
        ),
        required="id metadata",
        traits="long_renewed",
        attributes="id:i64|i32 issue_token:bool burst_length:i64 axcache length_unit offset_state_table_idx"
        " length_state_table_idx " + " ".join([f"{name}:i64" for name in _PADS]),
    ),
    _npu(
        "dma_wait",
        "Block until the named channel has a token, and take the oldest. One wait takes one token.",
        fields="symbol:symbol",
        forms=("dictionary",),
        effect=Aie.WAIT,
        required="symbol",
    ),
    _npu(
        "push_queue",
        "Push the chain that begins at a descriptor id onto a channel's queue.",
        fields="repeat_count:number:i32 bd_id:number:i32 column:int row:int direction:direction channel:int"
        " metadata:symbol",
        forms=(
            "( $column , $row , $direction : $channel )"
            " (| bd_id $bd_id:value repeat $repeat_count:value attrs : type(bd_id) , type(repeat_count)"
            " | dictionary |)",
            "dictionary",
        ),
        effect=Aie.PUSH,
        once="shimtile_push_queue",
        keys=(TOKEN,),
        dropped="repeat_count bd_id",
        attributes="issue_token:bool repeat_count:i32 bd_id:i32 repeat_state_table_idx",
    ),
    _once_attributes(
        "sync",
        "Block until a channel has a token, and take the oldest. Direction 0 is S2MM, 1 is MM2S.",
        "column row direction channel column_num row_num",
        Aie.WAIT,
    ),
    _once_attributes("write32", "Write one register.", "address value", Aie.WRITE_REGISTER),
    _once_attributes("maskwrite32", "Write some bits of a register.", "address value mask", Aie.WRITE_REGISTER),
    _once_attributes("maskpoll", "Block until a register's masked bits match.", "address value mask", Aie.POLL),
    _npu(
        "blockwrite",
        "Write a run of registers.",
        fields="data:value:memref address:number:i32 buffer:symbol",
        forms=("( $data (? , $address:value ?) ) attrs : type(data) (? , type(address) ?)",),
        effect=Aie.WRITE_REGISTER,
        attributes="address:ui32 column:i32 row:i32",
    ),
    _npu(
        "writebd",
        "Write a buffer descriptor's raw fields.",
        forms=("dictionary",),
        once="writebd_shimtile",
        attributes=" ".join([f"{name}:i32" for name in _RAW_FIELDS.split() + _PADS]) + " axcache",
    ),
    _npu(
        "address_patch",
        "Put the address of a sequence argument into a register.",
        fields="arg_plus:number addr:number addr_val:value?:i32 host:value?:memref",
        forms=(
            "(? ( $arg_plus (? , $addr ?) ) ?) (? addr $addr_val : type(addr_val) ?)"
            " (? buffer $host : type(host) ?) attrs",
        ),
        dropped="arg_plus",
        attributes="addr:ui32 arg_idx:i32",
    ),
    _npu(
        "rtp_write",
        "Write one element of a tile's buffer, as a run-time parameter for its core.",
        fields="value:number:i32 buffer:symbol index:int col:int row:int",
        forms=(
            "( $buffer , $index , $value:value ) attrs : type(value)",
            "legacy ( $buffer , $index , $value:int ) attrs",
            "legacy ( $col , $row , $index , $value:int ) attrs",
        ),
        dropped="value",
    ),
    _npu(
        "assert_bd_field",
        "Refuse the dispatch unless a run-time value is between 0 and `max`.",
        fields="value:value",
        forms=("( $value ) attrs : type(value)",),
    ),
    _npu(
        "assert_bd_divisible",
        "Refuse the dispatch unless a run-time value is a multiple of `divisor`.",
        fields="value:value",
        forms=("( $value ) attrs : type(value)",),
    ),
    _npu(
        "blockwrite_values",
        "Write a run of registers with values of the sequence.",
        fields="address:number:i32 values:values:i32 buffer:symbol",
        forms=("( $address ) values $values attrs : types(values)",),
        effect=Aie.WRITE_REGISTER,
    ),
    _npu("preempt", "Let the firmware run another program here.", attributes="level"),
    _npu(
        "create_scratchpad", "Make room for the values that the host sets for each run.", attributes="size usage_type"
    ),
    _npu(
        "update_from_scratchpad",
        "Change a register by a value that the host has set.",
        fields="buffer:symbol",
        forms=("(? <..> ?) attrs",),
        attributes="state_table_idx func func_arg address column:i32 row:i32",
    ),
    _npu(
        "write_config",
        "Write a device's configuration to the array.",
        "device_ref:symbol",
        ("$device_ref attrs",),
        Aie.RELOAD,
    ),
    _npu(
        "write_teardown", "Undo a device's configuration.", "device_ref:symbol", ("$device_ref attrs",), Effect.UNKNOWN
    ),
    _npu(
        "load_pdi",
        "Load a device's configuration.",
        fields="device_ref:symbol",
        effect=Aie.RELOAD,
        attributes="id:i32 size:i32 address expand_mode",
    ),
]
