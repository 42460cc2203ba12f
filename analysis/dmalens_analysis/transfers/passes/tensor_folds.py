"""The folds of `dma.start_tensor_copy` and `dma.wait_for_tensor_copy`."""

from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_parser.attributes import Attr, IntAttr, Use
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import shaped_type, space_name
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.walks import maker, name_of
from dmalens_sim.model.folding import CONSTANTS


def _amount(op: Op, entry: Attr) -> Value | int | None:
    value = op.operands[entry.slot] if isinstance(entry, Use) else None
    if value is None:
        return entry.value if isinstance(entry, IntAttr) else None
    number = CONSTANTS.value(value)
    return value if number is None else number


def _pad(op: Op) -> list[Value | int | None]:
    """Returns the amounts of the padding, or none if it adds nothing."""
    amounts = [_amount(op, entry) for entry in op.items("pad")]
    return [] if all(amount == 0 for amount in amounts) else amounts


def _same_type(one: Value | None, other: Value | None) -> bool:
    first, second = shaped_type(one), shaped_type(other)
    if first is None or second is None:
        return False
    return (first.shape, first.element.text, first.suffix) == (second.shape, second.element.text, second.suffix)


def _space(op: Op) -> str:
    return space_name(resolve_alias(op, op.get("space")))


def _is_there_already(op: Op) -> bool:
    """Returns whether it copies an awaited copy into the same space, and adds no padding of its own."""
    wait = maker(op.operand("source"))
    first = maker(wait.operand("copy")) if wait is not None and wait.effect() is Dma.TENSOR_WAIT else None
    if first is None or first.effect() is not Dma.TENSOR_START or len(op.results) != 2:
        return False
    same_pad = _pad(op) == _pad(first) and op.string("fill") in ("undef", first.string("fill"))
    same_place = _space(op) == _space(first) != "?"
    return (not _pad(op) or same_pad) and same_place and _same_type(op.operand("source"), op.results[0])


def _constant_entries(op: Op) -> list[Attr]:
    return [entry for entry in op.items("pad") if isinstance(entry, Use) and isinstance(_amount(op, entry), int)]


def tensor_start_folds(op: Op) -> bool:
    has_idle_pad = bool(op.items("pad")) and not _pad(op)
    return _is_there_already(op) or (not op.syntax.generic and (has_idle_pad or bool(_constant_entries(op))))


def fold_tensor_start(writer: Writer, op: Op) -> None:
    pad, space = op.get("pad"), op.get("space")
    if _is_there_already(op):
        copy, token = op.results
        name = name_of(token)
        if token.definition.count > 1:
            name = writer.fresh(op, token.definition.name, "token")
            writer.redirect(token, name)
        writer.redirect(copy, name_of(op.operand("source")))
        writer.replace(op, [f"{name} = {writer.spelling(op).dma('completed_token')}"])
    elif pad is not None and space is not None and not _pad(op):
        writer.write(op, space.end, pad.end, "")
    else:
        for entry in _constant_entries(op):
            writer.write(op, entry.start, entry.end, str(_amount(op, entry)))


def fold_tensor_wait(writer: Writer, op: Op) -> None:
    for result in op.results:
        writer.redirect(result, name_of(op.operand("copy")))
    writer.remove(op)
