"""Every rule, in the order of the manual."""

from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.rules import (
    await_takes_older_token,
    await_without_token,
    bd_id_out_of_range,
    conflicting_repeat,
    double_free,
    internal_error,
    long_repeat,
    queue_overflow,
    redefined_name,
    repeat_out_of_range,
    repeat_parameter_misuse,
    start_after_free,
    syntax_error,
    task_never_started,
    token_left_over,
    undefined_block,
    undefined_symbol,
    undefined_value,
    unknown_device,
)

RULES: Final[list[Rule]] = [
    syntax_error.RULE,
    undefined_value.RULE,
    undefined_block.RULE,
    undefined_symbol.RULE,
    redefined_name.RULE,
    unknown_device.RULE,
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
    internal_error.RULE,
]

RULES_BY_CODE: Final = {rule.code: rule for rule in RULES}
