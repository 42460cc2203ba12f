"""Moves a wait up to where it is needed, or inserts one."""

from typing import Final

from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.text import copy_with, insert_after, insert_before, remove_op
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.subjects import File
from dmalens_analysis.transfers.fixes.new_ops import fence, tag_wait, token_of, token_wait
from dmalens_analysis.transfers.pairing import with_combinations
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in, function_around, name_of, siblings
from dmalens_sim.model.hazards import Kind
from dmalens_sim.transfers.hazards import TransferHazard, TransferKind

# For one function at a time, since each fix looks through all of it. The rest are offered once these are made.
MAX_FIXES: Final = 50


def wait_fix(file: File, hazard: TransferHazard) -> Fix | None:
    start, early = hazard.start, hazard.early
    if start is None or (early is None and hazard.kind is not Kind.UNFINISHED):
        return None
    if start.effect() is Dma.KERNEL:
        anchor = None if early is None else _after(start, early)
        edit = (
            insert_after(file, start, [fence(start)]) if anchor is None else insert_before(file, anchor, [fence(start)])
        )
        return Fix("Fence the kernel first", [edit], True)
    if hazard.kind is TransferKind.NO_START:
        return _retag(file, hazard, start)
    if hazard.wait is not None and early is not None and hazard.kind is not TransferKind.ORDER:
        moved = _move(file, start, hazard.wait, early)
        if moved is not None:
            return moved
    if start.effect() is Dma.TOKEN_START:
        return _insert_for_token(file, start, early)
    if hazard.is_ever_awaited:  # a second wait on a tag would hang
        return None
    return Fix("Wait for the transfer", [_place(file, start, early, tag_wait(start))], False)


def _after(first: Op, later: Op) -> Op | None:
    """Returns the op that follows `first` in its block, and is or holds `later`."""
    anchor = ancestor_in(first.block, later)
    return anchor if anchor is not None and anchor.index > first.index else None


def _place(file: File, made: Op, early: Op | None, wait: str) -> Edit:
    """Chooses the latest place that is sure to be in time, so that the transfer overlaps all that it can."""
    if early is None:
        last = siblings(made)[-1]
        return insert_before(file, last, [wait]) if last.spec.terminator else insert_after(file, last, [wait])
    anchor = _after(made, early)
    return insert_after(file, made, [wait]) if anchor is None else insert_before(file, anchor, [wait])


def _move(file: File, start: Op, wait: Op, early: Op) -> Fix | None:
    anchor, begun = ancestor_in(wait.block, early), ancestor_in(wait.block, start)
    has_token = wait.effect() is Dma.TOKEN_WAIT
    if not (has_token or wait.effect() is Dma.TAGGED_WAIT) or anchor is None or anchor.index >= wait.index:
        return None
    if begun is not None and anchor.index <= begun.index <= wait.index and (begun is anchor or not has_token):
        return None
    for value in wait.operands:
        if value is None or (value.is_result and value.block is wait.block and value.owner.index >= anchor.index):
            return None
    edits = [insert_before(file, anchor, [copy_with(file, wait, [])]), remove_op(file, wait)]
    if "//" in wait.syntax.text[wait.syntax.start : wait.syntax.end]:  # its comments move with it
        edits[1] = Edit(wait.span(wait.syntax.start, wait.syntax.end), "")
    return Fix("Move the wait up", edits, has_token, wait)


def _insert_for_token(file: File, start: Op, early: Op | None) -> Fix:
    """A second wait on a token does no harm."""
    function = function_around(start)
    name, edits = token_of(start, Names(function))
    made = start
    for carrier in _carriers(start):
        if early is None or _after(carrier.owner, early) is not None:
            name, made = name_of(carrier), carrier.owner
    wait = _place(file, made, early, token_wait(start, name))
    return Fix("Wait for the transfer", [*edits, wait], True, (function, name) if edits else None)


def _carriers(start: Op) -> list[Value]:
    """Returns the results of loops and branches that the token is yielded to, innermost first."""
    found: list[Value] = []
    made, tokens = start, start.results[:1]
    while made.parent is not None and made.parent.effect() in (Effect.FOR, Effect.AFFINE_FOR, Effect.IF):
        ops, tokens = siblings(made), with_combinations(made, tokens)
        passed = [index for index, value in enumerate(ops[-1].operands) if value in tokens]
        made = made.parent
        if ops[-1].effect() is not Effect.YIELD or not passed or passed[0] >= len(made.results):
            break
        tokens = [made.results[passed[0]]]
        found += tokens
    return found


def _retag(file: File, hazard: TransferHazard, start: Op) -> Fix | None:
    wait = hazard.op
    if hazard.is_ever_awaited or start.block is not wait.block or start.index > wait.index:
        return None
    edit = Edit(wait.span(wait.syntax.start, wait.syntax.end), tag_wait(start))
    return Fix("Wait on the tag of the transfer that is in flight", [edit], False, start)
