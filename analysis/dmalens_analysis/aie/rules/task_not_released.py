from typing import Final

from dmalens_analysis.aie.fixes.frees import free_finished
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import HINT, Finding, Findings
from dmalens_sim.aie.model.tasks import flag, task_name
from dmalens_sim.aie.queues.events import Fault


def check(scope: Scope) -> Findings:
    trace = scope.trace
    if trace is None or trace.opaque or not trace.frees_tasks or trace.of(Fault.IDS_EXHAUSTED):
        return
    for op, lease in trace.unreleased.items():
        # A task with a token lacks its await, which other rules report.
        fixes = free_finished(scope.file, [lease]) if lease.proven and not flag(op, "issue_token") else []
        if fixes:
            message = f"{task_name(op)} is neither awaited nor freed, unlike other tasks of this sequence"
            advice = "it holds its descriptors to the end"
            yield Finding(HINT, op.head_span(), message, advice=advice, fix=fixes[0])


def _program(*frees: str) -> str:
    tasks = [task("%a"), task("%b"), task("%c", "{issue_token = true}")]
    starts = [f"aiex.dma_start_task(%{name})" for name in "abc"]
    return in_sequence(*tasks, *starts, "aiex.dma_await_task(%c)", *frees, "aiex.dma_free_task(%a)")


RULE: Final = AieRule(
    code="task-not-released",
    summary="A finished task that is never freed, in a sequence that frees others.",
    severity="hint",
    explanation="""
Ids are handed out anew for each sequence, so this does no harm until the sequence grows and they run out. A sequence
that frees nothing is left alone.
""",
    bad=_program(),
    good=_program("aiex.dma_free_task(%b)"),
    on_hardware=check,
)
