"""What can be said of ops that are not run."""

from dmalens_parser.applied import subscripts
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect, Role
from dmalens_parser.walks import ancestors
from dmalens_sim.model.folding import CONSTANTS


def touches(op: Op) -> bool:
    if op.effect() is Effect.NONE:
        return op.spec.role in (Role.LOAD, Role.STORE, Role.COPY)
    return op.effect() is Effect.CALL or op.effect() is Effect.UNKNOWN or op.spec.acts


def is_sure_to_run(inner: Op, outer: Op) -> bool:
    return all(CONSTANTS.trips(around) for around in ancestors(inner, outer.parent))


def constant_indices(op: Op) -> list[int] | None:
    return None if op.get("indices") is None else CONSTANTS.results(subscripts(op))


def cost_of(op: Op) -> tuple[int, int]:
    """Returns a cycle for each op, and the number of calls."""
    cycles, kernels = int(op.effect() is not Effect.CONSTANT), int(op.effect() is Effect.CALL)
    trips = CONSTANTS.trips(op) or 1
    if op.regions:
        for inner in op.regions[0].entries:
            inner_cycles, inner_kernels = cost_of(inner)
            cycles += trips * inner_cycles
            kernels += trips * inner_kernels
    return cycles, kernels
