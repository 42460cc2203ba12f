"""A rule that may also look at a whole sequence, or at the hardware."""

from collections.abc import Callable
from dataclasses import dataclass

from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule


@dataclass(eq=False)
class AieRule(Rule):
    on_sequence: Callable[[Sequence], list[Finding]] | None = None  # runs for each sequence that changed
    on_hardware: Callable[[Scope], list[Finding]] | None = None  # the same, and for each device, if its target is known
