from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Findings
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.fifos import PRODUCER
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted


def check_constants(scope: Scope) -> Findings:
    most = scope.target.architecture.max_lock_value
    for op in scope.named("aie.lock", "aiex.set_lock"):
        field = "init" if op.spec.name == "aie.lock" else "value"
        value = CONSTANTS.field(op, field)
        if value is not None and not 0 <= value <= most and (most > 1 or field == "init"):
            message = f"a lock of `{scope.target.name}` holds 0 to {most}, not {value}"
            yield scope.rejected(at(op, field), message)
    budgets = scope.budgets() if most > 1 and fifos_in(scope) else None
    counts = (
        [] if budgets is None else [(budgets.fifos[op], end, count) for (op, end), count in budgets.objects.items()]
    )
    for fifo, end, count in counts:
        repeats = (fifo.op.integer("repeat_count") or 1) if end == PRODUCER else 1
        if (
            count * repeats > most
            and fifo.tiles[end].kind is not TileKind.SHIM
            and not flag(fifo.op, "disable_synchronization")
        ):
            objects = f"{counted(count, 'object')}{f' x {repeats} repeats' if repeats > 1 else ''}"
            message = (
                f"the lock of {fifo.name} on {fifo.tiles[end].name} must count {objects}, and holds at most {most}"
            )
            yield scope.rejected(at(fifo.op, "repeat_count" if repeats > 1 else "elemNumber"), message)
            return


def _program(releases: int) -> str:
    uses = [f"aie.use_lock(%lock, {action}, %count)" for action in ("Release", "AcquireGreaterEqual")]
    core = examples.core("%tile", f"%count = arith.constant {releases} : i32", *uses)
    return examples.device("%tile = aie.tile(0, 2)", "%lock = aie.lock(%tile) {init = 0 : i32}", core)


RULE: Final = AieRule(
    code="lock-out-of-range",
    summary="A lock that is given a value that it cannot hold.",
    severity="error; warning if it depends on timing",
    explanation="""
A lock counts from 0 to 63, or is binary on AIE1. Its `init`, a `set_lock`, or releases that outrun the acquires
can take it outside that. What the hardware then does is not documented. The lock of a fifo counts its objects
times its `repeat_count`.
""",
    bad=_program(64),
    good=_program(63),
    on_hardware=check_constants,
    on_outcome=reporter(AieKind.LOCK_RANGE),
)
