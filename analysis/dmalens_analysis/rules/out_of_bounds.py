from typing import Final

from dmalens_analysis.aie.rules import bounds, examples
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._hazards import reporter
from dmalens_analysis.transfers.rules import _bounds
from dmalens_sim.model.hazards import Kind

RULE: Final[Rule] = Rule(
    code="out-of-bounds",
    summary="A transfer, load or store that leaves its buffer.",
    severity="error; warning for a host buffer, and where a legacy toolchain lets it through",
    explanation="""
The check is exact, and names the first index that is outside. On AIE it covers the offset, the strides, the iteration
as far as the repeat count takes it, and offsets that constant loops step. A sequence's argument may be larger than
its type says, so no compiler checks a host buffer, and an overrun of one is a warning.

"""
    + _bounds.EXPLANATION.strip(),
    bad=examples.program(examples.descriptor("offset = 2048 len = 1024 sizes = [32, 32] strides = [128, 1]")),
    good=examples.program(examples.descriptor("offset = 64 len = 1024 sizes = [32, 32] strides = [128, 1]")),
    on_part=_bounds.check,
    on_outcome=reporter(Kind.OUT_OF_BOUNDS),
    on_hardware=bounds.check,
)
