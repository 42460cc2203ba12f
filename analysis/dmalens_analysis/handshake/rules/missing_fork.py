from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.findings import HINT, WARNING, Finding, Fix
from dmalens_analysis.handshake.fixes.circuits import ChannelWriter, overused
from dmalens_analysis.handshake.rules._circuits import circuit, valid
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_parser.ir import Note, Value
from dmalens_parser.walks import name_of
from dmalens_sim.model.hazards import counted

_MAX_NOTES: Final = 6


def check(part: Part) -> list[Finding]:
    found = valid(part)
    values = [] if found is None else overused(found.circuit)
    if found is None or not values:
        return []
    writer = ChannelWriter(Editor(part.file), found.circuit)
    if found.circuit.is_materialized:
        return [_report(writer, value) for value in values]
    writer.materialize()
    others = f", as {counted(len(values) - 1, 'other value')} {'is' if len(values) == 2 else 'are'}" * (len(values) > 1)
    message = f"`{name_of(values[0])}` is used more than once{others}; this circuit has no forks or sinks yet"
    fix = Fix("Insert all forks and sinks", writer.take_edits(), safe=True)
    return [Finding(HINT, values[0].span(), message, advice="`materialize-forks-sinks` adds them", fix=fix)]


def _report(writer: ChannelWriter, value: Value) -> Finding:
    uses, name = writer.circuit.uses[value], name_of(value)
    spans = [op.span_of(use) for op, use in uses]
    message = f"`{name}` is used {len(uses)} times, but a channel has one receiver"
    notes = [Note(span, "also used here") for span in [spans[0], *spans[2:_MAX_NOTES]]]
    writer.fork(value)
    edits = writer.take_edits()
    fix = Fix(f"Fork `{name}`", edits, safe=True) if edits else None
    advice = "give each use its copy"
    return Finding(WARNING, spans[1], message, [Note(value.span(), "defined here"), *notes], advice, fix)


_HEAD: Final = "(%x: i32, %spare: i32) -> i32"
_SINK: Final = "sink %spare : i32"

RULE: Final = Rule(
    code="missing-fork",
    summary="A channel of a circuit that is used more than once.",
    severity="warning; one hint in a circuit that has no forks or sinks yet",
    explanation="""
A token goes to one receiver. CIRCT's verifier accepts several uses, but its lowering to hardware does not, until
`handshake-materialize-forks-sinks` has run. The output of `lower-cf-to-handshake` is like that throughout, so a
circuit with no `fork` and no `sink` gets only a hint, whose fix adds them all.
""",
    bad=circuit(_HEAD, _SINK, "%square = arith.muli %x, %x : i32", "return %square : i32"),
    good=circuit(
        _HEAD,
        "%x_fork:2 = fork [2] %x : i32",
        _SINK,
        "%square = arith.muli %x_fork#0, %x_fork#1 : i32",
        "return %square : i32",
    ),
    on_part=check,
)
