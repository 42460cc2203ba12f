"""This family's rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.rule import Rule, rules_in
from dmalens_analysis.transfers.rules import _bounds
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.model.hazards import Kind
from dmalens_sim.transfers.hazards import TransferKind

_MODULES: Final = """
malformed_transfer malformed_affine_op malformed_kernel transfer_mismatch partial_chunk use_before_wait freed_in_flight
wait_without_start tag_in_use token_dropped relies_on_order copy_used_before_wait memory_over_capacity unmatched_barrier
short_pipeline
"""

RULES: Final = [
    *rules_in("dmalens_analysis.transfers.rules", _MODULES),
    Rule(code="unchecked", on_file=follower(TransferKind.UNCHECKED)),
    Rule(code="out-of-bounds", explanation=_bounds.EXPLANATION, on_part=_bounds.check),
    Rule(
        code="buffer-race",
        explanation="""
In a function, two transfers race until one of them is awaited, even on a target that completes them in order. So
does a transfer whose source overlaps its destination.
""",
        on_file=follower(Kind.RACE),
    ),
    Rule(
        code="unfinished-transfer",
        explanation="""
Likewise for a function that returns with a token or tag never awaited. One that is returned or passed to another
function, or a tag that came from the caller, is left to them.
""",
        on_file=follower(Kind.UNFINISHED),
    ),
]
