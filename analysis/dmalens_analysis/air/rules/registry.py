"""This family's rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.air.rules import _verifiers
from dmalens_analysis.rule import Rule, rules_in

_MODULES: Final = "channel_imbalance no_such_slot unequal_copy level_over_capacity missing_dependency"

RULES: Final = [
    *rules_in("dmalens_analysis.air.rules", _MODULES),
    Rule(
        code="invalid-op",
        explanation="In AIR, a segment allocates no L3, and a herd allocates, loads and stores only L1.",
        on_part=_verifiers.check,
        on_file=_verifiers.check_channels,
    ),
    Rule(
        code="deadlock",
        explanation="""
In AIR, a result that the host waits for cannot arrive however often the code on the chip runs: too little is sent, or
a put waits for a get that needs it. So does a get from a channel that nothing puts to.
""",
    ),
    Rule(code="buffer-race", explanation="In AIR, two cores of a herd write the same elements of L2 or L3."),
    Rule(
        code="out-of-bounds",
        explanation="In AIR, a pattern is held against the flat buffer, on every core and in every iteration.",
    ),
]
