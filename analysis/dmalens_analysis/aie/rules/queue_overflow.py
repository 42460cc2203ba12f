from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.aie.wording import when
from dmalens_analysis.findings import INFO, WARNING, Finding, Findings
from dmalens_analysis.wording import notes_at
from dmalens_parser.dialects.aie.changes import LATEST_REPAIRS
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tasks import pushes_for, repeat_of
from dmalens_sim.aie.queues.events import Event, Fault

_ADVICE: Final = "wait for an earlier push on this channel first, or move the data in fewer pushes"


def check(sequence: Sequence) -> Findings:
    target = sequence.target
    for full in sequence.trace.of(Fault.QUEUE_FULL):
        if target is not None and not _is_long_repeat(sequence, full.op, target):
            overruns = sequence.trace.on(Fault.QUEUE_OVERRUN, full.channel)
            yield _report(sequence, full, overruns[0] if overruns else None, target)


def _is_long_repeat(sequence: Sequence, push: Op, target: Target) -> bool:
    """A start that overfills the queue all by itself is the other rule's."""
    is_start = push.effect() is Aie.START or push.effect() is Aie.CONFIGURE_AND_START
    repeat = repeat_of(push) if is_start and not sequence.file.legacy else None
    limits = target.architecture
    return repeat is not None and pushes_for(repeat.count or 0, limits.max_repeat) > limits.queue_depth


def _state(event: Event, depth: int) -> str:
    where = event.channel.describe()
    return f"this makes {event.count} unfinished pushes on {where}, whose queue holds {depth}{when(event)}"


def _report(sequence: Sequence, full: Event, overrun: Event | None, target: Target) -> Finding:
    file, depth = sequence.file, target.architecture.queue_depth
    guarded = not file.legacy and full.op.effect() is not Aie.WRITE_REGISTER
    notes = notes_at(full.others, "not known to have finished", but=full.op, most=2)
    if guarded and target.architecture.has_registers:
        message = f"{_state(full, depth)}; the compiler inserts a poll that waits for a free slot"
        advice = "the poll holds up the whole sequence, so start whatever feeds or drains this channel first"
        return Finding(INFO, full.op.head_span(), message, notes, advice)
    if guarded:
        message = f"{_state(full, depth)}; the compiler cannot poll a queue of `{target.name}`, so a push may be lost"
        return Finding(WARNING, full.op.head_span(), message, notes, _ADVICE)
    why = file.why_legacy() if full.op.effect() is not Aie.WRITE_REGISTER else []
    if overrun is None:
        message = f"{_state(full, depth)}; it fits only because the running task is not counted"
        return Finding(INFO, full.op.head_span(), message, notes + why, "one more push could be lost")
    nobody = f"{LATEST_REPAIRS.before()} insert no poll" if file.legacy else "nothing polls for a free slot"
    message = f"{_state(overrun, depth)}; {nobody}, so the push is lost unless the channel has drained by then"
    filling = [] if full.op is overrun.op else [Note(full.op.head_span(), "this push takes the last slot")]
    return Finding(WARNING, overrun.op.head_span(), message, filling + why, _ADVICE)


RULE: Final = AieRule(
    code="queue-overflow",
    summary="More pushes on a channel than its task queue holds.",
    severity="info where the compiler polls; warning where a push can be lost",
    explanation="""
A channel's queue holds 4 waiting tasks beside the one that runs. A push onto a full queue is dropped without
a word, and whatever waits for that transfer hangs. Starts, memcpys and raw pushes share the queue. A push
counts until a wait on its channel takes its token or a later one, or a poll shows it gone.

Today's compiler puts a poll before the fifth unfinished push. That is safe, but it blocks the sequence: if
the channel can only drain through a transfer that is started later, the poll never ends. Older compilers
insert nothing, so the sixth push is lost if the first is still running. That five fit is deduced from the
hardware's description, not measured.

Each channel is reported once per sequence.
""",
    bad=in_sequence(task("%t"), *["aiex.dma_start_task(%t)"] * 6),
    good=in_sequence(task("%t", "{repeat_count = 5 : i32}"), "aiex.dma_start_task(%t)"),
    may_be_settled=True,
    on_sequence=check,
)
