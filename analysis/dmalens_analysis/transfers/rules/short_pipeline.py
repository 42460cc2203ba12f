from typing import Final

from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import function
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_sim.model.arithmetic import trip_count
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted


def check(part: Part) -> Findings:
    for op in part.ops(Dma.PIPELINE):
        (lower, upper, step), stages = CONSTANTS.bounds(op), len(op.regions)
        trips = None if lower is None or upper is None or step is None else trip_count(lower, upper, step)
        if trips is not None and trips < stages - 1:
            runs = f"this pipeline of {stages} stages has {counted(trips, 'iteration')}"
            message = f"{runs}, and Quidditch's lowering starts {stages - 1} without a guard"
            advice = "use fewer stages or smaller steps, or lower it with `dmalens opt --pass lower-pipeline`"
            yield Finding(WARNING, op.head_span(), message, advice=advice)


def _program(end: int) -> str:
    constants = [f"%{name} = arith.constant {number} : index" for name, number in (("from", 0), ("to", end), ("by", 1))]
    stages = "\n}, {\n".join(["^bb0(%i: index):"] * 3)
    return function("", *constants, f"quidditch_snitch.pipeline %from to %to step %by {{\n{stages}\n}}")


RULE: Final = Rule(
    code="short-pipeline",
    summary="A Snitch pipeline with fewer iterations than it takes to fill.",
    severity="warning",
    explanation="""
The lowering ramps up one iteration for each stage but the last, whatever the bounds. With fewer, the first stages run
for iterations that do not exist, and their transfers go past the end of their buffers.
""",
    bad=_program(1),
    good=_program(2),
    on_part=check,
)
