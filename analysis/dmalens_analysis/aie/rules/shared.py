"""What this family adds to the rules that several families report."""

from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import bounds, declarations
from dmalens_analysis.aie.rules.examples import AWAIT, DRAIN, FILL, descriptor, loopback, program, transfer
from dmalens_analysis.rule import Rule

_OF_ANY_LENGTH: Final = loopback(
    "%object = arith.constant 256 : i32",
    "%words = arith.muli %n, %object : i32",
    transfer("fill", "in", "len = %words"),
    transfer("drain", "out", "offset = 32768 len = %words", token=True),
    AWAIT,
    arguments=", %n: i32",
)


def _two_outputs(second_offset: int) -> str:
    """The first output is written to elements 0 to 1023."""
    return loopback(
        transfer("a", "in", "offset = 8192 len = 1024"),
        transfer("b", "in2", "offset = 16384 len = 1024"),
        transfer("low", "out", "len = 1024", token=True),
        transfer("high", "out2", f"offset = {second_offset} len = 1024", token=True),
        "aiex.dma_await_task(%low)",
        "aiex.dma_await_task(%high)",
        pairs=("", "2"),
    )


RULES: Final[list[Rule]] = [
    AieRule(
        code="out-of-bounds",
        explanation="""
On AIE it covers the offset, the strides, the iteration as far as the repeat count takes it, and offsets that constant
loops step. A sequence's argument may be larger than its type says, so no compiler checks a host buffer, and an
overrun of one is a warning. It also covers a fifo's layouts, and the index of an `rtp_write`.
""",
        bad=program(descriptor("offset = 2048 len = 1024 sizes = [32, 32] strides = [128, 1]")),
        good=program(descriptor("offset = 64 len = 1024 sizes = [32, 32] strides = [128, 1]")),
        on_transfer=bounds.check,
        on_hardware=bounds.check_device_or_sequence,
    ),
    AieRule(
        code="type-mismatch",
        explanation="On AIE, the objects that an acquire gives must also have the type that their fifo declares.",
        on_hardware=declarations.check_objects,
    ),
    AieRule(
        code="invalid-op",
        explanation="On AIE it also covers what a trace unit can record, a core's files, and the width of a cascade.",
        on_hardware=declarations.check_limits,
    ),
    Rule(
        code="deadlock",
        explanation="""
The simulator ran the whole design, with the most that its streams can buffer, and came to a state where this op
still waits and nothing can move. The first related place is where the chain of waits ends: a transfer that sent too
little, a missing link or release, a lock that nothing releases, or the one core or transfer that differs from its
copies. The others follow the wait from one agent to the next.

In a routed design, a packet that stalls keeps its arbiter, and the finding names the switch, the arbiter, that packet
and the one that waits. It is an error if the design hangs in every order of the packets. Otherwise it is a warning that
says whether it hangs in the order that the estimated times give.

A fix is offered only if the edited design completes in the simulator: a free arbiter,
the length of a transfer or of a loop, the least
depth of one fifo that fits its tile, a wait moved below the start that it depends on, or that start moved up.
""",
        bad=loopback(DRAIN, AWAIT, FILL),
        good=loopback(DRAIN, FILL, AWAIT),
    ),
    Rule(
        code="buffer-race",
        explanation="""
One access happens before another only if a lock, a stream, a token or the order of the sequence says so. Here
neither comes first, so the result depends on timing, even if one order is far more likely.

Host buffers, tile buffers and fifo objects are checked. Streaming results back over the input that they come from
is not a race. A kernel is taken to read the buffers that it is given, and to write one that a channel sends and nothing
else fills; [its effects can be stated](simulator.md#kernels). A core races with the sequence if it can read a parameter
before that is written.
""",
        bad=_two_outputs(768),
        good=_two_outputs(1024),
    ),
    Rule(
        code="unfinished-transfer",
        explanation="""
The host takes the end of the sequence to mean that its buffers are its own again. If nothing has waited for an
output, or for an output that needs all of an input, the transfer may still be running then, or may never get the
rest of its data.
""",
        bad=loopback(FILL, transfer("drain", "out", "offset = 32768 len = 1024")),
        good=loopback(FILL, DRAIN, AWAIT),
    ),
    Rule(code="undecided", bad=_OF_ANY_LENGTH, good=f"// dmalens: args[n=4]\n{_OF_ANY_LENGTH}"),
]
