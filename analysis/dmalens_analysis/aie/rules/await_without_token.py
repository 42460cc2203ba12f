from typing import Final

from dmalens_analysis.aie.fixes.tokens import issue_token
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.aie.wording import error_if_always, when
from dmalens_analysis.findings import ERROR, WARNING, Finding, Findings
from dmalens_analysis.wording import notes_at
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.tasks import configures_of, flag, is_configure, task_name
from dmalens_sim.aie.queues.events import Event, Fault


def check(sequence: Sequence) -> Findings:
    events = {event.op: event for event in sequence.trace.of(Fault.NO_TOKEN)}
    for wait in dict.fromkeys([*events, *sequence.doubted.ops(Aie.AWAIT)]):
        event = events.get(wait)
        configures = configures_of(wait) if wait.effect() is Aie.AWAIT else []
        if configures and not any(flag(op, "issue_token") for op in configures):
            yield _tokenless_task(sequence, wait, configures, event, True)
        elif event is not None and event.cause is not None and is_configure(event.cause):
            yield _tokenless_task(sequence, wait, [event.cause], event, event.always)
        elif event is not None:
            yield _no_token_left(sequence, event)


def _tokenless_task(sequence: Sequence, wait: Op, configures: list[Op], event: Event | None, always: bool) -> Finding:
    condition = "" if always or event is None else when(event)
    message = f"{task_name(wait)} issues no token{condition}, so this await would never return"
    notes = notes_at(configures, "configured without `issue_token = true`")
    fix = issue_token(sequence, wait, event)
    advice = "" if fix else "add `issue_token = true` to the task"
    return Finding(ERROR if always else WARNING, wait.head_span(), message, notes, advice, fix)


def _no_token_left(sequence: Sequence, event: Event) -> Finding:
    wait, channel = event.op, event.channel.describe()
    finding = Finding(error_if_always(event), wait.head_span(), "")
    if event.others:
        why = f"no unfinished push on {channel} issues a token"
        finding.notes = notes_at(event.others[-1:], "this push issues none")
        finding.advice = "ask for a token on the push that this waits for"
        fix = issue_token(sequence, wait, event)
        finding.fixes = [] if fix is None else [fix]
    elif event.cause is not None:
        why = f"every token of {channel} has been taken"
        if event.cause is not wait:
            finding.notes = [Note(event.cause.head_span(), "this wait takes the last one")]
        finding.advice = "each wait needs a push of its own that issues a token"
    else:
        why = f"nothing has been started on {channel}"
        finding.advice = "start the transfer before waiting for it"
    finding.message = f"this wait never returns{when(event)}: {why}"
    left = [op for op, other in sequence.peers.left if op is not sequence.op and other.may_be(event.channel)]
    if left and wait.effect() is Aie.WAIT:
        finding.severity = WARNING
        finding.message = f"this wait returns only on a token left by another sequence{when(event)}: {why}"
        finding.notes += notes_at(left, "this sequence leaves one")
    return finding


RULE: Final = AieRule(
    code="await-without-token",
    summary="A wait for a token that is not coming.",
    severity="error; warning if only some inputs lead to it",
    explanation="""
`aiex.dma_await_task`, `aiex.npu.dma_wait` and `aiex.npu.sync` all block until their channel has a completion
token, and take one. A push issues a token only if it asks with `issue_token = true` and its start does not say
`no_token`. The one exception is a memcpy towards the host (S2MM), which always issues one.

A wait with no token coming never returns, and the run ends in a timeout. The compiler catches this for
`dma_await_task`, but not for `dma_wait` or `sync`.
""",
    bad=in_sequence(task("%t"), "aiex.dma_start_task(%t)", "aiex.dma_await_task(%t)"),
    good=in_sequence(task("%t", "{issue_token = true}"), "aiex.dma_start_task(%t)", "aiex.dma_await_task(%t)"),
    on_sequence=check,
)
