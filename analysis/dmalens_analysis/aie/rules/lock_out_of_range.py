from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Findings
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.model.folding import CONSTANTS


def check_constants(scope: Scope) -> Findings:
    most = scope.target.architecture.max_lock_value
    for op in scope.named("aie.lock", "aiex.set_lock"):
        field = "init" if op.spec.name == "aie.lock" else "value"
        value = CONSTANTS.field(op, field)
        if value is not None and not 0 <= value <= most and (most > 1 or field == "init"):
            message = f"a lock of `{scope.target.name}` holds 0 to {most}, not {value}"
            yield scope.rejected(at(op, field), message)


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
can take it outside that. What the hardware then does is not documented.
""",
    bad=_program(64),
    good=_program(63),
    on_hardware=check_constants,
    on_outcome=reporter(AieKind.LOCK_RANGE),
)
