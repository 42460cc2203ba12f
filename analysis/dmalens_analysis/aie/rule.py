"""A rule that may also look at a whole sequence, or at the hardware."""

from collections.abc import Callable
from typing import Any

from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.findings import Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_sim.aie.model.transfers import Transfer


class AieRule(Rule):
    def __init__(
        self,
        code: str,
        on_sequence: Callable[[Sequence], Findings] | None = None,
        on_hardware: Callable[[Scope], Findings] | None = None,
        on_transfer: Callable[[Scope, Transfer], Finding | None] | None = None,
        **of_any_rule: Any,
    ) -> None:
        super().__init__(code, **of_any_rule)
        self.on_sequence = on_sequence  # runs for each sequence that changed
        self.on_hardware = on_hardware  # the same, and for each device, if its target is known
        self.on_transfer = on_transfer  # runs for each transfer of those
