"""These rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.handshake.rules import (
    channel_type_mismatch,
    circuit_signature_mismatch,
    cycle_without_token,
    invalid_circuit_buffer,
    invalid_circuit_memory,
    invalid_selector,
    malformed_circuit,
    merge_race,
    missing_fork,
    missing_sink,
    unbuffered_cycle,
)
from dmalens_analysis.rule import Rule

RULES: Final[list[Rule]] = [
    malformed_circuit.RULE,
    channel_type_mismatch.RULE,
    circuit_signature_mismatch.RULE,
    invalid_selector.RULE,
    invalid_circuit_buffer.RULE,
    invalid_circuit_memory.RULE,
    missing_fork.RULE,
    missing_sink.RULE,
    unbuffered_cycle.RULE,
    cycle_without_token.RULE,
    merge_race.RULE,
]
