"""This family's rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.rule import Rule, rules_in
from dmalens_analysis.transfers.rules import _bounds
from dmalens_analysis.transfers.rules._examples import VECTOR, function, start, wait
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.model.hazards import Kind
from dmalens_sim.transfers.hazards import TransferKind

_MODULES: Final = """
malformed_transfer malformed_affine_op malformed_kernel transfer_mismatch partial_chunk use_before_wait freed_in_flight
wait_without_start tag_in_use token_dropped relies_on_order copy_used_before_wait memory_over_capacity unmatched_barrier
short_pipeline
"""


def _dispatching(branches: int) -> str:
    """Returns a function whose transfers are each awaited on one of two paths, as its data decides."""
    lines = [f"%c{at} = arith.constant {at} : index" for at in range(branches)]
    for at in range(branches):
        lines += [start(f"%t{at}", "%a", "%b"), f"%early{at} = memref.load %flags[%c{at}] : memref<8xi1>"]
        lines += [f"scf.if %early{at} {{ {wait(f'%t{at}')} }} else {{ {wait(f'%t{at}')} }}"]
    return function(f"%a: {VECTOR}, %b: {VECTOR}, %flags: memref<8xi1>", *lines)


RULES: Final = [
    *rules_in("dmalens_analysis.transfers.rules", _MODULES),
    Rule(code="unchecked", bad=_dispatching(7), good=_dispatching(2), on_file=follower(TransferKind.UNCHECKED)),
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
