from typing import Final

from dmalens_analysis.aie.rules import examples
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind


def _program(second: str) -> str:
    """The sequence starts the second output only once the first has ended. It is spelt as older compilers have it."""
    lines = ["%shim = aie.tile(0, 0)", "%mem = aie.tile(0, 1)"]
    lines.append("%table = aie.buffer(%mem) : memref<256xi32> = dense<7>")
    lines += [examples.packet_flow(0, "%mem, DMA : 0", "%shim, DMA : 0"), second, "aie.memtile_dma(%mem) {"]
    for at, following in enumerate(("next", "end")):
        lines += [f"  aie.dma_start(MM2S, {at}, ^send{at}, ^{following})", f"^send{at}:"]
        lines += ["  aie.dma_bd_packet(0, 0)"] * (at == 0 or "packet" in second)
        lines += ["  aie.dma_bd(%table : memref<256xi32>, 0, 256)", f"  aie.next_bd ^send{at}", f"^{following}:"]
    ops: list[str] = []
    for at in range(2):
        ops += [f"%t{at} = aiex.dma_configure_task(%shim, S2MM, {at}) {{"]
        ops += [f"  aie.dma_bd(%data : memref<512xi32>, {256 * at}, 256)", "  aie.end", "} {issue_token = true}"]
        ops += [f"aiex.dma_start_task(%t{at})", f"aiex.dma_await_task(%t{at})"]
    return examples.in_sequence(*ops, declarations="\n".join([*lines, "  aie.end", "}"]), data="memref<512xi32>")


RULE: Final = Rule(
    code="flows-must-part",
    summary="Two packet flows that hang if a router gives them one arbiter or link.",
    severity="info",
    explanation="""
An arbiter carries one packet at a time. A packet whose receiver is not ready keeps it, so a flow that the receiver
waits for must go another way. Today's router sees to that, and `completed` assumes it. Older ones did not, so for those
the simulator reports each flow that stalls on another. Check the routed file, or make one of the two a circuit.
""",
    bad=_program(examples.packet_flow(0, "%mem, DMA : 1", "%shim, DMA : 1")),
    good=_program("aie.flow(%mem, DMA : 1, %shim, DMA : 1)"),
    on_outcome=reporter(AieKind.KEEP_APART),
)
