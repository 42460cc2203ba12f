from typing import Final

from dmalens_analysis.aie.rules.examples import AWAIT, DRAIN, FILL, loopback
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.aie.model.hazards import AieKind

RULE: Final = Rule(
    code="volume-mismatch",
    summary="More data at one end of a stream than the other end takes.",
    severity="warning",
    explanation="""
The sequence completes, but a transfer ends in the middle of an object, or words or whole objects are left that nothing
takes. They stay in the array, and the next dispatch finds them in front of its own data. The finding balances each such
fifo, and leads with a transfer or a core that differs from its copies, or an output that stops early. Where the
mismatch makes a wait
hang, `deadlock` gives the numbers instead.
""",
    bad=loopback(FILL.replace("1024", "1100"), DRAIN, AWAIT),
    good=loopback(FILL, DRAIN, AWAIT),
    on_outcome=reporter(AieKind.VOLUME),
)
