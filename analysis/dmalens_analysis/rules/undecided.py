from typing import Final

from dmalens_analysis.findings import HINT, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._hazards import loopback, transfer
from dmalens_analysis.simulation import Simulated


def check(simulated: Simulated) -> list[Finding]:
    obstacle = simulated.outcome.obstacle
    if obstacle is None:
        return []
    advice = (
        "give arguments and parameters in a comment: `// dmalens: args[n=4]`" if "run time" in obstacle.reason else ""
    )
    message = f"the simulator cannot decide whether this design hangs: {obstacle.reason}"
    return [Finding(HINT, obstacle.op.head_span(), message, advice=advice)]


_PROGRAM: Final = loopback(
    transfer("fill", "in", "len = %n"),
    transfer("drain", "out", "offset = 32768 len = %n", token=True),
    "aiex.dma_await_task(%drain)",
).replace("%data: memref<65536xi32>", "%data: memref<65536xi32>, %n: i32")

RULE: Final[Rule] = Rule(
    code="undecided",
    summary="A design that the simulator could not run to a verdict.",
    severity="hint",
    explanation="""
The simulator never guesses. It names the construct that stopped it: a value that is only known at run time, an op
that it does not model, a result that depends on how much the streams buffer, or a spent budget. The quick rules
still apply. Values for a sequence's scalar arguments and for scratchpad parameters come from `--arg NAME=VALUE`,
the setting `args`, or a comment.
""",
    bad=_PROGRAM,
    good=f"// dmalens: args[n=1024]\n{_PROGRAM}",
    on_outcome=check,
)
