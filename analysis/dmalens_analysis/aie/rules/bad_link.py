from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.dialects.aie.changes import LATEST_REPAIRS
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import symbol_span
from dmalens_parser.type_equality import are_different
from dmalens_sim.aie.model.design import Tile, integers, stored
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo, Link, is_time_link, linked
from dmalens_sim.aie.model.targets import AIE1, TileKind
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.patterns import Pattern

_MOST_WINDOW_OBJECTS: Final = 63
_MOST_WINDOWS: Final = 24


def check(scope: Scope) -> Findings:
    fifos, budgets, holders = fifos_in(scope), scope.budgets(), dict[object, list[Op]]()
    for op in scope.named("aie.objectfifo.link"):
        named = [linked(op, "fifoIns"), linked(op, "fifoOuts")]
        inputs, outputs = ([fifos[one] for one in side if one is not None and one in fifos] for side in named)
        if not inputs or not outputs or len(inputs) + len(outputs) < len(named[0]) + len(named[1]):
            continue
        found = _of_shape(scope, op, inputs, outputs)
        found = found or (_of_turns if is_time_link(op) else _of_offsets)(scope, op, inputs, outputs)
        for fifo in inputs + outputs:
            found = (
                _of_other_links(scope, op, fifo, outputs[0].tiles[PRODUCER], fifo in outputs, holders)[: not found]
                or found
            )
        link = None if budgets is None else budgets.links.get(op)
        yield from found or ([] if link is None else _of_objects(scope, link))


def _of_other_links(
    scope: Scope, op: Op, fifo: Fifo, tile: Tile, fills: bool, holders: dict[object, list[Op]]
) -> list[Finding]:
    """Each end of a fifo can be in one link. Older compilers allow the whole fifo only one."""
    of_fifo, of_end = holders.setdefault(fifo, []), holders.setdefault((fifo, fills, tile.key()), [])
    of_fifo.append(op)
    of_end.append(op)
    ends = 1 if fills else len([one for one in fifo.tiles[1:] if one.key() == tile.key()])
    if len(of_end) > max(ends, 1):
        message = f"two links {'fill' if fills else 'read'} {fifo.name} on {tile.name}"
        return [scope.rejected(op.head_span(), message, "", _other(of_end[0], fifo))]
    if len(of_fifo) > 1 and scope.file.legacy:
        message = f"{fifo.name} is in two links, which {LATEST_REPAIRS.before()} refuse"
        return [scope.rejected(op.head_span(), message, "", _other(of_fifo[0], fifo) + scope.file.why_legacy())]
    return []


def _other(link: Op, fifo: Fifo) -> list[Note]:
    return [Note(link.head_span(), "its other link"), Note(symbol_span(fifo.op), "the fifo")]


def _of_turns(scope: Scope, op: Op, inputs: list[Fifo], outputs: list[Fifo]) -> list[Finding]:
    if scope.file.legacy:
        message = f"this is a time link, which {LATEST_REPAIRS.before()} refuse"
        return [scope.rejected(at(op, "mode"), message, "", scope.file.why_legacy())]
    for field in ("src_offsets", "dst_offsets"):
        if integers(op, op.get(field)):
            return [scope.rejected(at(op, field), "a time link moves whole objects, so it takes no offsets")]
    for fifo in inputs + outputs:
        notes = [Note(symbol_span(fifo.op), "the fifo")]
        if are_different(op, fifo.type, inputs[0].type):
            types = f"{inputs[0].name} has `{inputs[0].type.text}` and {fifo.name} has `{fifo.type.text}`"
            return [scope.rejected(op.head_span(), f"a time link needs one type of object, but {types}", "", notes)]
        if len(outputs) > 1 and fifo in outputs and len(fifo.tiles) > 2:
            return [
                scope.rejected(
                    op.head_span(),
                    f"a time link deals each object to one tile, and {fifo.name} is a broadcast",
                    "",
                    notes,
                )
            ]
    if outputs[0].tiles[PRODUCER].kind is TileKind.SHIM:
        return [scope.rejected(op.head_span(), "a shim has no memory for a time link's objects")]
    return []


def _of_objects(scope: Scope, link: Link) -> list[Finding]:
    """Checks that the pool's object divides into those of the fifos."""
    op, window, many = link.op, link.window, max(link.inputs, link.outputs, key=len)
    if window is not None and (window.objects > _MOST_WINDOW_OBJECTS or window.outputs > _MOST_WINDOWS):
        needs = f"{window.objects} objects for {window.outputs} outputs"
        message = f"this sliding window needs {needs}; the most are {_MOST_WINDOW_OBJECTS} and {_MOST_WINDOWS}"
        return [
            scope.rejected(
                at(link.outputs[0].op, "dimensionsToStream"), message, "", [Note(op.head_span(), "the link")]
            )
        ]
    if window is not None and scope.file.legacy:
        message = f"this layout slides over several objects, which {LATEST_REPAIRS.before()} refuse"
        return [scope.rejected(at(link.outputs[0].op, "dimensionsToStream"), message, "", scope.file.why_legacy())]
    if link.takes_turns or window is not None:
        return []
    unit, field = stored(link.owner.type.element).size, "src_offsets" if many is link.inputs else "dst_offsets"
    for fifo, (_, length) in zip(many, link.slices()) if len(many) > 1 and not scope.file.legacy else []:  # noqa: B905
        own = fifo.bytes_at(link.end_of(fifo))
        if length % own and not fifo.padding:
            slot = f"the slot of {fifo.name} has {length // unit} elements"
            message = f"{slot}, which is no whole number of its objects of {own // unit}"
            return [scope.rejected(at(op, field), message, "", [Note(symbol_span(fifo.op), "the fifo")])]
    output, total = link.outputs[0], link.owner.bytes_at(link.owner_end) // unit
    count = Pattern(0, output.layout(PRODUCER)).count()
    if (
        len(many) == 1
        and output.layout(PRODUCER)
        and not output.padding
        and count * stored(output.type.element).size < total * unit
    ):
        message = f"this layout visits {count} elements, and the link sends objects of {total}"
        span, notes = at(output.op, "dimensionsToStream"), [Note(op.head_span(), "the link")]
        if not scope.file.legacy:
            return [scope.rejected(span, message, "", notes)]
        if count < (output.type.element_count() or 0):
            advice = "the walk goes on past its sizes, and newer compilers refuse it; make them cover an object"
            return [Finding(WARNING, span, message, notes, advice)]
    return []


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
    if len(inputs) + len(outputs) > 2 and tile.kind is TileKind.CORE and scope.file.legacy:
        message = f"{LATEST_REPAIRS.before()} join and distribute only on a mem tile, and {tile.name} is a core tile"
        return [scope.rejected(span, message, "", scope.file.why_legacy())]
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
        return [scope.rejected(at(op, field), f"{counted(len(offsets), 'offset')} for {many} {side}s")]
    whole = outputs[0] if joins else inputs[0]
    end = PRODUCER if joins else whole.end_on(outputs[0].tiles[PRODUCER], "Consume") or 1
    total = whole.type.element_count() or 0
    lengths = [after - offsets[index] for index, after in enumerate([*offsets[1:], total])]
    if min(lengths) < (0 if scope.file.legacy else 1) or offsets[0] < 0:
        message = f"these offsets do not divide the {total} elements of {whole.name} in order"
        advice = "each slice runs to the next offset; they count elements, not bytes"
        return [scope.rejected_today(at(op, field), message, advice)]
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
    severity="error; warning for offsets that are out of order, on an older compiler",
    explanation="""
The inputs of a link end on the tile where its outputs begin, and each end of a fifo is in one link. A join lists one
offset for each input in the first list, and a distribute one for each output in the second. The offsets increase, and
each slot is a whole number of its fifo's objects. Neither works on a shim or on AIE1. The combined side's layout is
applied to each slice, so it must fit the smallest.

A time link moves whole objects of one type, and has no offsets. A layout that slides over several input objects may
need up to 63 of them, for up to 24 outputs. Compilers up to August 2026 have neither, and allow a fifo only one link.
""",
    bad=_program("[0, 256] []"),
    good=_program("[] [0, 256]"),
    on_hardware=check,
)
