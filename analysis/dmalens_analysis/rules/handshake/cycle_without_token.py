from typing import Final

from dmalens_analysis.findings import ERROR, WARNING, Finding, Fix
from dmalens_analysis.fixes.circuits import CircuitEditor
from dmalens_analysis.fixes.text import set_attribute
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules.handshake._circuits import accumulator, route, route_notes, valid
from dmalens_analysis.subjects import File, Part
from dmalens_parser.ir import Value
from dmalens_sim.handshake.cycles import ChannelGraph, starved
from dmalens_sim.handshake.graph import Circuit, is_registered, kind_of, name_of, resolved

_MAX_PLACES_TRIED: Final = 4


def check(part: Part) -> list[Finding]:
    found = valid(part)
    if found is None or not found.starved:
        return []
    circuit, graph = found.circuit, ChannelGraph(found.circuit, found.starved)
    tangles, findings = graph.tangles(), list[Finding]()
    for tangle in tangles:
        others = [value for other in tangles if other is not tangle for value in other]
        # One that only waits for another is not at fault.
        if not set(tangle).isdisjoint(starved(circuit, others)):
            findings.append(_report(part.file, circuit, graph, tangle))
    return findings


def _is_register(value: Value) -> bool:
    return kind_of(value.owner) == "buffer" and is_registered(value.owner)


def _report(file: File, circuit: Circuit, graph: ChannelGraph, tangle: list[Value]) -> Finding:
    places = [value for value in tangle if _is_register(value)] + tangle[::-1]
    cures = [value for value in places[:_MAX_PLACES_TRIED] if set(tangle).isdisjoint(starved(circuit, [value]))]
    cycle = graph.shortest_cycle((cures or places)[0])
    lost = [value for value in circuit.ops[-1].operands if value is not None and value in graph.reached_from(tangle)]
    message = f"no token can ever enter the cycle {route(cycle)}: each op on it waits for the one before"
    if lost:
        message += f", so the result `{name_of(lost[0])}` never comes"
    advice = "give a `seq` buffer on it `initValues`, or let a token in through a `merge` or a `mux`"
    fix = _prime(file, circuit, cures[0]) if cures else None
    return Finding(ERROR if lost else WARNING, cycle[0].span(), message, route_notes(cycle), advice, fix)


def _prime(file: File, circuit: Circuit, value: Value) -> Fix | None:
    carried, title = resolved(circuit.op, circuit.channel_type(value)), f"Start `{name_of(value)}` with a token of 0"
    if carried is None or not (carried.bits or carried.text == "none"):
        return None
    if _is_register(value) and value.owner.integer("slots") == 1:
        return Fix(title, [set_attribute(value.owner, "initValues", "[0]")], safe=False)
    editor = CircuitEditor(file, circuit)
    editor.buffer(value, 1, "seq", " {initValues = [0]}")
    return Fix(title, editor.take_edits(), safe=False)


RULE: Final[Rule] = Rule(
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
