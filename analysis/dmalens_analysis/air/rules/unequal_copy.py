from typing import Final

from dmalens_analysis.air.rules._examples import allocate, copy, design
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.air.hazards import AirKind


def _program(count: int) -> str:
    return design([], [allocate(), copy("%tile[] [] []", f"%a[0] [{count}] [1]")])


RULE: Final = Rule(
    code="unequal-copy",
    summary="An `air.dma_memcpy_nd` whose sides differ in bytes.",
    severity="warning",
    explanation="""
The compiler does not compare them. It makes a put of one and a get of the other. Padding counts on the side that is
read.
""",
    bad=_program(128),
    good=_program(256),
    on_outcome=reporter(AirKind.UNEQUAL),
)
