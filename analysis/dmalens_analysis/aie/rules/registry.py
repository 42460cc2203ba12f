"""This family's rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.aie.rules import shared
from dmalens_analysis.rule import rules_in

_MODULES: Final = """
unknown_device tile_out_of_range wrong_tile_kind tile_conflict channel_out_of_range unreachable_memory bad_address
bad_route lock_misuse malformed_chain size_out_of_range stride_out_of_range bad_dimensions length_out_of_range
length_mismatch misaligned_transfer overlapping_write bad_padding bad_iteration iteration_not_repeated
packet_out_of_range out_of_order_misuse unsupported_transfer raw_field_out_of_range bd_exhausted bd_id_conflict
channel_exhausted lock_exhausted memory_exhausted bad_fifo bad_link bad_allocate bad_fifo_access over_release
shallow_broadcast bad_pool wrong_symbol_kind bad_call parameter_misuse runtime_control_flow channel_taken
reset_without_rearm task_not_released long_repeat repeat_out_of_range conflicting_repeat repeat_parameter_misuse
queue_overflow bd_id_out_of_range await_without_token await_takes_older_token token_left_over start_after_free
double_free task_never_started dropped_push bd_rewritten volume_mismatch lock_out_of_range
"""

RULES: Final = rules_in("dmalens_analysis.aie.rules", _MODULES) + shared.RULES
