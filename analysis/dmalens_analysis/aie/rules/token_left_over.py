from typing import Final

from dmalens_analysis.aie.fixes.tokens import add_missing_waits
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.aie.wording import when
from dmalens_analysis.findings import INFO, WARNING, Finding, Findings
from dmalens_analysis.wording import notes_at
from dmalens_sim.aie.queues.events import Event, Fault
from dmalens_sim.model.hazards import counted


def check(sequence: Sequence) -> Findings:
    trace = sequence.trace
    for event in trace.of(Fault.TOKEN_LEFT):
        # An await that takes an older token leaves its own. That is one fault, and the other rule's.
        if all(early.harmless for early in trace.on(Fault.OLDER_TOKEN, event.channel)):
            yield _report(sequence, event)


def _report(sequence: Sequence, event: Event) -> Finding:
    channel = event.channel
    tokens = counted(event.count, "token")
    if event.always and event.count_varies:
        tokens = "tokens"
    left = f"the sequence ends with {tokens} left on {channel.describe()}{when(event)}"
    notes = notes_at(event.others, "this push leaves one too", but=event.op, most=3)
    waits_here = any(channel.may_be(other) for other in sequence.trace.awaited.values())
    fix = add_missing_waits(sequence, event, waits_here)
    if any(channel.may_be(other) for other in sequence.peers.awaited.values()):
        message = f"{left}; the first wait on it in the next dispatch will return too early"
        return Finding(WARNING, event.op.head_span(), message, notes, "each wait takes only one token", fix)
    message = f"{left}, where nothing ever waits"
    advice = "nothing but a wait shows that the transfer is done when the sequence ends"
    return Finding(INFO, event.op.head_span(), message, notes, advice, fix)


_STARTED_TWICE: Final = (task("%t", "{issue_token = true}"), "aiex.dma_start_task(%t)", "aiex.dma_start_task(%t)")

RULE: Final = AieRule(
    code="token-left-over",
    explanation="""
Each wait takes one token, `aiex.npu.dma_wait` included, however many transfers were started. A token that is
left when the sequence ends means that its transfer may still be running. The token also survives into the
next dispatch, whose first wait on that channel then returns at once.
""",
    bad=in_sequence(*_STARTED_TWICE, "aiex.dma_await_task(%t)"),
    good=in_sequence(*_STARTED_TWICE, "aiex.dma_await_task(%t)", "aiex.dma_await_task(%t)"),
    on_sequence=check,
)
