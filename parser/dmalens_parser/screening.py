"""Picks out the few ops that may break their records, while the binder has each at hand. Rules then judge them."""

from dmalens_parser.ir import Op
from dmalens_parser.spec import UNKNOWN


def is_doubtful(op: Op, is_unit: bool) -> bool:
    syntax, spec = op.syntax, op.spec
    if syntax.fault is not None:
        return False
    if spec is UNKNOWN or syntax.flaw is not None or syntax.has_odd_key or syntax.clause is not None:
        return True
    for use in syntax.uses:
        value = op.operands[use.slot]
        if value is not None:
            own = value.type()
            if own is not None and ((use.type or own) is not own or (use.wanted or own) is not own):
                return True
            if (use.kind or value.owner.spec.gives) and use.kind != value.owner.spec.gives:
                return True
    parent = op.parent
    if parent is not None and ((spec.inside and parent.spec.name not in spec.inside) or parent.spec.holds):
        return True
    if spec.terminator:
        is_last = op.block is not None and op.block.ops[-1] is op
        return not is_last or bool(syntax.uses or syntax.successors) or _must_give_values(parent, op)
    # The regions of a unit's own op are checked with that unit, which spares an edit their many siblings.
    return bool(op.regions) and not is_unit and not _has_plain_ends(op)


def _must_give_values(parent: Op | None, end: Op) -> bool:
    if parent is None or (parent.spec.ends_with and parent.spec.ends_with != end.spec.name):
        return True
    return bool(parent.syntax.result_types or parent.arguments[1:]) or parent.spec.callable


def _has_plain_ends(op: Op) -> bool:
    """Returns whether each region is one block that takes nothing, and ends as it must."""
    spec = op.spec
    if not spec.needs_end:
        return True
    for region in op.regions:
        block = region.blocks[0]
        if len(region.blocks) > 1 or block.label is not None:
            return False
        if not (block.ops and block.ops[-1].spec.terminator) and (op.syntax.result_types or not spec.implicit_end):
            return False
    return not op.syntax.result_types
