from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._hazards import loopback, reporter, transfer
from dmalens_sim.aie.hazards import Kind

_TWO: Final = [transfer("first", "in", "len = 4096"), transfer("second", "in", "offset = 4096 len = 4096")]
_REST: Final = [transfer("drain", "out", "offset = 32768 len = 8192", token=True), "aiex.dma_await_task(%drain)"]

RULE: Final[Rule] = Rule(
    code="bd-rewritten",
    summary="A buffer descriptor that is overwritten while a transfer still needs it.",
    severity="error if that transfer is still queued in every run; otherwise warning",
    explanation="""
A free returns a task's descriptor ids at once, and the next configure on the tile takes the lowest free one. A
memcpy writes the id that it names. If the earlier transfer has not finished by then, it runs with the wrong
descriptor.

The transfer counts as finished once a wait shows it: its own token, a later one on its channel, or an output that
needed all of its data. So freeing inputs after awaiting the output that they feed is not reported.
""",
    bad=loopback(*_TWO, "aiex.dma_free_task(%second)", *_REST),
    good=loopback(*_TWO, *_REST, "aiex.dma_free_task(%second)"),
    on_outcome=reporter(Kind.REWRITTEN),
)
