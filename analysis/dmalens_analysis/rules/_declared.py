"""What the two rules that hold an op against its record share."""

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.subjects import Part
from dmalens_parser.ir import Op
from dmalens_parser.spec import UNKNOWN


def is_sure(op: Op) -> bool:
    """Returns whether the op was read whole, by its record."""
    return op.spec is not UNKNOWN and op.syntax.fault is None and not op.unclosed


def doubted_ops(part: Part) -> list[Op]:
    """A family that checks the types inside one of its ops is left to do so."""
    unit = part.unit
    return [] if unit.op.spec.verifies_itself else [op for op in unit.doubted if is_sure(op)]


def own_flaw(op: Op, of_types: bool) -> Finding | None:
    flaw = op.syntax.flaw
    if flaw is None or flaw.is_of_types != of_types:
        return None
    return Finding(ERROR, op.span(flaw.start, flaw.end), flaw.message)
