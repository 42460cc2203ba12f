from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.findings import HINT, WARNING, Finding, Fix
from dmalens_analysis.handshake.fixes.circuits import ChannelWriter, overused, unused
from dmalens_analysis.handshake.rules._circuits import circuit, route, route_notes, valid
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_parser.walks import name_of
from dmalens_sim.handshake.cycles import buffer_places, combinational
from dmalens_sim.handshake.graph import kind_of

_SLOTS: Final = 2


def check(part: Part) -> list[Finding]:
    found = valid(part)
    if found is None:
        return []
    # A cycle that no token enters is the other rule's, whose fix is a buffer too.
    graph = combinational(found.circuit, found.starved)
    is_draft = not found.circuit.is_materialized and bool(overused(found.circuit) or unused(found.circuit))
    groups = buffer_places(found.circuit, graph.tangles())
    if is_draft and groups:
        groups = [[value for places in groups for value in places]]
    writer, findings = ChannelWriter(Editor(part.file), found.circuit), list[Finding]()
    for places in groups:
        for value in places:
            writer.buffer(value, _SLOTS, "seq")
        title = f"Add a buffer on `{name_of(places[0])}`" if len(places) == 1 else f"Add {len(places)} buffers"
        cycle = graph.shortest_cycle(places[0])
        has_fifo = any(kind_of(value.owner) == "buffer" for value in cycle)
        lack = "only a `fifo` buffer, which is transparent" if has_fifo else "no buffer"
        message = f"the cycle {route(cycle)} has {lack}, so in hardware it is a combinational loop"
        advice = "each cycle needs a `seq` buffer; `insert-buffers` adds them"
        fix = Fix(title, writer.take_edits(), safe=True)
        findings.append(
            Finding(HINT if is_draft else WARNING, cycle[0].span(), message, route_notes(cycle), advice, fix)
        )
    return findings


_BAD: Final = circuit(
    "(%x: i32, %again: i1) -> i32",
    "%in = merge %x, %back : i32",
    "%back, %out = cond_br %again, %in : i32",
    "return %out : i32",
)

RULE: Final = Rule(
    code="unbuffered-cycle",
    summary="A cycle of a circuit with no register on it.",
    severity="warning; one hint in a circuit that still lacks its forks and sinks",
    explanation="""
Valid and ready signals go through every op within one clock cycle, except through a `seq` buffer or a memory. A cycle
with neither becomes a combinational loop, which CIRCT never checks for. Cycles that share channels are one finding,
and the fix buffers them all, after their merges. An `instance` on the cycle is taken to hold a register.
""",
    bad=_BAD,
    good=_BAD.replace("%back, %out", "%in_buf = buffer [2] seq %in : i32\n  %back, %out").replace(
        ", %in :", ", %in_buf :"
    ),
    on_part=check,
)
