"""Splits a long repeat into several tasks, where a start cannot have its own count or withhold its token."""

from math import lcm

from dmalens_analysis.aie.fixes.task_ops import on_task, task_operand
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.text import copy_with, insert_after, insert_before, remove_attribute, set_attribute
from dmalens_analysis.findings import Edit, Fix
from dmalens_parser.attributes import ArrayAttr, DictAttr, IntAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import Channel, channel_of
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tasks import descriptors_of, is_configure


class CannotSplitError(Exception):
    """Says why, as the end of a sentence."""


def split_into_tasks(sequence: Sequence, start: Op, configure: Op, count: int, target: Target) -> Fix:
    releases = _check_uses(sequence, start, configure)
    descriptors = descriptors_of(configure)
    runs = _runs_per_task(descriptors, target.architecture.max_repeat + 1)
    full, remainder = divmod(count, runs)
    channel = channel_of(configure)
    _check_queue(sequence, channel, full, count, target)
    _check_descriptors(sequence, channel, descriptors, full, target)

    file, task = sequence.file, task_operand(configure)
    stem = "%task" if task is None else f"%task{task[1:]}" if task[1].isdigit() else task
    fresh = Names(sequence.op)
    names = [fresh.fresh(f"{stem}_part{number + 1}") for number in range(full)]
    copies = [_copy(sequence, configure, name, runs - 1) for name in names]
    edits = [insert_before(file, configure, copies), set_attribute(configure, "repeat_count", f"{remainder} : i32")]
    if start is not configure:
        edits.append(insert_before(file, start, [on_task("dma_start_task", name, start) for name in names]))
    if releases:
        frees = [on_task("dma_free_task", name, releases[-1]) for name in names]
        edits.append(insert_after(file, releases[-1], frees))
    # Off the shim, static descriptors take ids too, and they are not counted here.
    title = f"Split into {full + 1} tasks"
    return Fix(title, edits, safe=channel.row == 0, claims=(sequence.op, channel.column, channel.row))


def _copy(sequence: Sequence, configure: Op, name: str, repeat_count: int) -> str:
    rename = Edit(configure.span(configure.syntax.start, configure.syntax.name_start), f"{name} = ")
    edits = [set_attribute(configure, "repeat_count", f"{repeat_count} : i32"), rename]
    return copy_with(sequence.file, configure, edits + remove_attribute(configure, "issue_token"))


def _check_uses(sequence: Sequence, start: Op, configure: Op) -> list[Op]:
    """Returns the ops that await or free the task."""
    if configure.get("repeat_count") is None or (start is not configure and _has_own_count(start)):
        raise CannotSplitError("the count is not the task's own `repeat_count`")
    task = configure.results[0] if configure.results else None
    users = [op for op in sequence.op.descendants() if task is not None and task in op.operands]
    if any(op.effect() is Aie.START and op is not start for op in users):
        raise CannotSplitError("the task is started more than once")
    releases = [op for op in users if op.effect() is Aie.AWAIT or op.effect() is Aie.FREE]
    others = [op for op in users if op is not start and op not in releases]
    if others or any(op.block is not configure.block for op in [start, *releases]):
        raise CannotSplitError("the task is used in another block than the one that configures it")
    if not releases and configure.parent is not sequence.op:
        raise CannotSplitError("the task is never freed, so there is no place to free the new ones")
    return releases


def _has_own_count(start: Op) -> bool:
    return start.get("repeat_count") is not None or start.get("repeat") is not None


def _runs_per_task(descriptors: list[Op], most: int) -> int:
    """A new descriptor begins its iteration dimension anew, so each task must end on a whole round."""
    period = 1
    for descriptor in descriptors:
        size = _iteration_size(descriptor)
        if size is None:
            raise CannotSplitError("the size of its iteration dimension is not a constant")
        period = lcm(period, max(size, 1))
    if period > most:
        raise CannotSplitError(f"its iteration dimensions come round only every {period} runs")
    return most // period * period


def _iteration_size(descriptor: Op) -> int | None:
    iteration, sizes, strides = (descriptor.get("iteration"), descriptor.get("sizes"), descriptor.get("strides"))
    if iteration is not None:
        size = iteration.get("size") if isinstance(iteration, DictAttr) else None
    elif descriptor.get("dimensions") is not None:
        return None
    elif isinstance(sizes, ArrayAttr) and isinstance(strides, ArrayAttr) and len(sizes.items) >= 4:
        stride = strides.items[0] if strides.items else None
        if len(sizes.items) == 4 and isinstance(stride, IntAttr) and stride.value == 0:
            return 1
        size = sizes.items[0] if len(sizes.items) == 4 else None
    else:
        return 1
    return size.value if isinstance(size, IntAttr) else None


def _check_queue(sequence: Sequence, channel: Channel, extra: int, count: int, target: Target) -> None:
    depth = target.architecture.queue_depth
    # On today's toolchain the pushes of the split have been counted already.
    counted = 0 if sequence.file.legacy else count // (target.architecture.max_repeat + 1)
    peak = sequence.trace.peak.get(channel.key(), 1) + extra - counted
    if depth and peak > depth + 1:
        reason = f"{peak} pushes would be outstanding on {channel.describe()}, which holds {depth} and runs one more"
        raise CannotSplitError(reason)


def _check_descriptors(sequence: Sequence, channel: Channel, descriptors: list[Op], extra: int, target: Target) -> None:
    if not descriptors:
        raise CannotSplitError("it has no buffer descriptor")
    if any(op.get("bd_id") is not None or op.get("next_bd_id") is not None for op in descriptors):
        raise CannotSplitError("its descriptors have fixed ids, which a copy cannot share")
    tile = Channel(channel.column, channel.row, None, None)
    live: dict[Op, int] = {}
    peak = 0
    for op in sequence.actors:
        if is_configure(op) and channel_of(op).may_be(tile):
            live[op] = len(descriptors_of(op))
            peak = max(peak, sum(live.values()))
        elif op.effect() in (Aie.MEMCPY, Aie.PUSH) and channel_of(op).may_be(tile):
            raise CannotSplitError("other transfers on the tile choose their own descriptor ids")
        elif op.effect() in (Aie.AWAIT, Aie.FREE) and (task := op.operand("task")) is not None:
            live.pop(task.owner, None)
    first, last = target.limits_of_row(channel.row or 0).descriptor_ids(channel.index or 0)
    needed = peak + extra * len(descriptors)
    if needed > last - first + 1:
        raise CannotSplitError(f"the tile would need {needed} buffer descriptors and has {last - first + 1}")
