from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.findings import HINT, WARNING, Finding, Fix
from dmalens_analysis.handshake.fixes.circuits import ChannelWriter, overused, unnamed_results, unused
from dmalens_analysis.handshake.rules._circuits import circuit, valid
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_parser.ir import Span
from dmalens_parser.walks import name_of
from dmalens_sim.model.hazards import counted


def check(part: Part) -> list[Finding]:
    found = valid(part)
    if found is None:
        return []
    values, ops = unused(found.circuit), [op for op in found.circuit.ops if unnamed_results(op)]
    if not values and not ops:
        return []
    writer, findings = ChannelWriter(Editor(part.file), found.circuit), list[Finding]()
    for value in values:
        writer.sink(value)
        findings.append(_report(writer, value.span(), f"`{name_of(value)}`"))
    for op in ops:
        writer.sink_unnamed(op)
        findings.append(_report(writer, op.name_span(), f"what this `{op.syntax.name}` gives"))
    if found.circuit.is_materialized:
        return findings
    writer = ChannelWriter(Editor(part.file), found.circuit)
    writer.materialize()
    others = f", nor {counted(len(findings) - 1, 'other value')}" * (len(findings) > 1)
    message = f"{findings[0].message.partition(',')[0]}{others}; this circuit has no forks or sinks yet"
    # Where there is a hint for forks, its fix adds the sinks too.
    fix = None if overused(found.circuit) else Fix("Insert all sinks", writer.take_edits(), safe=True)
    return [Finding(HINT, findings[0].span, message, advice="`materialize-forks-sinks` adds them", fix=fix)]


def _report(writer: ChannelWriter, span: Span, subject: str) -> Finding:
    edits = writer.take_edits()
    fix = Fix(f"Sink {subject}", edits, safe=True) if edits else None
    message = f"nothing uses {subject}, so its tokens are never taken"
    return Finding(WARNING, span, message, advice="a `sink` drops what is not needed", fix=fix)


_HEAD: Final = "(%x: i32) -> (i32, i32)"
_FORK: Final = "%copies:3 = fork [3] %x : i32"
_RETURN: Final = "return %copies#0, %copies#1 : i32, i32"

RULE: Final = Rule(
    code="missing-sink",
    summary="A channel of a circuit that nothing uses.",
    severity="warning; one hint in a circuit that has no forks or sinks yet",
    explanation="""
A token that nothing takes stays on its channel and blocks the op that made it. CIRCT's verifier accepts an unused
value, but its lowering to hardware does not, until `handshake-materialize-forks-sinks` has run.
""",
    bad=circuit(_HEAD, _FORK, _RETURN),
    good=circuit(_HEAD, _FORK, "sink %copies#2 : i32", _RETURN),
    on_part=check,
)
