"""What rules and passes ask about values and ops: where they lie, who uses them, and what memory they may name."""

from typing import Final

from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type, resolve_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.walks import maker, name_of

_PURE: Final = ("memref.dim", "affine.linearize_index", "affine.delinearize_index")


def subscript_name(value: Value) -> str:
    """Returns the name as it is written between the brackets of an affine op."""
    is_symbol = value.block is not None and value.block.region.owner.effect() is Effect.FUNCTION
    return f"symbol({name_of(value)})" if is_symbol else name_of(value)


def copied_name(value: Value | None, names: dict[Value, str], renames: dict[str, str]) -> str:
    """Returns what a value is called in a copy, where some values are replaced and some names changed."""
    if value is not None and value in names:
        return names[value]
    name, mark, position = name_of(value).partition("#")
    return renames.get(name, name) + mark + position


def is_completed(token: Value | None) -> bool:
    op = maker(token)
    return op is not None and op.effect() is Dma.COMBINE_TOKENS and not op.operands


def is_pure(op: Op) -> bool:
    """Returns whether the op may be copied, moved or dropped."""
    effect = op.effect()
    return effect is Effect.CONSTANT or effect is Effect.COMPUTE or op.spec.role is Role.VIEW or op.spec.name in _PURE


def left_unused(candidates: list[Op], gone: list[Op], users: dict[Value, list[Op]]) -> list[Op]:
    """Returns the candidates that had users, and have none once `gone` and each other are removed."""
    removed = set(gone)
    found: list[Op] = []
    for op in reversed(candidates):
        using = [user for result in op.results for user in users.get(result, [])]
        if using and op not in removed and all(user in removed for user in using):
            removed.add(op)
            found.append(op)
    return found


def may_be_memref(value: Value) -> bool:
    return memref_type(value) is not None or resolve_type(value.owner, value.type()) is None


def _passed_into(op: Op) -> list[Value | None]:
    ends = [block.ops[-1] for region in op.regions for block in region.blocks if block.ops]
    return op.operands + [value for end in ends if end.spec.terminator for value in end.operands]


def roots(value: Value | None) -> set[Value | str]:
    """The allocations, arguments and globals that a memref may be a view of. Two arguments are taken to differ."""
    found: set[Value | str] = set()
    pending = [] if value is None else [value]
    seen = set(pending)
    while pending:
        current = pending.pop()
        op = current.owner
        if not current.is_result and current.block is not None:
            op = current.block.region.owner
            if op.spec.effect is Effect.FUNCTION and current.block.index == 0:
                found.add(current)
                continue
        if op.spec.role is Role.GLOBAL:
            symbol = op.symbol("name")
            found.add(op.spec.name if symbol is None else symbol.name)
            continue
        if op.spec.role is not Role.VIEW:
            found.add(current)
        for source in _passed_into(op):
            if source is not None and source not in seen and may_be_memref(source):
                seen.add(source)
                pending.append(source)
    return found


def _unseen(op: Op) -> list[Value]:
    """Returns the buffers that an op gets, if we cannot tell what it does with them."""
    effect = op.effect()
    opaque = effect is Effect.UNKNOWN or effect is Effect.CALL or effect is Dma.KERNEL
    return [value for value in op.operands if value is not None and may_be_memref(value)] if opaque else []


def _named(op: Op, field: str) -> list[Value]:
    value = op.operand(field)
    return [] if value is None else [value]


def _copies(op: Op) -> bool:
    return op.spec.role is Role.COPY or op.effect() is Dma.TAGGED_START or op.effect() is Dma.TOKEN_START


def written_by(op: Op) -> list[Value]:
    """Returns the buffers that the op itself may write or free."""
    if op.spec.role is Role.STORE or op.spec.role is Role.FREE:
        return _named(op, "memref")
    return _named(op, "target") if _copies(op) else _unseen(op)


def read_by(op: Op) -> list[Value]:
    if op.spec.role is Role.LOAD:
        return _named(op, "memref")
    return _named(op, "source") if _copies(op) else _unseen(op)


def may_reach(op: Op, buffers: list[Value], memory: set[Value | str]) -> bool:
    """Returns whether one of the op's buffers may lie in that memory. A callee can name any global."""
    if op.effect() is Effect.CALL and any(isinstance(root, str) for root in memory):
        return True
    return any(not memory.isdisjoint(roots(buffer)) for buffer in buffers)
