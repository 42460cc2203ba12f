from typing import Final

from dmalens_analysis.aie.fixes.separate_tasks import CannotSplitError, split_into_tasks
from dmalens_analysis.aie.fixes.split_repeat import split_into_starts
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence, rejected_on
from dmalens_analysis.findings import ERROR, INFO, WARNING, Finding, Findings
from dmalens_parser.dialects.aie.changes import LATEST_REPAIRS
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tasks import Repeat, configures_of, pushes_for, repeat_of, task_repeat


def check(sequence: Sequence) -> Findings:
    target = sequence.target
    if target is None or not target.architecture.max_repeat:
        return
    for start in sequence.doubted.ops(Aie.START, Aie.CONFIGURE_AND_START):
        conflicting = start.get("repeat") is not None and start.get("repeat_count") is not None
        if start.get("repeat_parameter") is not None or conflicting:
            continue
        repeat = repeat_of(start)
        if repeat is not None and _count(repeat) <= target.architecture.max_repeat:
            continue
        possible = [repeat] if repeat else [task_repeat(op) for op in sequence.trace.started.get(start, [])]
        long = [one for one in possible if _count(one) > target.architecture.max_repeat]
        if long:
            finding = _report(sequence, start, min(long, key=_count), target, repeat is not None)
            if finding.severity == ERROR and len(long) < len(possible):
                finding.severity = WARNING
            yield finding


def _count(repeat: Repeat) -> int:
    return repeat.count or 0


def _report(sequence: Sequence, start: Op, repeat: Repeat, target: Target, definite: bool) -> Finding:
    file, count = sequence.file, _count(repeat)
    limit, depth = target.architecture.max_repeat, target.architecture.queue_depth
    pushes = pushes_for(count, limit)
    finding = Finding(INFO, start.head_span(), "")
    if repeat.op is not start and repeat.written is not None:
        finding.notes.append(Note(repeat.op.span_of(repeat.written), "the count is set here"))
    over = f"repeat count {count} is above the {limit} that one push can carry"
    if file.legacy:
        finding.severity = rejected_on(target)
        finding.message = f"{over}, and {LATEST_REPAIRS.before()} do not split it"
        finding.notes += file.why_legacy()
    elif pushes > file.config.max_pushes:
        finding.severity = rejected_on(target)
        finding.message = (
            f"repeat count {count} needs {pushes} pushes, more than `max-pushes` ({file.config.max_pushes})"
        )
    elif depth and pushes > depth:
        finding.severity = WARNING
        needs = f"repeat count {count} needs {pushes} pushes, more than the {depth} that the queue holds"
        finding.message = f"{needs}, so the sequence stalls here until the channel drains"
        finding.advice = "start whatever feeds or drains this channel first, or the stall never ends"
    else:
        finding.message = f"{over}; the compiler splits it into {pushes} pushes"
    if pushes > file.config.max_pushes:
        finding.advice = "move more data in each run, so that fewer runs are needed"
    elif definite:
        _offer_split(sequence, start, count, target, finding)
    else:
        finding.advice = "this start is reached by tasks with different counts; start each where it is configured"
    return finding


def _offer_split(sequence: Sequence, start: Op, count: int, target: Target, finding: Finding) -> None:
    file = sequence.file
    if start.effect() is Aie.START and not (file.legacy or file.has_legacy_syntax):
        finding.fixes.append(split_into_starts(file, start, count, target.architecture.max_repeat))
        return
    configures = configures_of(start)
    try:
        if len(configures) != 1:
            raise CannotSplitError("the start does not name one task")
        finding.fixes.append(split_into_tasks(sequence, start, configures[0], count, target))
    except CannotSplitError as reason:
        finding.message += f"; it cannot be split into separate tasks here, because {reason}"
        finding.advice = "move more data in each run, or use a compiler that splits long repeats"


RULE: Final = AieRule(
    code="long-repeat",
    summary="A start whose repeat count does not fit one queue push.",
    severity="info; warning if the pushes overfill the queue; error above `max-pushes` or on an older compiler",
    explanation="""
One push carries a repeat count of at most 255, which is 256 runs. The count of a start is its own
`repeat_count`, its constant `repeat` operand, or else its task's.

Today's compiler issues a longer repeat as several pushes. With more of them than the queue holds (from a
count of 1024), the sequence waits for the channel to drain before it goes on, so a transfer that this one
depends on must be started first. With more than `max-pushes` (from 262144 by default) it gives up. Older
compilers do not split at all.

The fix does what the compiler does: full pushes first, marked `no_token`, then the remainder with the
token. Legacy syntax has neither attribute, so there the fix makes separate tasks, or the message says why
it cannot.
""",
    bad=in_sequence(task("%t", "{repeat_count = 600 : i32}"), "aiex.dma_start_task(%t)"),
    good=in_sequence(
        task("%t", "{repeat_count = 600 : i32}"),
        "aiex.dma_start_task(%t) {no_token, repeat_count = 255 : i32}",
        "aiex.dma_start_task(%t) {no_token, repeat_count = 255 : i32}",
        "aiex.dma_start_task(%t) {repeat_count = 88 : i32}",
    ),
    on_sequence=check,
)
