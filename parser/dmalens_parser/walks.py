"""The walks up, down and across the IR that every layer shares."""

from dmalens_parser.ir import Block, Op, Value
from dmalens_parser.spec import Effect


def ancestors(op: Op, within: Op | None = None) -> list[Op]:
    """Returns the ops around this one, innermost first, up to but without `within`."""
    found: list[Op] = []
    around = op.parent
    while around is not None and around is not within:
        found.append(around)
        around = around.parent
    return found


def function_around(op: Op) -> Op:
    """Returns the function that is or holds the op, or else its chunk."""
    return op if op.spec.effect is Effect.FUNCTION else op.enclosing(Effect.FUNCTION) or op.chunk()


def holder_of(op: Op) -> Op | None:
    """Returns the nearest container around the op that is more than a module, such as a device."""
    return next((one for one in ancestors(op) if one.spec.container and one.spec.effect is not Effect.MODULE), None)


def is_within(op: Op, outer: Op) -> bool:
    """Returns whether the op is `outer` or lies inside it."""
    around: Op | None = op
    while around is not None and around is not outer:
        around = around.parent
    return around is outer


def ancestor_in(block: Block | None, op: Op) -> Op | None:
    """Returns the op of the block that is `op` or holds it."""
    around: Op | None = op
    while around is not None and around.block is not block:
        around = around.parent
    return around


def with_inner(ops: list[Op]) -> list[Op]:
    """Returns the ops, each followed by all that is inside it."""
    return [found for op in ops for found in [op, *op.descendants()]]


def siblings(op: Op) -> list[Op]:
    """Returns the ops of the op's block, itself among them."""
    return [] if op.block is None else op.block.ops


def maker(value: Value | None) -> Op | None:
    """Returns the op whose result the value is, or None for an argument."""
    return value.owner if value is not None and value.is_result else None


def users_in(ops: list[Op]) -> dict[Value, list[Op]]:
    """Returns, for each value, those of the ops that use it."""
    users: dict[Value, list[Op]] = {}
    for op in ops:
        for value in dict.fromkeys(op.operands):
            if value is not None:
                users.setdefault(value, []).append(op)
    return users


def name_of(value: Value | None) -> str:
    """Returns the name of an operand in code that is known to have no undefined value."""
    assert value is not None, "a function with an undefined value is not rewritten"
    return value.name()


def is_fragment(op: Op) -> bool:
    """Returns whether the op is in a compiler's dump of part of a module."""
    nest = [op, *ancestors(op)]
    return len(nest) > 1 and "IR Dump" in nest[-1].syntax.text and nest[-2].spec.effect is not Effect.MODULE
