from functools import partial
from typing import Final

from dmalens_analysis.handshake.rules._circuits import circuit, flaws_of
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.handshake.flaws import Topic
from dmalens_sim.handshake.hazards import CircuitKind

_BODY: Final = circuit(
    "(%which: i2, %a: i32, %b: i32, %c: i32) -> i32", "%r = mux %which [%a, %b, %c] : i2, i32", "return %r : i32"
)

RULE: Final = Rule(
    code="invalid-selector",
    summary="A mux selector or a `control_merge` index that cannot number the inputs, or that names none.",
    severity="error; warning for a value out of range",
    explanation="""
A selector is `index`, or an integer with enough bits for the number of inputs. The simulator also reports a selector
that, whatever the arguments are, takes a value beyond the last input.
""",
    bad=_BODY.replace("i2", "i1"),
    good=_BODY,
    on_part=partial(flaws_of, topic=Topic.SELECTOR),
    on_outcome=reporter(CircuitKind.SELECTOR),
)
