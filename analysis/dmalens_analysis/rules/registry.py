"""Every rule, in the order of the manual."""

from typing import Final

from dmalens_analysis.aie.rules import (
    await_takes_older_token,
    await_without_token,
    bd_id_out_of_range,
    bd_rewritten,
    conflicting_repeat,
    double_free,
    dropped_push,
    lock_out_of_range,
    long_repeat,
    queue_overflow,
    repeat_out_of_range,
    repeat_parameter_misuse,
    start_after_free,
    task_never_started,
    token_left_over,
    unknown_device,
    volume_mismatch,
)
from dmalens_analysis.aie.rules.registry import RULES as AIE
from dmalens_analysis.handshake.rules.registry import RULES as HANDSHAKE
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules import (
    buffer_race,
    deadlock,
    internal_error,
    out_of_bounds,
    redefined_name,
    syntax_error,
    undecided,
    undefined_block,
    undefined_symbol,
    undefined_value,
    unfinished_transfer,
)
from dmalens_analysis.transfers.rules.registry import RULES as TRANSFERS

RULES: Final[list[Rule]] = [
    syntax_error.RULE,
    undefined_value.RULE,
    undefined_block.RULE,
    undefined_symbol.RULE,
    redefined_name.RULE,
    unknown_device.RULE,
    out_of_bounds.RULE,
    *AIE,
    long_repeat.RULE,
    repeat_out_of_range.RULE,
    conflicting_repeat.RULE,
    repeat_parameter_misuse.RULE,
    queue_overflow.RULE,
    bd_id_out_of_range.RULE,
    await_without_token.RULE,
    await_takes_older_token.RULE,
    token_left_over.RULE,
    start_after_free.RULE,
    double_free.RULE,
    task_never_started.RULE,
    deadlock.RULE,
    dropped_push.RULE,
    bd_rewritten.RULE,
    buffer_race.RULE,
    unfinished_transfer.RULE,
    volume_mismatch.RULE,
    lock_out_of_range.RULE,
    *TRANSFERS,
    *HANDSHAKE,
    undecided.RULE,
    internal_error.RULE,
]

RULES_BY_CODE: Final = {rule.code: rule for rule in RULES}
