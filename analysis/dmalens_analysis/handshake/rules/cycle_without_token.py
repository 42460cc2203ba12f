from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.text import set_attribute
from dmalens_analysis.findings import ERROR, WARNING, Finding, Fix
from dmalens_analysis.handshake.fixes.circuits import ChannelWriter
from dmalens_analysis.handshake.rules._circuits import accumulator, route, route_notes, valid
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File, Part
from dmalens_parser.ir import Value
from dmalens_parser.layouts import resolve_type
from dmalens_parser.walks import name_of
from dmalens_sim.handshake.cycles import ChannelGraph, starved
from dmalens_sim.handshake.graph import Circuit, is_registered, kind_of

_MAX_PLACES_TRIED: Final = 12
_MAX_REPORTED: Final = 10


def check(part: Part) -> list[Finding]:
    found = valid(part)
    if found is None or not found.starved:
        return []
    graph = ChannelGraph(found.circuit, found.starved)
    # One that lies behind another may only be waiting for it.
    return [_report(part.file, found.circuit, graph, tangle) for tangle in graph.first_tangles()[:_MAX_REPORTED]]


def _is_register(value: Value) -> bool:
    return kind_of(value.owner) == "buffer" and is_registered(value.owner)


def _slots(value: Value) -> int:
    """A buffer of one slot is the likeliest to have been meant to hold a token."""
    return value.owner.integer("slots") or 0


def _report(file: File, circuit: Circuit, graph: ChannelGraph, tangle: list[Value]) -> Finding:
    places = sorted([value for value in tangle if _is_register(value)], key=_slots) + tangle[::-1]
    cure = _first_cure(circuit, tangle, places[:_MAX_PLACES_TRIED])
    cycle = graph.shortest_cycle(cure or places[0])
    behind = graph.reached_from(tangle)
    lost = [value for value in circuit.ops[-1].operands if value is not None and value in behind]
    message = f"no token can ever enter the cycle {route(cycle)}: each op on it waits for the one before"
    if lost:
        message += f", so the result `{name_of(lost[0])}` never comes"
    advice = "give a `seq` buffer on it `initValues`, or let a token in through a `merge` or a `mux`"
    fix = None if cure is None else _prime(file, circuit, cure)
    return Finding(ERROR if lost else WARNING, cycle[0].span(), message, route_notes(cycle), advice, fix)


def _first_cure(circuit: Circuit, tangle: list[Value], places: list[Value]) -> Value | None:
    for value in places:
        if set(tangle).isdisjoint(starved(circuit, [value])):
            return value
    return None


def _prime(file: File, circuit: Circuit, value: Value) -> Fix | None:
    carried = resolve_type(circuit.op, circuit.channel_type(value))
    title = f"Start `{name_of(value)}` with a token of 0"
    if carried is None or not (carried.bits or carried.text == "none"):
        return None
    if _is_register(value) and value.owner.integer("slots") == 1:
        return Fix(title, [set_attribute(value.owner, "initValues", "[0]")], safe=False)
    writer = ChannelWriter(Editor(file), circuit)
    writer.buffer(value, 1, "seq", " {initValues = [0]}")
    return Fix(title, writer.take_edits(), safe=False)


RULE: Final = Rule(
    code="cycle-without-token",
    summary="A cycle of a circuit that no token can ever enter.",
    severity="error; warning if no result depends on it",
    explanation="""
Most ops need a token on every input. A cycle of such ops never starts, unless a buffer on it holds a token at reset.
A `merge`, or a `mux` whose selector comes from outside, can also let one in. The fix is unsafe because it guesses
that the first token is 0.
""",
    bad=accumulator("%total = buffer [1] seq %sums#1 : i32"),
    good=accumulator("%total = buffer [1] seq %sums#1 {initValues = [0]} : i32"),
    on_part=check,
)
