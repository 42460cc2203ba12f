"""Every op of `air`. The sizes of a grid are its field `upper`, as for any op with that trait."""

from typing import Final

from dmalens_parser.dialects.air import verify
from dmalens_parser.dialects.air.effects import Air
from dmalens_parser.spec import LEGACY, Effect, Key, OpSpec

_ASYNC: Final = "(? $async ?) (? [ $tokens ] ?)"
_MARK: Final = {"mark": ["async"]}
_GRID: Final = "( (*, induction *) ) in assignments(upper)"
_ARGS: Final = "(? args assignments(args) (? : (| types(args) | (*, $written:type *) |) ?) ?)"
_PLACES: Final = "x_loc y_loc x_size y_size link_with:string id"
_REFEED: Final = "air.refeed_count:i32|i64:1..2147483647"
_PADDING: Final = (
    Key("pad_before", "attr", about="The zeros that are sent before the elements of each dimension."),
    Key("pad_after", "attr", about="The zeros that are sent after the elements of each dimension."),
)


def _hierarchy(name: str, summary: str, effect: Air, head: str, fields: str = "", old: str = "") -> list[OpSpec]:
    return [
        OpSpec(
            f"air.{name}",
            summary,
            fields=f"tokens:values {fields} upper:values:index args:values written:type sym_name:name async:mark",
            forms=(f"(? $sym_name ?) {_ASYNC} {head} {_ARGS} attributes (| region | attrs |)",),
            effect=effect,
            results="*",
            other_names=(f"{LEGACY}air.{old}",) if old else (),
            traits="grid passes_in isolated loosely_printed",
            enums=_MARK,
            complete=verify.type_arguments,
            attributes=_PLACES,
            verify=verify.grid,
        ),
        OpSpec(
            f"air.{name}_terminator",
            f"The end of an `air.{name}`. It may be left out.",
            other_names=(f"{LEGACY}air.{old}_terminator",) if old else (),
            traits="terminator",
            inside=f"air.{name}",
        ),
    ]


def _fields(side: str) -> str:
    return " ".join(
        [f"{side}:value:memref", *[f"{side}_{one}:numbers:index" for one in ("offsets", "sizes", "strides")]]
    )


def _pattern(side: str) -> str:
    return f"${side} ${side}_offsets ${side}_sizes ${side}_strides"


def _renames(short: str, side: str) -> str:
    return " ".join([f"static_{short}_{one}={side}_{one}" for one in ("offsets", "sizes", "strides")])


def _asynchronous(name: str, summary: str, effect: Air, fields: str, form: str, traits: str = "") -> OpSpec:
    return OpSpec(
        f"air.{name}",
        summary,
        fields=f"tokens:values {fields} async:mark",
        forms=(form,),
        effect=effect,
        results="*",
        renames=f"chan_name=channel symbol=kernel {_renames('src', 'source')} {_renames('dst', 'target')}"
        if "offsets" in fields
        else "",
        traits=f"loosely_printed {traits}",
        enums=_MARK,
        complete=verify.give_token,
        keys=_PADDING if "source" in fields else (),
        attributes=f"id {_REFEED} src_rank:i64:0.. dst_rank:i64:0..",
        verify=verify.transfer,
    )


OPS: Final[list[OpSpec]] = [
    *_hierarchy(
        "launch", "Run the body for each point of a grid, one after the other, on the device.", Air.LAUNCH, _GRID
    ),
    *_hierarchy(
        "segment",
        "Run the body on a part of the array that has its own L2. With `unroll`, on several at once.",
        Air.SEGMENT,
        f"(? unroll {_GRID} ?)",
        old="partition",
    ),
    *_hierarchy(
        "herd", "Run the body on each core of a grid, all at once.", Air.HERD, f"tile {_GRID}", old="launch_herd"
    ),
    *_hierarchy(
        "rank",
        "Run the body on each device of a grid.",
        Air.RANK,
        f"(? universe ( $universe ) ?) {_GRID}",
        "universe:value?",
    ),
    OpSpec(
        "air.channel",
        "A bundle of slots. Each is a stream of bytes from its puts to its gets.",
        fields="sym_name:name size:attr",
        forms=("$sym_name $size attrs",),
        effect=Air.CHANNEL,
        keys=(
            Key(
                "broadcast_shape", "attr", about="The slots that the gets name. A put reaches all of a dimension of 1."
            ),
            Key("channel_type", "string", about="What carries it: a stream, packets, the cascade, or a constant."),
            Key("packet_ids", "attr", about="The ids of a packet channel."),
        ),
        templates={"size": "[~size~]"},
        attributes=f"channel_type:string buffer_resources keep_pkt_header {_REFEED}",
        verify=verify.channel,
    ),
    _asynchronous(
        "channel.put",
        "Send a part of a buffer into a slot. It does not wait for a get.",
        Air.PUT,
        f"indices:values:index {_fields('source')} dest:value? channel:symbol",
        f"{_ASYNC} $channel [ $indices ] ( {_pattern('source')} ) (? dest ( $dest ) ?) attrs : ( type(source) )",
    ),
    _asynchronous(
        "channel.get",
        "Fill a part of a buffer from a slot. It ends once that many bytes have been put.",
        Air.GET,
        f"indices:values:index {_fields('target')} channel:symbol",
        f"{_ASYNC} $channel [ $indices ] ( {_pattern('target')} ) attrs : ( type(target) )",
    ),
    _asynchronous(
        "dma_memcpy_nd",
        "Copy a part of one buffer into a part of another. The destination is written first.",
        Air.COPY,
        f"{_fields('target')} {_fields('source')}",
        f"{_ASYNC} ( {_pattern('target')} , {_pattern('source')} ) attrs : ( type(target) , type(source) )",
    ),
    _asynchronous("wait_all", "Wait for tokens, or with `async`, join them into one.", Air.WAIT, "", f"{_ASYNC} attrs"),
    _asynchronous(
        "custom",
        "A kernel that only its name describes.",
        Air.KERNEL,
        "operands:values kernel:attr",
        f"(? $kernel:name ?) {_ASYNC} (? operands ( $operands ) (? : types(operands) ?) ?) attributes",
        "opaque",
    ),
    _asynchronous(
        "alloc", "Allocate a buffer. It was dropped in 2024.", Air.ALLOCATE, "", f"{_ASYNC} attrs : type(results)"
    ),
    _asynchronous(
        "dealloc",
        "Free a buffer. It was dropped in 2024.",
        Air.FREE,
        "memref:value:memref",
        f"{_ASYNC} $memref attrs : type(memref)",
    ),
    OpSpec(
        "air.execute",
        "Run ordinary ops once the tokens have fired. Its first result is a token.",
        fields="tokens:values",
        forms=("(? [ $tokens ] ?) (? -> tuple(results) ?) region attrs",),
        effect=Air.EXECUTE,
        results="*",
        traits="hands_on runs_once loosely_printed",
        complete=verify.always_give_token,
        attributes="id",
        verify=verify.dependencies,
    ),
    OpSpec(
        "air.execute_terminator",
        "The values that an `air.execute` gives after its token.",
        fields="operands:values",
        forms=("attrs (? $operands : types(operands) ?)",),
        traits="terminator",
        inside="air.execute",
    ),
    OpSpec(
        "air.universe.alloc",
        "A pool of so many devices, for an `air.rank`.",
        fields="capacity:value:index",
        forms=("( $capacity ) attrs",),
        results="1",
    ),
    OpSpec(
        "air.translate",
        "The same buffer on another rank.",
        fields="buffer:value:memref from:value:index to:value:index bases:value:memref",
        forms=("$buffer , $from , $to , $bases attrs : type(buffer,results) , type(bases)",),
        results="1",
    ),
    OpSpec(
        "air.pipeline",
        "Stages on neighbouring cores. It was dropped in 2024.",
        forms=("attributes region",),
        effect=Air.PIPELINE,
    ),
    OpSpec(
        "air.pipeline.stage",
        "One stage of an `air.pipeline`.",
        fields="args:values written:type",
        forms=(f"{_ARGS} region attrs (? : types(results) ?)",),
        effect=Air.PIPELINE,
        results="*",
        complete=verify.type_arguments,
    ),
    *[
        OpSpec(
            f"air.pipeline.{name}",
            summary,
            fields="operands:values",
            forms=("(? $operands : types(operands) ?) attrs",),
            effect=Effect.YIELD,
            traits="terminator",
        )
        for name, summary in (("yield", "What a stage hands to the next."), ("terminator", "The end of a pipeline."))
    ],
]
