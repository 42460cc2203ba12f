from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.aie.wording import when
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_analysis.wording import notes_at
from dmalens_sim.aie.model.tasks import task_name
from dmalens_sim.aie.queues.events import Fault


def check(sequence: Sequence) -> Findings:
    for event in sequence.trace.of(Fault.STARTED_AFTER_FREE):
        late = f"{task_name(event.op)} is started after it was freed{when(event)}"
        message = f"{late}; another task may have overwritten its descriptors"
        notes = notes_at([event.cause] if event.cause else [], "freed here")
        advice = "free the task after its last start, or configure it again"
        yield Finding(WARNING, event.op.head_span(), message, notes, advice)


_START: Final = "aiex.dma_start_task(%t)"

RULE: Final = AieRule(
    code="start-after-free",
    summary="A task that is started after it was freed.",
    severity="warning",
    explanation="""
`aiex.dma_free_task` gives the task's descriptor ids back at once, and the next configure on that tile takes
the lowest free ones. A later start pushes ids that may by then describe another transfer. The newest
compilers reject this; released ones let it through.
""",
    bad=in_sequence(task("%t"), _START, "aiex.dma_free_task(%t)", _START),
    good=in_sequence(task("%t"), _START, _START, "aiex.dma_free_task(%t)"),
    on_sequence=check,
)
