from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import amount
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding
from dmalens_sim.aie.model.targets import WORD, TileLimits
from dmalens_sim.aie.model.transfers import Transfer


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    reason = _misfit(scope, transfer, transfer.limits) if transfer.iteration and transfer.limits else None
    return None if reason is None else scope.rejected(at(transfer.op, "iteration"), reason)


def _misfit(scope: Scope, transfer: Transfer, limits: TileLimits) -> str | None:
    size, stride = transfer.outer()[0]
    current, unit = transfer.iteration.get("current", 0), transfer.unit
    if not limits.iteration_bits:
        return f"the descriptors of `{scope.target.name}` have no iteration"
    if not 1 <= size <= limits.max_iterations():
        return f"the iteration size is {size}, outside the 1 to {limits.max_iterations()} of {transfer.place()}"
    if size > 1 and stride * unit % WORD:
        return f"the iteration stride is {amount(stride, unit)}, which is not a multiple of {WORD} bytes"
    if size > 1 and unit and not 1 <= stride * unit // WORD <= limits.max_stride():
        limit = f"1 to {limits.max_stride()} words of {transfer.place()}"
        return f"the iteration stride is {amount(stride, unit)}, outside the {limit}"
    return None if 0 <= current < size else f"`current` is {current}, but the iteration counts from 0 to {size - 1}"


def _program(size: int) -> str:
    iteration = f"{{iteration = #aie.bd_iteration<size = {size}, stride = 32, current = 0>}}"
    start = f"aie.dma_start(MM2S, 0, ^bd, ^end, repeat_count = {size - 1})"
    return examples.program(examples.descriptor("len = 32", iteration), start=start)


RULE: Final = AieRule(
    code="bad-iteration",
    summary="An `iteration` attribute that does not fit its fields.",
    severity="error",
    explanation="""
Each run of a descriptor starts `stride` elements after the last, and comes round after `size` runs. The size is 1
to 64, the stride a whole number of words within the tile's stride limit, and `current` below the size. AIE1 has no
iteration.
""",
    bad=_program(128),
    good=_program(64),
    on_transfer=check,
)
