from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_analysis.wording import count_of
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import symbol_span
from dmalens_sim.aie.model.design import integers
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo, linked
from dmalens_sim.aie.model.targets import AIE1, TileKind
from dmalens_sim.model.patterns import Pattern


def check(scope: Scope) -> Findings:
    fifos, first_link = fifos_in(scope), dict[Op, Op]()
    for op in scope.named("aie.objectfifo.link"):
        named = [linked(op, "fifoIns"), linked(op, "fifoOuts")]
        inputs, outputs = ([fifos[one] for one in side if one is not None and one in fifos] for side in named)
        if not inputs or not outputs or len(inputs) + len(outputs) < len(named[0]) + len(named[1]):
            continue
        found = _of_shape(scope, op, inputs, outputs) or _of_offsets(scope, op, inputs, outputs)
        for fifo in inputs + outputs:
            earlier = first_link.setdefault(fifo.op, op)
            if earlier is not op and not found:
                notes = [Note(earlier.head_span(), "its other link"), Note(symbol_span(fifo.op), "the fifo")]
                found = [scope.rejected(op.head_span(), f"{fifo.name} is in two links", "", notes)]
                if len(fifo.tiles) > 2:  # the newest compilers link each consumer of a broadcast
                    found[0].severity, found[0].advice = WARNING, "only the newest compilers allow that of a broadcast"
        yield from found


def _of_shape(scope: Scope, op: Op, inputs: list[Fifo], outputs: list[Fifo]) -> list[Finding]:
    tile, span = outputs[0].tiles[PRODUCER], op.head_span()
    if len(inputs) > 1 and len(outputs) > 1:
        return [scope.rejected(span, "a link joins or distributes, and this does both", "use two links, on two tiles")]
    for fifo in outputs + inputs:
        is_output = fifo in outputs
        if fifo.end_on(tile, "Produce" if is_output else "Consume") is None:
            verb = "begin" if is_output else "end"
            message = f"{outputs[0].name} begins on {tile.describe()}, but {fifo.name} does not {verb} there"
            notes = [Note(symbol_span(fifo.op), "the fifo")]
            return [scope.rejected(span, message, "a link passes through one tile", notes)]
    if len(inputs) + len(outputs) > 2 and (tile.kind is TileKind.SHIM or scope.target.architecture is AIE1):
        reason = (
            "a shim has no memory" if tile.kind is TileKind.SHIM else f"`{scope.target.name}` has no counting locks"
        )
        return [scope.rejected(span, f"{reason} to {'join' if len(inputs) > 1 else 'distribute'} with")]
    for fifo in outputs:
        if fifo.repeats != outputs[0].repeats:
            counts = f"{outputs[0].name} has {outputs[0].repeats} and {fifo.name} has {fifo.repeats}"
            return [scope.rejected(span, f"the outputs of a link need one `repeat_count`, but {counts}")]
    return []


def _of_offsets(scope: Scope, op: Op, inputs: list[Fifo], outputs: list[Fifo]) -> list[Finding]:
    if op.get("src_offsets") is None and op.get("dst_offsets") is None:
        return []
    joins, many = len(inputs) > 1, max(len(inputs), len(outputs))
    field, other = ("src_offsets", "dst_offsets") if joins else ("dst_offsets", "src_offsets")
    offsets, stray = integers(op, op.get(field)), integers(op, op.get(other))
    if many == 1:
        return [scope.rejected(at(op, field), "a link of two fifos has no offsets")] if offsets and stray else []
    side = "input" if joins else "output"
    if stray:
        kind, which = ("join", "first") if joins else ("distribute", "second")
        message = f"a {kind} gives the offsets of its {side}s, in the {which} list"
        return [scope.rejected(at(op, other), message)]
    if len(offsets) != many:
        return [scope.rejected(at(op, field), f"{count_of(len(offsets), 'offset')} for {many} {side}s")]
    whole = outputs[0] if joins else inputs[0]
    end = PRODUCER if joins else whole.end_on(outputs[0].tiles[PRODUCER], "Consume") or 1
    total = whole.type.element_count() or 0
    lengths = [after - offsets[index] for index, after in enumerate([*offsets[1:], total])]
    if min(lengths) < 0 or offsets[0] < 0:
        message = f"these offsets do not divide the {total} elements of {whole.name} in order"
        advice = "each slice runs to the next offset; they count elements, not bytes"
        return [Finding(WARNING, at(op, field), message, advice=advice)]
    reach = Pattern(0, whole.layout(end)).highest()
    if whole.layout(end) and reach >= min(lengths):
        layout = f"the layout of {whole.name} reaches element {reach}"
        message = f"{layout}, and is applied to each slice; the smallest has {min(lengths)}"
        return [scope.rejected_today(op.head_span(), message, "", [Note(symbol_span(whole.op), "the fifo")])]
    return []


def _program(offsets: str) -> str:
    tiles = ["%shim = aie.tile(0, 0)", "%mem = aie.tile(0, 1)", "%lower = aie.tile(0, 2)", "%upper = aie.tile(0, 3)"]
    fifos = [examples.fifo("in", "%shim -> %mem", elements=512)]
    fifos += [examples.fifo("a", "%mem -> %lower"), examples.fifo("b", "%mem -> %upper")]
    return examples.device(*tiles, *fifos, f"aie.objectfifo.link [@in] -> [@a, @b]({offsets})")


RULE: Final = AieRule(
    code="bad-link",
    summary="A link whose fifos or offsets do not make a forward, a join or a distribute.",
    severity="error; warning for offsets that are out of order",
    explanation="""
The inputs of a link end on the tile where its outputs begin, and a fifo is in one link. A join lists one offset for
each input in the first list, and a distribute one for each output in the second. Neither works on a shim or on AIE1.
The combined side's layout is applied to each slice, so it must fit the smallest.
""",
    bad=_program("[0, 256] []"),
    good=_program("[] [0, 256]"),
    on_hardware=check,
)
