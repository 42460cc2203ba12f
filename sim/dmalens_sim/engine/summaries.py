"""What can be said of ops that are not run."""

from typing import Final

from dmalens_parser.applied import subscripts
from dmalens_parser.ir import Op, Region, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.walks import ancestors, is_within, with_inner
from dmalens_sim.model.dataflow import Slice, root_of
from dmalens_sim.model.folding import CONSTANTS

_OF_PARITY: Final = ("arith.remui", "arith.remsi", "arith.andi", "arith.xori", "arith.trunci")
_FLAG_ELEMENTS: Final = 1


def touches(op: Op) -> bool:
    if op.effect() is Effect.NONE:
        return op.spec.role in (Role.LOAD, Role.STORE, Role.COPY)
    return op.effect() is Effect.CALL or op.effect() is Effect.UNKNOWN or op.spec.acts


def may_well_run(inner: Op, outer: Op) -> bool:
    return all(CONSTANTS.trips(around) or _is_plain_branch(around, inner) for around in ancestors(inner, outer.parent))


def _is_plain_branch(op: Op, inner: Op) -> bool:
    """A branch that picks one of several buffers, as by the parity of a round, may pick just the one that is safe."""
    if op.effect() is not Effect.IF:
        return False
    condition = CONSTANTS.field(op, "condition")
    if condition is not None:
        return (condition != 0) == any(is_within(inner, one) for one in op.regions[0].entries)
    touched = [_buffers_in(region) for region in op.regions]
    deciding = Slice(op)
    deciding.add(op, [op.operand("condition")])
    picks = any(one.spec.name in _OF_PARITY or (one.spec.role is Role.LOAD and _is_flag(one)) for one in deciding.ops)
    return not picks and (not all(touched) or touched[0] == touched[-1])


def _buffers_in(region: Region) -> set[Value | None]:
    ops = [op for op in with_inner(region.entries) if touches(op)]
    return {root_of(value) for op in ops for value in op.operands if memref_type(value) is not None}


def _is_flag(load: Op) -> bool:
    found = memref_type(load.operand("memref"))
    return found is None or (found.element_count() or 0) <= _FLAG_ELEMENTS


def constant_indices(op: Op) -> list[int] | None:
    return None if op.get("indices") is None else CONSTANTS.results(subscripts(op))


def cost_of(op: Op, calls: dict[str, int], times: int = 1) -> int:
    """Returns a cycle for each op that it runs, and counts its calls by kernel."""
    cycles = times * int(op.effect() is not Effect.CONSTANT)
    if op.effect() is Effect.CALL:
        name = kernel_name(op)
        calls[name] = calls.get(name, 0) + times
    trips = times * (CONSTANTS.trips(op) or 1)
    for inner in op.regions[0].entries if op.regions else []:
        cycles += cost_of(inner, calls, trips)
    return cycles


def kernel_name(op: Op) -> str:
    """Returns the name that the cost of a call, or of any other op that works on whole buffers, is given by."""
    callee = op.symbol("callee")
    return op.syntax.name if callee is None else callee.name
