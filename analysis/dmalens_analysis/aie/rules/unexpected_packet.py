from typing import Final

from dmalens_analysis.aie.rules import examples
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind


def _program(*sent: int) -> str:
    lines = ["%mem = aie.tile(0, 1)", "%core = aie.tile(0, 2)"]
    lines += [examples.packet_flow(number, "%mem, DMA : 0", "%core, DMA : 0") for number in (1, 2)]
    for op, tile, direction, ids in (("memtile_dma", "mem", "MM2S", sent), ("mem", "core", "S2MM", (1, 2))):
        lines.append(f"%on_{tile} = aie.buffer(%{tile}) : memref<32xi32>")
        lines += [f"aie.{op}(%{tile}) {{", f"  aie.dma_start({direction}, 0, ^first, ^end)"]
        for number, label, following in zip(ids, ("first", "second"), ("second", "end")):  # noqa: B905
            header = f"{{packet = #aie.packet_info<pkt_type = 0, pkt_id = {number}>}}"
            bd = f"aie.dma_bd(%on_{tile} : memref<32xi32> offset = {16 * number - 16} len = 16) {header}"
            lines += [f"^{label}:", f"  {bd}", f"  aie.next_bd ^{following}"]
        lines += ["^end:", "  aie.end", "}"]
    return examples.device(*lines)


RULE: Final = Rule(
    code="unexpected-packet",
    summary="Packets that arrive in another order, or with other lengths, than the receiving chain expects.",
    severity="warning",
    explanation="""
A receiver does not look at headers: it fills its descriptors in turn, each up to its length. The simulator reports a
descriptor that names one of the ids which lead to its channel and gets another, and one that gets words of two ids and
cuts a packet in two. A channel that is `out_of_order` lets each packet pick its descriptor.
""",
    bad=_program(2, 1),
    good=_program(1, 2),
    on_outcome=reporter(AieKind.PACKET_ORDER),
)
