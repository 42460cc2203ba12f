from functools import partial
from typing import Final

from dmalens_analysis.handshake.rules._circuits import circuit, flaws_of
from dmalens_analysis.rule import Rule
from dmalens_sim.handshake.flaws import Topic

_BODY: Final = circuit(
    "(%x: i32) -> i32", "%late = buffer [2] seq %x {initValues = [0, 0]} : i32", "return %late : i32"
)

RULE: Final = Rule(
    code="invalid-circuit-buffer",
    summary="A `handshake.buffer` with no slot, or with initial values that do not fit it.",
    severity="error",
    explanation="""
A buffer has at least one slot. Only a `seq` buffer can hold tokens at reset, and then `initValues` fills every slot.
The values are `i64` integers, whatever the buffer carries.
""",
    bad=_BODY.replace("[0, 0]", "[0]"),
    good=_BODY,
    on_part=partial(flaws_of, topic=Topic.BUFFER),
)
