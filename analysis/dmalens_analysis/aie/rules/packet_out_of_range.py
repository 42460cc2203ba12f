from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.ir import Span
from dmalens_sim.aie.model.design import record
from dmalens_sim.aie.model.targets import MAX_PACKET_ID, MAX_PACKET_TYPE
from dmalens_sim.aie.model.tasks import flag


def check(scope: Scope) -> Findings:
    for op in scope.ops:
        if op.get("packet") is not None:
            header = record(op, op.get("packet"))
            yield from _judge(scope, at(op, "packet"), header.get("pkt_id"), header.get("pkt_type"))
    for op in scope.named("aie.dma_bd_packet", "aiex.npu.writebd", "aie.objectfifo", "aie.route"):
        yield from _judge(scope, at(op, "packet_id"), op.integer("packet_id"), None)
        yield from _judge(scope, at(op, "packet_type"), None, op.integer("packet_type"))
    for op in scope.named("aie.packet_flow"):
        for finding in _judge(scope, at(op, "ID"), op.integer("ID"), None):
            finding.severity, finding.advice = WARNING, "no header can carry it"
            yield finding
    yield from _out_of_ids(scope)


def _judge(scope: Scope, span: Span, number: int | None, kind: int | None) -> list[Finding]:
    if number is not None and not 0 <= number <= MAX_PACKET_ID:
        return [scope.rejected_today(span, f"packet id {number} is outside 0 to {MAX_PACKET_ID}")]
    if kind is not None and not 0 <= kind <= MAX_PACKET_TYPE:
        return [scope.rejected_today(span, f"packet type {kind} is outside 0 to {MAX_PACKET_TYPE}")]
    return []


def _out_of_ids(scope: Scope) -> list[Finding]:
    fifos = [op for op in scope.named("aie.objectfifo", "aie.route") if flag(op, "packet")]
    taken = {op.integer("ID") for op in scope.named("aie.packet_flow")} | {op.integer("packet_id") for op in fifos}
    free = len([number for number in range(MAX_PACKET_ID + 1) if number not in taken])
    message = f"all {MAX_PACKET_ID + 1} packet ids are taken, and this needs one"
    unplaced = [op for op in fifos if op.get("packet_id") is None][free:]
    advice = "give it a `packet_id` that is used elsewhere on the array"
    return [scope.rejected(unplaced[0].head_span(), message, advice)] if unplaced else []


def _program(number: int) -> str:
    return examples.program(
        examples.descriptor("len = 64", f"{{packet = #aie.packet_info<pkt_type = 0, pkt_id = {number}>}}")
    )


RULE: Final = AieRule(
    code="packet-out-of-range",
    summary="A packet id or type that no header can hold.",
    severity="error; warning on a packet flow, or for an older compiler",
    explanation="""
A packet's header has 5 bits for the id and 3 for the type. A packet fifo with no `packet_id` gets one that no flow of
the device has.
""",
    bad=_program(32),
    good=_program(31),
    on_hardware=check,
)
