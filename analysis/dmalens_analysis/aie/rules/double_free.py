from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.aie.wording import error_if_always, when
from dmalens_analysis.edit.text import remove_op
from dmalens_analysis.findings import Finding, Fix
from dmalens_parser.ir import Note, Op
from dmalens_parser.walks import ancestor_in
from dmalens_sim.aie.model.tasks import task_name
from dmalens_sim.aie.queues.events import Event, Fault


def check(sequence: Sequence) -> list[Finding]:
    return [_report(sequence, event, event.cause or event.op) for event in sequence.trace.of(Fault.FREED_TWICE)]


def _report(sequence: Sequence, event: Event, first: Op) -> Finding:
    second, name = event.op, task_name(event.op)
    if first is second:
        message = f"{name} is freed again in each iteration{when(event)}"
        return Finding(error_if_always(event), second.head_span(), message, advice="free it once, after the loop")
    # Otherwise this may be the only free on some path, or of some other task.
    needless = first.operand("task") is second.operand("task") and _always_precedes(first, second)
    fix = Fix("Remove the second free", [remove_op(sequence.file, second)], safe=needless)
    notes = [Note(first.head_span(), "first freed here")]
    return Finding(error_if_always(event), second.head_span(), f"{name} is freed twice{when(event)}", notes, fix=fix)


def _always_precedes(first: Op, second: Op) -> bool:
    op = ancestor_in(first.block, second)
    return op is not None and first.index < op.index


_FREED: Final = (task("%t"), "aiex.dma_start_task(%t)", "aiex.dma_free_task(%t)")

RULE: Final = AieRule(
    code="double-free",
    summary="A task that is freed twice.",
    severity="error; warning if only some inputs lead to it",
    explanation="""
After the first free the task's descriptor ids may belong to another task, so the compiler rejects a second.
One free after an await is fine.
""",
    bad=in_sequence(*_FREED, "aiex.dma_free_task(%t)"),
    good=in_sequence(*_FREED),
    on_sequence=check,
)
