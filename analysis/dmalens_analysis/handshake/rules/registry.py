"""This family's rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.rule import Rule, rules_in

_MODULES: Final = """
malformed_circuit channel_type_mismatch circuit_signature_mismatch invalid_selector invalid_circuit_buffer
invalid_circuit_memory missing_fork missing_sink unbuffered_cycle cycle_without_token merge_race unwritten_memory
"""

RULES: Final = [
    *rules_in("dmalens_analysis.handshake.rules", _MODULES),
    Rule(
        code="deadlock",
        explanation="""
In a [Handshake circuit](handshake.md) the finding is on the op that holds some tokens and never gets the rest. It is
a warning if it takes certain arguments, a second call or too little room; for the last, the fix adds a buffer.
""",
    ),
    Rule(
        code="token-left-over",
        explanation="""
In a [Handshake circuit](handshake.md), a token that is still on a channel after the return is taken by the next call
for its own. The usual cause is a `mux` used as a select: it leaves the input that it did not choose.
""",
    ),
]
