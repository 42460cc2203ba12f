from typing import Final

from dmalens_analysis.air.rules._examples import allocate, design, of_core, of_host
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.air.hazards import AirKind


def _program(count: int) -> str:
    return design([of_host("put", count), of_host("get")], [allocate(), of_core("get"), of_core("put")])


RULE: Final = Rule(
    code="channel-imbalance",
    summary="A slot of an AIR channel whose puts and gets differ in bytes.",
    severity="warning",
    explanation="""
A slot is a stream of bytes, so one put may feed many gets, and only the totals must agree. A surplus shifts the data of
the next launch, or blocks its sender. A shortage starves a get if the code on the chip runs once. If the host's results
cannot arrive however often that code runs, it is a `deadlock` instead. Other channels that are out of balance are
listed with the first.
""",
    bad=_program(512),
    good=_program(256),
    on_outcome=reporter(AirKind.IMBALANCE),
)
