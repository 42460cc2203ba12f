"""A rule that may also look at a whole sequence, or at the hardware."""

from collections.abc import Callable
from dataclasses import dataclass

from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.findings import Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_sim.aie.model.transfers import Transfer


@dataclass(eq=False)
class AieRule(Rule):
    on_sequence: Callable[[Sequence], Findings] | None = None  # runs for each sequence that changed
    on_hardware: Callable[[Scope], Findings] | None = None  # the same, and for each device, if its target is known
    on_transfer: Callable[[Scope, Transfer], Finding | None] | None = None  # runs for each transfer of those
