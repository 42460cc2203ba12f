from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in, is_stream_end
from dmalens_analysis.aie.rules.bad_padding import misshapen, no_pad_value, too_wide
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Findings
from dmalens_parser.attributes import ArrayAttr
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import resolve_alias, symbol_span
from dmalens_sim.aie.model.design import integers, items, stored
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.model.tiles import reaches
from dmalens_sim.model.hazards import counted

_Fault = tuple[str, str]  # the field, and what is wrong with it

_MOST_ROUNDS: Final = 256
_REPLACED: Final = ("via_DMA", "packet", "packet_id", "aie_stream", "prod_dma_channel", "cons_dma_channels")
_NEED_A_DMA: Final = {
    "repeat_count": "a repeat",
    "initValues": "an initial value",
    "iter_count": "`iter_count`",
    "dimensionsToStream": "a layout",
}


def check(scope: Scope) -> Findings:
    fifos = fifos_in(scope)
    for op in scope.named("aie.objectfifo"):
        fifo = fifos.get(op)
        fault = _of_counts(op)
        if fault is None and fifo is not None:
            fault = (
                _of_stream_ports(fifo)
                or _of_shim_ends(fifo)
                or _of_transport(scope, fifo)
                or _of_types(fifo)
                or _of_padding(scope, fifo)
            )
        if fault is not None:
            yield scope.rejected(at(op, fault[0]), fault[1], "", [Note(symbol_span(op), "in this fifo")])


def _of_counts(op: Op) -> _Fault | None:
    depths, ends = integers(op, op.get("elemNumber")), len(op.operand_list("consumers")) + 1
    if isinstance(resolve_alias(op, op.get("elemNumber")), ArrayAttr) and len(depths) != ends:
        counts = f"{counted(len(depths), 'depth')} for {ends} ends"
        return "elemNumber", f"{counts}; list the producer's, then each consumer's"
    if any(depth < 0 for depth in depths):
        return "elemNumber", "a depth cannot be negative"
    initial = items(op, op.get("initValues"))
    if initial and depths and len(initial) != depths[0]:
        counts = f"{counted(len(initial), 'initial value')} for {counted(depths[0], 'object')}"
        return "initValues", f"{counts}; each needs one"
    rounds, repeats = op.integer("iter_count"), op.integer("repeat_count")
    if rounds is not None and not 1 <= rounds <= _MOST_ROUNDS:
        return "iter_count", f"`iter_count` {rounds} is outside 1 to {_MOST_ROUNDS}"
    if repeats is not None and repeats < 1:
        meaning = "a fifo's `repeat_count` is how often each object is sent"
        return "repeat_count", f"{meaning}, so it is at least 1, not {repeats}"
    if op.get("packet_id") is not None and not flag(op, "packet") and op.get("transport") is None:
        return "packet_id", "`packet_id` needs the attribute `packet`"
    return None


def _of_stream_ports(fifo: Fifo) -> _Fault | None:
    op = fifo.op
    if op.get("aie_stream") is None or op.get("aie_stream_port") is None:
        given = "aie_stream" if op.get("aie_stream") else "aie_stream_port"
        return (given, "`aie_stream` and `aie_stream_port` go together") if op.get(given) else None
    if len(fifo.tiles) > 2:
        return "aie_stream", "a fifo on a core's stream port has one consumer"
    for field in ("prod_dma_channel", "cons_dma_channels"):
        if op.get(field) is not None:
            return field, "a fifo on a core's stream port cannot pin a DMA channel"
    for end, tile in enumerate(fifo.tiles):
        if is_stream_end(op, end) and tile.kind is not TileKind.CORE:
            return "aie_stream", f"{tile.describe()} has no core, and so no stream port"
    for field, what in _NEED_A_DMA.items():
        is_given = bool(fifo.layout(PRODUCER)) if field == "dimensionsToStream" else op.get(field) is not None
        if is_given and is_stream_end(op, PRODUCER):
            return field, f"{what} needs a DMA, and the producer writes straight to its stream port"
    if fifo.layout(len(fifo.tiles) - 1):
        return "dimensionsFromStreamPerConsumer", "a fifo on a core's stream port cannot have a layout at its consumer"
    return None


def _of_shim_ends(fifo: Fifo) -> _Fault | None:
    for end, tile in enumerate(fifo.tiles):
        if tile.kind is TileKind.SHIM and fifo.layout(end):
            field = "dimensionsToStream" if end == PRODUCER else "dimensionsFromStreamPerConsumer"
            return field, "a shim end has no layout; put the pattern on the sequence's transfer"
    for field, verb in (("repeat_count", "repeat"), ("initValues", "fill")):
        if fifo.tiles[PRODUCER].kind is TileKind.SHIM and fifo.op.get(field) is not None:
            return field, f"a shim producer has no objects of its own to {verb}"
    return None


def _of_transport(scope: Scope, fifo: Fifo) -> _Fault | None:
    op, tiles = fifo.op, fifo.tiles
    replaced = [field for field in _REPLACED if op.get(field) is not None]
    if replaced and any(op.get(field) is not None for field in ("transport", "prod_port", "cons_ports")):
        return replaced[0], f"no compiler reads both `{replaced[0]}` and the attributes that replaced it"
    if fifo.transport() != "shared_mem" or fifo.allocated:
        return None
    if len(tiles) > 2:
        return "transport", "shared memory joins two tiles, and this fifo is a broadcast"
    if reaches(tiles[0], tiles[1], scope.target) is False and reaches(tiles[1], tiles[0], scope.target) is False:
        return "transport", f"{tiles[0].describe()} and {tiles[1].describe()} share no memory"
    if fifo.layout(PRODUCER) or fifo.layout(1) or op.get("repeat_count") is not None:
        return "transport", "a layout or a repeat needs a DMA, which shared memory does without"
    return None


def _of_types(fifo: Fifo) -> _Fault | None:
    sent, taken = fifo.type, fifo.consumer_type
    if sent.element.text != taken.element.text:
        message = f"the consumer's elements are `{taken.element.text}`, and the producer's `{sent.element.text}`"
        return "consumerElemType", message
    if fifo.bytes_at(PRODUCER) % fifo.bytes_at(1):
        counts = f"{taken.element_count()} elements does not divide the producer's {sent.element_count()}"
        return "consumerElemType", f"a consumer object of {counts}"
    return None


def _of_padding(scope: Scope, fifo: Fifo) -> _Fault | None:
    tile = fifo.tiles[PRODUCER]
    if fifo.op.integer("padValue"):
        reason = no_pad_value(scope) if fifo.op.get("padDimensions") else "`padValue` needs `padDimensions`"
        if reason is not None:
            return "padValue", reason
    if not fifo.padding or (PRODUCER in fifo.links and fifo.links[PRODUCER].window is not None):
        return None
    if tile.kind is not TileKind.MEM:
        return "padDimensions", f"only a mem tile pads, and the producer is a {tile.kind.value}"
    limits = () if scope.file.legacy else scope.target.architecture.tiles[tile.kind].padding
    unit = stored(fifo.type.element).size
    reason = misshapen(fifo.padding, len(fifo.layout(PRODUCER)), unit) or too_wide(fifo.padding, unit, limits)
    return None if reason is None else ("padDimensions", reason)


def _program(depths: str) -> str:
    tiles = ["%mem = aie.tile(0, 1)", "%lower = aie.tile(0, 2)", "%upper = aie.tile(0, 3)"]
    return examples.device(*tiles, examples.fifo("in", "%mem -> %lower, %upper", depths))


RULE: Final = AieRule(
    code="bad-fifo",
    summary="An object fifo whose options do not fit its ends, or each other.",
    severity="error",
    explanation="""
A list of depths has one for the producer and one for each consumer, and initial values fill every object.
`iter_count` is 1 to 256, and `repeat_count` at least 1. A shim end has no layout, repeat or initial value. A smaller
consumer object has the producer's element type, and divides its object. Only a mem tile pads. `shared_mem` needs two
ends that reach one memory.

An end on a core's stream port (`aie_stream`) has no DMA and no buffers, and so none of the options that need them.
""",
    bad=_program("[2 : i32, 2 : i32]"),
    good=_program("[2 : i32, 2 : i32, 2 : i32]"),
    on_hardware=check,
)
