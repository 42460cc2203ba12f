from typing import Final

from dmalens_analysis.aie.rules.examples import AWAIT, loopback, transfer
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind

_DRAIN: Final = transfer("drain", "out", "offset = 32768 len = 24576", token=True)
_FILLS: Final = [transfer("fill", "in", "len = 4096"), *["aiex.dma_start_task(%fill)"] * 5]


def _legacy(*ops: str) -> str:
    text = loopback(*ops).replace("aie.runtime_sequence", "aiex.runtime_sequence")
    return text.replace(" offset = 32768 len = ", ", 32768, ").replace(" len = ", ", 0, ")


RULE: Final = Rule(
    code="dropped-push",
    summary="A push that is certain to meet a full queue, with nothing to make it wait.",
    severity="error",
    explanation="""
A compiler up to August 2026, or a raw write to the queue register, pushes without looking. Here the channel cannot
drain until later in the sequence, so its queue is full in every run. The hardware drops the push, and that transfer
never happens. Where the loss depends on timing, `queue-overflow` warns instead.
""",
    bad=_legacy(*_FILLS, _DRAIN, AWAIT),
    good=_legacy(_FILLS[0].replace("}\n", "} {repeat_count = 5 : i32}\n"), _DRAIN, AWAIT),
    on_outcome=reporter(AieKind.DROPPED_PUSH),
)
