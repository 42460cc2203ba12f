from typing import Final

from dmalens_analysis.aie.fixes.tokens import wait_for_older
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.aie.wording import when
from dmalens_analysis.findings import INFO, WARNING, Finding
from dmalens_analysis.wording import notes_at
from dmalens_sim.aie.model.tasks import task_name
from dmalens_sim.aie.queues.events import Event, Fault


def check(sequence: Sequence) -> list[Finding]:
    """Once the tokens of a channel are out of step, every later await is too. Only the first is the fault."""
    firsts: dict[object, Event] = {}
    for event in sequence.trace.of(Fault.OLDER_TOKEN):
        first = firsts.setdefault(event.channel.key(), event)
        if first.harmless and not event.harmless:
            firsts[event.channel.key()] = event
    return [_report(sequence, event) for event in firsts.values()]


def _report(sequence: Sequence, event: Event) -> Finding:
    wait, issuer = event.op, event.others[0]
    named = task_name(wait)
    older = task_name(issuer) if issuer.get("task") or issuer.results else "an earlier push"
    older = f"an earlier {older}" if older == named else older
    taken = f"this await takes the token of {older}, the oldest on {event.channel.describe()}{when(event)}"
    finding = Finding(WARNING, wait.head_span(), f"{taken}, and returns before {named} is done")
    finding.notes = notes_at(event.others[:1], "its token comes first")
    finding.advice = "await the tasks of a channel in the order they start, or issue a token only on the last"
    if event.cause is None:
        finding.message = f"{taken}; {named} has not been started"
        finding.advice = f"start {named} before awaiting it"
    elif event.harmless:
        finding.severity = INFO
        finding.message = f"{taken}; {named} is only known to be done after the waits that follow"
    else:
        left = sequence.trace.on(Fault.TOKEN_LEFT, event.channel)
        fix = wait_for_older(sequence, event) if left and left[0].count >= event.count else None
        finding.fixes = [] if fix is None else [fix]
    return finding


_TWO_STARTED: Final = (
    task("%first", "{issue_token = true}"),
    task("%second", "{issue_token = true}"),
    "aiex.dma_start_task(%first)",
    "aiex.dma_start_task(%second)",
)

RULE: Final = AieRule(
    code="await-takes-older-token",
    summary="An await that returns before the task it names is done.",
    severity="warning; info if further waits follow at once and make up for it",
    explanation="""
Tokens do not say which task issued them. They line up on their channel, and a wait takes the oldest: the task
that `aiex.dma_await_task` names only selects the channel. If an older token is still there, the await returns
as soon as that older transfer is done. The host then reads stale data, or reuses descriptors that are still
running. No compiler checks this.
""",
    bad=in_sequence(*_TWO_STARTED, "aiex.dma_await_task(%second)"),
    good=in_sequence(*_TWO_STARTED, "aiex.dma_await_task(%first)", "aiex.dma_await_task(%second)"),
    on_sequence=check,
)
