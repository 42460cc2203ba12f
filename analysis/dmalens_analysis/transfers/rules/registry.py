"""These rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.transfers.rules import (
    copy_used_before_wait,
    freed_in_flight,
    malformed_affine_op,
    malformed_kernel,
    malformed_transfer,
    memory_over_capacity,
    partial_chunk,
    relies_on_order,
    tag_in_use,
    token_dropped,
    transfer_mismatch,
    unmatched_barrier,
    use_before_wait,
    wait_without_start,
)

RULES: Final[list[Rule]] = [
    malformed_transfer.RULE,
    malformed_affine_op.RULE,
    malformed_kernel.RULE,
    transfer_mismatch.RULE,
    partial_chunk.RULE,
    use_before_wait.RULE,
    freed_in_flight.RULE,
    wait_without_start.RULE,
    tag_in_use.RULE,
    token_dropped.RULE,
    relies_on_order.RULE,
    copy_used_before_wait.RULE,
    memory_over_capacity.RULE,
    unmatched_barrier.RULE,
]
