"""`canonicalize`: the folds of the `dma` dialect, one wait for several, and casts folded into transfers."""

from typing import Final

from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError
from dmalens_analysis.edit.rounds import Rounds, targets_of
from dmalens_analysis.transfers.passes.merge_waits import merge_waits, waits_around, waits_fold
from dmalens_analysis.transfers.passes.tensor_folds import fold_tensor_start, fold_tensor_wait, tensor_start_folds
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.values import is_completed
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import maker, name_of

_NAME: Final = "canonicalize"
_WITH_BUFFERS: Final = (Dma.TOKEN_START, Dma.TAGGED_START, Dma.TAGGED_WAIT)


def _uncast(op: Op, value: Value | None) -> Value | None:
    """Returns what a cast hides from a DMA op. A token transfer takes its size from its types, so it must lose none."""
    cast = maker(value)
    source = cast.operand("source") if cast is not None and cast.spec.name == "memref.cast" else None
    before, after = memref_type(source), memref_type(value)
    if before is None or after is None or before.shape is None or after.shape is None:
        return None
    if len(before.shape) != len(after.shape):
        return None
    loses = any(size == DYNAMIC and after.shape[at] != DYNAMIC for at, size in enumerate(before.shape))
    return None if loses and op.effect() is Dma.TOKEN_START else source


def _has_cast(op: Op) -> bool:
    return op.effect() in _WITH_BUFFERS and any(_uncast(op, value) is not None for value in op.operands)


def _fold_casts(writer: Writer, op: Op) -> None:
    for use in op.syntax.uses:
        source = _uncast(op, op.operands[use.slot])
        found = None if source is None else source.type()
        if found is not None and writer.retype(op, use, found.text):
            writer.write(op, use.start, use.end, name_of(source))


def _copies_to_itself(op: Op) -> bool:
    source = op.operand("source") if op.effect() is Dma.TOKEN_START else None
    return source is not None and source is op.operand("target")


def _folds(op: Op) -> bool:
    effect = op.effect()
    if effect is Dma.TOKEN_WAIT:
        return waits_fold(waits_around(op))
    if effect is Dma.TENSOR_WAIT:
        return is_completed(op.operand("token"))
    return tensor_start_folds(op) if effect is Dma.TENSOR_START else _copies_to_itself(op) or _has_cast(op)


def _fold(writer: Writer, op: Op) -> None:
    effect = op.effect()
    if effect is Dma.TOKEN_WAIT:
        merge_waits(writer, op)
    elif effect is Dma.TENSOR_WAIT:
        fold_tensor_wait(writer, op)
    elif effect is Dma.TENSOR_START:
        fold_tensor_start(writer, op)
    elif _copies_to_itself(op):
        writer.complete(op)
    else:
        _fold_casts(writer, op)


def _run(call: PassCall) -> PassResult:
    rounds = Rounds(call, _NAME, Writer)
    targets = targets_of(call, _folds)
    while targets:
        writer = rounds.writer()
        claimed: set[Op] = set()
        for op in targets:
            # A fold may rename an op's operands, so that op waits for the next round.
            if op in claimed or writer.is_removed(op):
                continue
            try:
                rounds.require_readable(op)
            except RefusedError as refusal:
                rounds.leave(refusal)
                continue
            _fold(writer, op)
            if op.effect() is Dma.TENSOR_START or op.effect() is Dma.TENSOR_WAIT:
                claimed.update([user for result in op.results for user in writer.users(op).get(result, [])])
        if not rounds.commit(writer):
            break
        targets = [op for op in rounds.document.ops() if _folds(op) and rounds.covers(op)]
    rounds.sweep(("memref.cast", "dma.completed_token", "arith.constant"))
    return rounds.result(partly=True)


def _title(op: Op) -> str | None:
    if not has_dma_effect(op) or not _folds(op):
        return None
    if op.effect() is Dma.TOKEN_WAIT:
        return None if len(waits_around(op)) > 1 else "Drop the wait for a completed token"
    return "Fold the `memref.cast` into this op" if _has_cast(op) else "Simplify this transfer"


PASS: Final[Pass] = Pass(
    _NAME,
    "Fold needless transfers, waits, pads and casts, and merge waits that follow each other.",
    _run,
    title_at=_title,
)
