from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.handshake.fixes.circuits import make_room
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._hazards import loopback, reporter, transfer
from dmalens_analysis.simulation import Simulated
from dmalens_sim.model.hazards import Kind


def check(simulated: Simulated) -> list[Finding]:
    findings = reporter(Kind.DEADLOCK)(simulated)
    for finding in findings[:1]:
        finding.fixes += make_room(simulated)
    return findings


_DRAIN: Final = transfer("drain", "out", "offset = 32768 len = 1024", token=True)
_AWAIT: Final = "aiex.dma_await_task(%drain)"
_FILL: Final = transfer("fill", "in", "len = 1024")

RULE: Final[Rule] = Rule(
    code="deadlock",
    summary="A sequence, a cycle of cores, or a circuit that waits for ever.",
    severity="error; warning if only some orders of racing senders or acquirers lead to it",
    explanation="""
The simulator ran the whole design, with the most that its streams can buffer, and came to a state where this op
still waits and nothing can move. The related places follow the wait from one agent to the next: a transfer that is
short of data, a core at an acquire, a fifo that is full, a lock that nothing releases.

A fix is offered only if the edited design completes in the simulator: the least depth of one fifo that fits its
tile, a wait moved below the start that it depends on, or that start moved up.

In a [Handshake circuit](handshake.md) the finding is on the op that holds some tokens and never gets the rest. It is
a warning if it takes certain arguments, a second call or too little room; for the last, the fix adds a buffer.
""",
    bad=loopback(_DRAIN, _AWAIT, _FILL),
    good=loopback(_DRAIN, _FILL, _AWAIT),
    on_outcome=check,
)
