"""A rule that may also look at a whole sequence, or at the hardware."""

from collections.abc import Callable
from typing import Any

from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.findings import Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import ByEffect, File, Part
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.transfers import Transfer


class AieRule(Rule):
    def __init__(
        self,
        code: str,
        on_sequence: Callable[[Sequence], Findings] | None = None,
        on_ops: Callable[[File, Op, ByEffect], Findings] | None = None,
        on_hardware: Callable[[Scope], Findings] | None = None,
        on_transfer: Callable[[Scope, Transfer], Finding | None] | None = None,
        also_of_fifos: bool = False,
        **of_any_rule: Any,
    ) -> None:
        super().__init__(code, **of_any_rule)
        self.on_sequence = on_sequence  # runs for each sequence that changed
        self.on_ops = on_ops  # looks at each op of a unit by itself, and so of a long sequence only at those in doubt
        if on_ops is not None:
            self.on_part = self._outside_sequences
        self.on_hardware = on_hardware  # the same, and for each device, if its target is known
        self.on_transfer = on_transfer  # runs for each transfer of those
        self.also_of_fifos = also_of_fifos  # It runs for the descriptors that fifos lower to as well.

    def _outside_sequences(self, part: Part) -> Findings:
        op = part.unit.op
        return [] if self.on_ops is None or op.spec.effect is Aie.SEQUENCE else self.on_ops(part.file, op, part)
