from typing import Final

from dmalens_analysis.aie.rules.examples import AWAIT, loopback, transfer
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind


def _example(stride: int, size: int) -> str:
    drain = transfer("drain", "out", f"len = 1024 sizes = [16, 64] strides = [{stride}, 1]", token=True)
    fill = transfer("fill", "in", "len = 1024").replace("%data", "%source")
    text = loopback(fill.replace("65536", "1024"), drain, AWAIT, arguments=", %source: memref<1024xi32>")
    return text.replace("65536", str(size))


RULE: Final = Rule(
    code="buffer-coverage",
    summary="A host buffer of which the transfers miss a part.",
    severity="warning; info for an unused head or tail",
    explanation="""
No wait hangs, and the result is wrong. An output with a hole is a warning. So is an input of which a part is never read
while another is read in its place: the transfers bring a whole number of buffers, and do not slide over each other.
Rows that are only skipped are let be, as are gaps in a buffer that is both read and written, and in those of a sequence
that loads devices. `dmalens sim` prints and draws the coverage of every argument.
""",
    bad=_example(128, 2048),
    good=_example(64, 1024),
    on_outcome=reporter(AieKind.COVERAGE),
)
