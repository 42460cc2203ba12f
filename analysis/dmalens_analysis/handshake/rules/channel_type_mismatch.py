from functools import partial
from typing import Final

from dmalens_analysis.handshake.rules._circuits import circuit, flaws_of
from dmalens_analysis.rule import Rule
from dmalens_sim.handshake.flaws import Topic

_BODY: Final = circuit("(%go: none) -> i32", "%one = constant %go {value = 1 : i32} : i32", "return %one : i32")

RULE: Final = Rule(
    code="channel-type-mismatch",
    summary="An op of a circuit that is given, or gives, another type than it says.",
    severity="error",
    explanation="""
A channel carries one type. All the inputs of a merge or a mux have that of its result, the condition of a `cond_br`
is `i1`, and control is `none`. A constant's value has the type of its result; a bare integer is `i64`. The operands
of `pack` and the results of `unpack` are the elements of the tuple.
""",
    bad=_BODY.replace("1 : i32}", "1}"),
    good=_BODY,
    on_part=partial(flaws_of, topic=Topic.TYPE),
)
