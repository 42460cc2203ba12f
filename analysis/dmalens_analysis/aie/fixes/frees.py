"""Frees a task, or moves its free, to just after the wait that shows it finished."""

from dmalens_analysis.aie.fixes.task_ops import on_task, task_operand
from dmalens_analysis.edit.text import copy_with, insert_after, remove_op
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.tasks import task_name
from dmalens_sim.aie.queues.queue import QueuedLease
from dmalens_sim.model.hazards import counted


def _is_wait_after(wait: Op, op: Op) -> bool:
    return wait.effect() in (Aie.AWAIT, Aie.WAIT) and wait.block is op.block and wait.index > op.index


def free_finished(file: File, leases: list[QueuedLease]) -> list[Fix]:
    """Offers to free finished tasks after their wait, if nothing uses them later."""
    finished: dict[Op, QueuedLease] = {}
    for lease in leases:
        if lease.covered_by is not None and lease.op.results and _is_wait_after(lease.covered_by, lease.op):
            finished.setdefault(lease.op, lease)
    for block in {op.block for op in finished if op.block is not None}:
        for op in block.ops:
            for value in [value for user in [op, *op.descendants()] for value in user.operands]:
                used = None if value is None else finished.get(value.owner)
                if used is not None and used.covered_by is not None and op.index >= used.covered_by.index:
                    del finished[used.op]
    chosen = [lease for lease in finished.values() if lease.proven] or list(finished.values())
    frees: dict[Op, list[str]] = {}
    for lease in chosen:
        if lease.covered_by is not None:
            frees.setdefault(lease.covered_by, []).append(
                on_task("dma_free_task", task_operand(lease.op) or "", lease.op)
            )
    edits = [insert_after(file, wait, ops) for wait, ops in frees.items()]
    what = task_name(chosen[0].op) if len(chosen) == 1 else counted(len(chosen), "task")
    return [Fix(f"Free {what} once finished", edits, safe=chosen[0].proven)] if edits else []


def moved_below(file: File, free: Op, wait: Op) -> list[Edit]:
    """Returns the edits that move the free, or none unless the wait comes later in the same block."""
    if not _is_wait_after(wait, free):
        return []
    return [remove_op(file, free), insert_after(file, wait, [copy_with(file, free, [])])]


def move_free(file: File, lease: QueuedLease) -> list[Fix]:
    """Offers to free the task later. That is unsafe, as it then holds its ids for longer."""
    free, wait = lease.freed_by, lease.covered_by
    edits = [] if free is None or wait is None else moved_below(file, free, wait)
    return [Fix(f"Free {task_name(lease.op)} after the wait for it", edits, safe=False)] if edits else []
