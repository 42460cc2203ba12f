from typing import Final

from dmalens_analysis.aie.rules import examples
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind


def _step(take: str, give: str, count: str, clauses: str, following: str) -> list[str]:
    return [
        f"  aie.use_lock(%{take}, AcquireGreaterEqual, %{count})",
        f"  aie.dma_bd(%both : memref<64xi32> {clauses})",
        f"  aie.use_lock(%{give}, Release, %{count})",
        f"  aie.next_bd ^{following}",
    ]


def _join(locks: dict[str, int], second: str, sends: list[str]) -> str:
    lines = ["%mem = aie.tile(0, 1)", "%shim = aie.tile(0, 0)", "aie.flow(%mem, DMA : 0, %shim, DMA : 0)"]
    lines.append("%both = aie.buffer(%mem) : memref<64xi32>")
    lines += [f"%{name} = aie.lock(%mem) {{init = {count} : i32}}" for name, count in locks.items()]
    lines += ["aie.memtile_dma(%mem) {", "  %one = arith.constant 1 : i32", "  %two = arith.constant 2 : i32"]
    lines += ["  aie.dma_start(S2MM, 0, ^low, ^next)", "^low:", *_step("free", "full", "one", "len = 32", "low")]
    lines += ["^next:", "  aie.dma_start(S2MM, 1, ^high, ^last)", "^high:"]
    lines += _step(f"free{second}", f"full{second}", "one", "offset = 32 len = 32", "high")
    lines += ["^last:", "  aie.dma_start(MM2S, 0, ^send, ^end)", "^send:", *sends, "^end:", "  aie.end", "}"]
    return examples.device(*lines)


RULE: Final = Rule(
    code="shared-lock",
    summary="Channels that take one counting lock, each for its own part of a buffer.",
    severity="warning; info in a file for the compilers that lowered joins this way",
    explanation="""
A count does not say whose it is. A channel that is ahead takes the count that was meant for another, so the buffer is
passed on with one part moved twice and one stale. The simulator goes on as if the channels kept in step, and lists that
as an assumption.
""",
    bad=_join({"free": 2, "full": 0}, "", _step("full", "free", "two", "len = 64", "send")),
    good=_join(
        {"free": 1, "full": 0, "free2": 1, "full2": 0},
        "2",
        [
            *_step("full", "free", "one", "len = 32", "rest"),
            "^rest:",
            *_step("full2", "free2", "one", "offset = 32 len = 32", "send"),
        ],
    ),
    on_outcome=reporter(AieKind.SHARED_LOCK),
)
