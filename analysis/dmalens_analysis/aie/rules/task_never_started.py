from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.tasks import configures_of, descriptors_of, task_name
from dmalens_sim.aie.queues.events import Fault
from dmalens_sim.model.dataflow import origins

_ONLY_PASS_IT_ON: Final = (Aie.FREE, Aie.AWAIT, Effect.FOR, Effect.WHILE, Effect.BRANCH, Effect.COMPUTE)


def check(sequence: Sequence) -> Findings:
    suspects = [op for op in sequence.ops(Aie.CONFIGURE) if op not in sequence.trace.starts]
    # A start that is misspelt, or still being typed, names no task yet.
    if not suspects or any(op.syntax.fault is not None or None in op.operands for op in sequence.actors):
        return
    excused = _maybe_started(sequence)
    # An await of such a task is reported already.
    for event in sequence.trace.of(Fault.NO_TOKEN) + sequence.trace.of(Fault.OLDER_TOKEN):
        excused.update(configures_of(event.op))
    for op in suspects:
        if op not in excused and not _may_run_by_id(sequence, op):
            message = f"{task_name(op)} is configured but never started, so it moves no data"
            yield Finding(WARNING, op.head_span(), message, advice="start it with `aiex.dma_start_task`, or remove it")


def _maybe_started(sequence: Sequence) -> set[Op | None]:
    """Returns the origins of whatever reaches a start, on any path, or an op that might be one."""
    found: set[Op | None] = set()
    for op in sequence.op.descendants():
        effect = op.effect()
        followed = effect is Effect.YIELD and op.parent is not None and op.parent.effect() is not Effect.UNKNOWN
        if not followed and (effect not in _ONLY_PASS_IT_ON or op.get("case") is not None):
            for operand in op.operands:
                found.update(origins(operand))
    return found


def _may_run_by_id(sequence: Sequence, configure: Op) -> bool:
    """A descriptor with a fixed id can be pushed by that id, or chained to from another."""
    if not any(op.get("bd_id") is not None for op in descriptors_of(configure)):
        return False
    chained = any(op.get("next_bd_id") is not None for op in sequence.ops(Aie.DESCRIPTOR))
    return chained or sequence.trace.opaque or bool(sequence.ops(Aie.PUSH, Aie.WRITE_REGISTER))


RULE: Final = AieRule(
    code="task-never-started",
    summary="A task that is configured and never started.",
    severity="warning",
    explanation="""
A configure only writes descriptors. Nothing moves until `aiex.dma_start_task` pushes the task, so whatever
expects its data waits for ever. A task whose descriptors have fixed ids is not reported if the sequence could
run them by id.
""",
    bad=in_sequence(task("%t")),
    good=in_sequence(task("%t"), "aiex.dma_start_task(%t)"),
    on_sequence=check,
)
