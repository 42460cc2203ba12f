"""What can be said of ops that are not run."""

from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect, Role
from dmalens_sim.engine.scalars import constant_of
from dmalens_sim.model.arithmetic import constant_trips


def touches(op: Op) -> bool:
    if op.effect() is Effect.NONE:
        return op.spec.role in (Role.LOAD, Role.STORE, Role.COPY)
    return op.effect() is Effect.CALL or op.effect() is Effect.UNKNOWN or op.spec.acts


def is_sure_to_run(inner: Op, outer: Op) -> bool:
    op: Op | None = inner
    while op is not None and op is not outer:
        op = op.parent
        if op is None or not constant_trips(op):
            return False
    return True


def constant_indices(op: Op) -> list[int] | None:
    if op.get("indices") is None or op.get("map") is not None:
        return None
    values = op.operand_list("indices")
    found = [constant_of(v.owner) for v in values if v and v.is_result and v.owner.effect() is Effect.CONSTANT]
    indices = [index for index in found if isinstance(index, int)]
    return indices if len(indices) == len(values) else None


def cost_of(op: Op) -> tuple[int, int]:
    """A cycle for each op, and the number of calls."""
    cycles, kernels = int(op.effect() is not Effect.CONSTANT), int(op.effect() is Effect.CALL)
    trips = constant_trips(op) or 1
    for region in op.regions[:1]:
        for inner in region.entries:
            inner_cycles, inner_kernels = cost_of(inner)
            cycles += trips * inner_cycles
            kernels += trips * inner_kernels
    return cycles, kernels
