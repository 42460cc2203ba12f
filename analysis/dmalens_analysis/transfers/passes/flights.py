"""Finds the transfers that may be in flight where a pass wants to move an access."""

from dmalens_analysis.transfers.pairing import wait_of
from dmalens_analysis.transfers.values import may_reach, read_by, written_by
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in, ancestors, function_around


def may_run_after(op: Op, earlier: Op) -> bool:
    """Returns whether the op is later in the text, or a loop or a branch holds both."""
    for around in ancestors(op):
        repeats = around.effect() not in (Effect.FUNCTION, Effect.MODULE, Effect.IF, Effect.AFFINE_IF)
        holds_both = around.start() <= earlier.start() < around.end()
        if holds_both and (repeats or any(len(region.blocks) > 1 for region in around.regions)):
            return True
    return op.start() > earlier.start()


def unawaited_at(op: Op, memory: set[Value | str], reads_too: bool) -> Op | None:
    """A start that writes the memory, or reads it, and that may be in flight when `op` or its next iteration begins."""
    for start in function_around(op).descendants():
        if start.effect() not in (Dma.TAGGED_START, Dma.TOKEN_START, Dma.KERNEL):
            continue
        if not may_reach(start, written_by(start) + (read_by(start) if reads_too else []), memory):
            continue
        wait, holder = wait_of(start), ancestor_in(start.block, op)
        if wait is None and (may_run_after(op, start) or op.start() < start.start() < op.end()):
            return start
        if wait is not None and holder is not None and start.index < holder.index < wait.index:
            return start
    return None
