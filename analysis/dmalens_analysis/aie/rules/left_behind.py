from typing import Final

from dmalens_analysis.aie.rules import examples
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind

_LOCK: Final = '%credit = aie.lock(%core) {init = 4 : i32, sym_name = "credit"}'
_TAKE: Final = "aie.use_lock(%credit, AcquireGreaterEqual, %one)"
_GIVE: Final = "aie.use_lock(%credit, Release, %one)"

RULE: Final = Rule(
    code="left-behind",
    summary="A dispatch that leaves the array so that the next one goes wrong.",
    severity="warning",
    explanation="""
Cores that loop for ever are there to be dispatched again. Unless the array ends just as it began, the simulator runs a
second dispatch from there. This rule reports one that hangs, a lock that each dispatch moves further, and a ring of
buffers that is out of step with its core. Data that stays in a fifo or a stream is `volume-mismatch`.
`dmalens sim --dispatches N` runs more.
""",
    bad=examples.relay(_TAKE, declarations=_LOCK),
    good=examples.relay(_TAKE, _GIVE, declarations=_LOCK),
    on_outcome=reporter(AieKind.LEFT_BEHIND),
)
