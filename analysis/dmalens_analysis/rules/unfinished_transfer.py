from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._hazards import loopback, reporter, transfer
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.model.hazards import Kind

_DRAIN: Final = transfer("drain", "out", "offset = 32768 len = 1024", token=True)
_AWAIT: Final = "aiex.dma_await_task(%drain)"
_FILL: Final = transfer("fill", "in", "len = 1024")

RULE: Final[Rule] = Rule(
    code="unfinished-transfer",
    summary="A sequence or function that ends before one of its transfers is known to have.",
    severity="warning",
    explanation="""
The host takes the end of the sequence to mean that its buffers are its own again. If nothing has waited for an
output, or for an output that needs all of an input, the transfer may still be running then, or may never get the
rest of its data.

Likewise for a function that returns with a token or tag never awaited. One that is returned or passed to another
function, or a tag that came from the caller, is left to them.
""",
    bad=loopback(_FILL, _DRAIN.replace(" {issue_token = true}", "")),
    good=loopback(_FILL, _DRAIN, _AWAIT),
    on_file=follower(Kind.UNFINISHED),
    on_outcome=reporter(Kind.UNFINISHED),
)
