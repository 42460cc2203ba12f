"""Fixes that add a token or a wait."""

from typing import Final

from dmalens_analysis.aie.fixes.task_ops import on_task, task_operand, wait_on_symbol
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.text import insert_after, insert_before, remove_attribute, set_attribute, written
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.simulation import Simulated
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Block, Op
from dmalens_sim.aie.model.channels import MM2S, channel_of, channel_symbol
from dmalens_sim.aie.model.hazards import Hang
from dmalens_sim.aie.model.tasks import configures_of, flag, task_name
from dmalens_sim.aie.queues.events import Event
from dmalens_sim.model.hazards import Hazard, Kind

_MAX_NEW_WAITS: Final = 16


def issue_token(sequence: Sequence, wait: Op, event: Event | None) -> Fix | None:
    """Make the push issue the token that the wait needs. That is safe if no other wait can get it."""
    push = event.others[-1] if event is not None and event.others else wait
    paired = event is not None and event.in_step and push.block is wait.block
    effect = push.effect()
    if effect is Aie.MEMCPY or effect is Aie.PUSH:
        edits = [set_attribute(push, "issue_token", "true")]
        return Fix("Add `issue_token = true`", edits, safe=paired)
    configures = configures_of(push) if effect is not Aie.WRITE_REGISTER else []
    edits = [set_attribute(op, "issue_token", "true") for op in configures if not flag(op, "issue_token")]
    title = "Add `issue_token = true`" if edits else "Remove `no_token`"
    starts = [op for op, started in sequence.trace.started.items() if any(one in started for one in configures)]
    # Every other start of the task would issue a token too, which nothing may take.
    awaits = [op for op in sequence.ops(Aie.AWAIT) if any(one in configures for one in configures_of(op))]
    balanced = not edits or len([op for op in starts if not flag(op, "no_token")]) <= max(len(awaits), 1)
    if flag(push, "no_token"):
        edits += remove_attribute(push, "no_token")
    return Fix(title, edits, safe=paired and balanced) if configures and edits else None


def wait_for_older(sequence: Sequence, event: Event) -> Fix | None:
    """Take the older tokens first, so that the await takes the one it names."""
    names = Names(sequence.op)
    waits = [_wait_for(sequence, push, event.op, names) for push in event.others[:_MAX_NEW_WAITS]]
    if len(waits) < event.count or not all(waits):
        return None
    edit = insert_before(sequence.file, event.op, [line for wait in waits for line in wait])
    older = task_name(event.others[0]) if event.count == 1 and event.others[0].get("task") else "the older pushes"
    return Fix(f"Wait for {older} first", [edit], safe=False)


def add_missing_waits(sequence: Sequence, event: Event, ever_waits: bool) -> Fix | None:
    """A new wait blocks, and can hang a design that never finishes the transfer, so this is unsafe."""
    by_block: dict[Block | None, list[Op]] = {}
    if not ever_waits:
        # Each push is waited for as often as it runs, at the end of its own block.
        for push in sequence.trace.token_pushes.get(event.channel.key(), {}):
            by_block.setdefault(push.block, []).append(push)
    elif event.always and not event.count_varies and event.count == len(event.others) <= _MAX_NEW_WAITS:
        by_block[sequence.op.regions[0].blocks[-1]] = event.others
    names, edits = Names(sequence.op), []
    for block, pushes in by_block.items():
        edit = _wait_at_end(sequence, block, pushes, names) if block is not None else None
        if edit is None:
            return None
        edits.append(edit)
    several = sum([len(pushes) for pushes in by_block.values()]) > 1
    return Fix(f"Add the missing wait{'s' if several else ''}", edits, safe=False) if edits else None


def fixes_for_unfinished(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    """Makes a task that would end, if only it were waited for, issue a token, and waits for that."""
    start, block = hazard.op, hazard.op.block
    if hazard.kind is not Kind.UNFINISHED or isinstance(hazard, Hang) or start.effect() is not Aie.START:
        return []
    configures, task = configures_of(start), task_operand(start)
    if block is None or task is None or len(configures) != 1 or flag(start, "no_token"):
        return []
    if flag(configures[0], "issue_token"):  # The rules about tokens then offer the wait.
        return []
    frees = [op for op in block.ops if op.effect() is Aie.FREE and configures_of(op) == configures]
    last = _before_frees(block.ops[: block.ops.index(frees[0])] if frees else block.ops) or start
    wait = insert_after(simulated.file, last, [on_task("dma_await_task", task, start)])
    token = set_attribute(configures[0], "issue_token", "true")
    fix = Fix("Add `issue_token = true`, and wait for it", [token, wait], safe=False)
    after = simulated.try_fix(fix)
    is_better = simulated.is_mended(after) and len(after.hazards) < len(simulated.outcome.hazards)
    return [fix] if is_better else []


def _before_frees(ops: list[Op]) -> Op | None:
    """Returns the last op but for the frees and the terminator that close them."""
    return next((op for op in reversed(ops) if not op.spec.terminator and op.effect() is not Aie.FREE), None)


def _wait_at_end(sequence: Sequence, block: Block, pushes: list[Op], names: Names) -> Edit | None:
    """Puts a wait after everything that starts a transfer, and before the frees that close the block."""
    last = _before_frees(block.ops)
    if last is None:
        return None
    waits = [_wait_for(sequence, push, last, names) for push in pushes]
    return insert_after(sequence.file, last, [line for wait in waits for line in wait]) if all(waits) else None


def _wait_for(sequence: Sequence, push: Op, beside: Op, names: Names) -> list[str]:
    """Returns the ops that take the push's token, in the plainest spelling that is valid beside an op."""
    configures = configures_of(push) if push.effect() in (Aie.START, Aie.CONFIGURE_AND_START) else []
    task = task_operand(push) if configures else None
    if task is not None and _is_alive(sequence, push, beside):
        return [on_task("dma_await_task", task, push)]
    named = configures[0] if configures else push
    symbol = channel_symbol(named)
    if symbol is not None:
        return [wait_on_symbol(written(named, symbol.start, symbol.end), push)]
    return [] if named.effect() is Aie.WRITE_REGISTER else _sync(sequence, named, names)


def _is_alive(sequence: Sequence, push: Op, beside: Op) -> bool:
    """Returns whether the push's task is in scope beside an op, and not yet freed."""
    task = push.operand("task") or push.results[0]
    around: Op | None = beside
    while around is not None and around.block is not task.block:
        around = around.parent
    if around is None or (task.is_result and task.owner.index > around.index):
        return False
    return not any(op.operand("task") is task and op.start() <= beside.start() for op in sequence.ops(Aie.FREE))


def _sync(sequence: Sequence, op: Op, names: Names) -> list[str]:
    channel = channel_of(op)
    if not channel.is_placed() or op.syntax.generic:
        return []
    numbers = {
        "column": channel.column,
        "row": channel.row,
        "direction": int(channel.direction == MM2S),
        "channel": channel.index,
        "column_num": 1,
        "row_num": 1,
    }
    if sequence.file.legacy and not any(other.syntax.uses for other in sequence.ops(Aie.PUSH, Aie.WAIT)):
        attributes = ", ".join([f"{key} = {number} : i32" for key, number in sorted(numbers.items())])
        return [f"aiex.npu.sync {{{attributes}}}"]
    constants = {number: names.fresh(f"%c{number}_sync{op.index}") for number in dict.fromkeys(numbers.values())}
    operands = ", ".join([constants[number] for number in numbers.values()])
    lines = [f"{name} = arith.constant {number} : i32" for number, name in constants.items()]
    return [*lines, f"aiex.npu.sync({operands}) : i32, i32, i32, i32, i32, i32"]
