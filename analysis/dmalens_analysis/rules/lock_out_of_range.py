from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._hazards import reporter
from dmalens_sim.aie.hazards import Kind


def _program(releases: int) -> str:
    return f"""
aie.device(npu2) {{
  %tile = aie.tile(0, 2)
  %lock = aie.lock(%tile) {{init = 0 : i32}}
  aie.core(%tile) {{
    %count = arith.constant {releases} : i32
    aie.use_lock(%lock, Release, %count)
    aie.use_lock(%lock, AcquireGreaterEqual, %count)
    aie.end
  }}
}}
"""


RULE: Final[Rule] = Rule(
    code="lock-out-of-range",
    summary="A lock that is given a value that it cannot hold.",
    severity="error; warning if it depends on timing",
    explanation="""
A lock counts from 0 to 63, or is binary on AIE1. Its `init`, a `set_lock`, or releases that outrun the acquires
can take it outside that. What the hardware then does is not documented.
""",
    bad=_program(64),
    good=_program(63),
    on_outcome=reporter(Kind.LOCK_RANGE),
)
