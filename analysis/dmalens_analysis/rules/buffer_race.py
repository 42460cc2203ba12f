from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._hazards import loopback, reporter, transfer
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.model.hazards import Kind


def _program(second_offset: int) -> str:
    other = "aie.objectfifo @in2(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<256xi32>>"
    link = "aie.objectfifo.link [@in] -> [@out]([] [])"
    more = [
        other,
        other.replace("@in2(%shim, {%mem}", "@out2(%mem, {%shim}"),
        link.replace("n]", "n2]").replace("t]", "t2]"),
    ]
    return loopback(
        transfer("a", "in", "offset = 8192 len = 1024"),
        transfer("b", "in2", "offset = 16384 len = 1024"),
        transfer("low", "out", "len = 1024", token=True),
        transfer("high", "out2", f"offset = {second_offset} len = 1024", token=True),
        "aiex.dma_await_task(%low)",
        "aiex.dma_await_task(%high)",
    ).replace(link, "\n  ".join([link, *more]))


RULE: Final[Rule] = Rule(
    code="buffer-race",
    summary="Two accesses to the same bytes, one a write, that nothing orders.",
    severity="warning",
    explanation="""
One access happens before another only if a lock, a stream, a token or the order of the sequence says so. Here
neither comes first, so the result depends on timing, even if one order is far more likely.

Host buffers, tile buffers and fifo objects are checked. Streaming results back over the input that they come from
is not a race. A kernel is taken to read the buffers that it is given.

In a function, two transfers race until one of them is awaited, even on a target that completes them in order. So
does a transfer whose source overlaps its destination.
""",
    bad=_program(768),
    good=_program(1024),
    on_file=follower(Kind.RACE),
    on_outcome=reporter(Kind.RACE),
)
