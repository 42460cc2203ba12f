"""Pairs a start with its wait, where both are in one block."""

from dmalens_analysis.values import may_reach, read_by, written_by
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in, function_around, siblings
from dmalens_sim.model.nests import Indices


def wait_of(start: Op, indices: Indices) -> Op | None:
    tag, tokens = start.operand("tag"), set(start.results)
    element = None if tag is None else indices.subscripts(start, "tag")
    is_kernel = start.effect() is Dma.KERNEL
    for op in siblings(start):
        effect = op.effect()
        if op.index <= start.index:
            continue
        names_it = any(token in tokens for token in op.operands)
        if effect is Dma.COMBINE_TOKENS and names_it:
            tokens.update(op.results)
        elif effect is Dma.FENCE if is_kernel else effect is Dma.TOKEN_WAIT and names_it:
            return op
        elif element is not None and op.operand("tag") is tag and indices.subscripts(op, "tag") == element:
            return op if effect is Dma.TAGGED_WAIT else None
    return None


def may_run_after(op: Op, earlier: Op) -> bool:
    """Later in the text, or because a loop or a branch holds both."""
    around = op.parent
    while around is not None:
        repeats = around.effect() not in (Effect.FUNCTION, Effect.MODULE, Effect.IF, Effect.AFFINE_IF)
        holds_both = around.start() <= earlier.start() < around.end()
        if holds_both and (repeats or any(len(region.blocks) > 1 for region in around.regions)):
            return True
        around = around.parent
    return op.start() > earlier.start()


def unawaited_at(op: Op, memory: set[Value | str], reads_too: bool, indices: Indices) -> Op | None:
    """A start that writes the memory, or reads it, and that may be in flight when `op` or its next iteration begins."""
    for start in function_around(op).descendants():
        if start.effect() not in (Dma.TAGGED_START, Dma.TOKEN_START, Dma.KERNEL):
            continue
        if not may_reach(start, written_by(start) + (read_by(start) if reads_too else []), memory):
            continue
        wait, holder = wait_of(start, indices), ancestor_in(start.block, op)
        if wait is None and (may_run_after(op, start) or op.start() < start.start() < op.end()):
            return start
        if wait is not None and holder is not None and start.index < holder.index < wait.index:
            return start
    return None
