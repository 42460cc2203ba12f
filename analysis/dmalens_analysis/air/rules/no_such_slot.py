from typing import Final

from dmalens_analysis.air.rules._examples import allocate, design, of_core, of_host
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.air.hazards import AirKind


def _program(slots: int) -> str:
    sends = [
        line
        for at in range(slots)
        for line in (f"%c{at} = arith.constant {at} : index", of_host("put", 256, f"%c{at}"))
    ]
    return design(sends, [allocate(), of_core("get", "%i")], f"[{slots}]", cores=3)


RULE: Final = Rule(
    code="no-such-slot",
    summary="A put or get whose indices name no slot of its channel.",
    severity="warning; a `deadlock` if the host then lacks a result",
    explanation="""
A put indexes the channel's size, and a get its `broadcast_shape` if it has one. The compiler deletes an op with other
indices, and says nothing. A channel of one slot ignores its indices.
""",
    bad=_program(2),
    good=_program(3),
    on_outcome=reporter(AirKind.NO_SLOT),
)
