from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.channels import MM2S, channel_of
from dmalens_sim.aie.model.design import declared
from dmalens_sim.aie.model.headers import header_of
from dmalens_sim.aie.model.programs import is_release, lock_uses_in
from dmalens_sim.aie.model.tasks import descriptors_of, flag


def check(scope: Scope) -> Findings:
    receivers: dict[Op, list[Op]] = {
        chain.start: chain.descriptors for chain in scope.chains if flag(chain.start, "out_of_order")
    }
    receivers.update({op: descriptors_of(op) for op in scope.configures if flag(op, "out_of_order")})
    for op, descriptors in receivers.items():
        yield from _of_receiver(scope, op, descriptors)
    for transfer in scope.transfers:
        number = transfer.op.integer("out_of_order_id")
        if number is not None and transfer.holder not in receivers:
            yield from _of_sender(scope, transfer.op, number, header_of(transfer.op, transfer.holder) is not None)
    for op in scope.named("aiex.npu.writebd"):
        number = op.integer("out_of_order_id")
        yield from _of_sender(scope, op, number, op.integer("enable_packet") != 0) if number else []


def _of_sender(scope: Scope, op: Op, number: int, has_header: bool) -> list[Finding]:
    most, span = scope.target.architecture.max_out_of_order_id, at(op, "out_of_order_id")
    if most is None:
        return [scope.rejected(span, f"`{scope.target.name}` has no out-of-order channels")]
    if not 0 <= number <= most:
        return [scope.rejected(span, f"`out_of_order_id` {number} is outside 0 to {most}")]
    message = "`out_of_order_id` travels in the packet header, and this descriptor sends none"
    return [] if has_header else [scope.rejected_today(span, message, "give it a `packet`")]


def _of_receiver(scope: Scope, op: Op, descriptors: list[Op]) -> list[Finding]:
    span = op.head_span()
    if channel_of(op).direction == MM2S:
        return [scope.rejected(span, "only an S2MM channel can be `out_of_order`")]
    if scope.target.architecture.max_out_of_order_id is None:
        return [scope.rejected(span, f"`{scope.target.name}` has no out-of-order channels")]
    if not descriptors:
        return [scope.rejected(span, "this out-of-order channel has no descriptor to receive into")]
    if flag(op, "issue_token"):
        message = "an out-of-order task has no last descriptor, so it issues no token"
        return [scope.rejected(at(op, "issue_token"), message)]
    findings: list[Finding] = []
    uses = {use: one for one in descriptors if one.block is not None for use in lock_uses_in(one.block)}
    releasers = {declared(use, "lock"): one for use, one in uses.items() if is_release(use)}
    for one in descriptors:
        awaited = [
            releasers.get(declared(use, "lock"), one) for use in uses if uses[use] is one and not is_release(use)
        ]
        if one.get("out_of_order_id") is not None:
            message = "`out_of_order_id` goes on the sender; a receiver is chosen by its `bd_id`"
            findings.append(scope.rejected(at(one, "out_of_order_id"), message))
        elif header_of(one, op) is None:
            message = "a descriptor of an out-of-order channel needs a packet header"
            findings.append(scope.rejected(one.head_span(), message))
        elif awaited and awaited[0] is not one:
            message = "this waits for a lock that another descriptor of its out-of-order channel releases"
            notes = [Note(awaited[0].head_span(), "released after this one")]
            advice = "if its packet comes first, the channel hangs"
            findings.append(scope.rejected(one.head_span(), message, advice, notes))
    return findings


_SENDER: Final = examples.descriptor("len = 64", "{out_of_order_id = 3 : i32}")

RULE: Final = AieRule(
    code="out-of-order-misuse",
    summary="An out-of-order channel, or a sender to one, that cannot work.",
    severity="error",
    explanation="""
On an `out_of_order` S2MM channel, each packet's header picks the descriptor that receives it. The sender puts
`out_of_order_id`, 0 to 63, into a packet header. Each receiving descriptor needs a header too, and none may wait for
a lock that another releases. Such a task issues no token. AIE1 has none of this.
""",
    bad=examples.program(_SENDER),
    good=examples.program("aie.dma_bd_packet(0, 1)", _SENDER),
    on_hardware=check,
)
