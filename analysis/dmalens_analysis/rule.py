"""A rule: its code, its check, and the one text that explains it everywhere."""

from collections.abc import Callable

from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import Finding
from dmalens_analysis.simulation import Simulated
from dmalens_analysis.subjects import File, Part, Sequence


class Rule:
    """`on_file` runs after every edit and must be cheap. `on_part` and `on_sequence` run only for what changed.

    `on_hardware` runs likewise, for each AIE device and each sequence whose target is known.
    `on_outcome` follows the simulation of an entry point.
    """

    def __init__(
        self,
        code: str,
        summary: str,
        severity: str,
        explanation: str,
        bad: str = "",
        good: str = "",
        on_file: Callable[[File], list[Finding]] | None = None,
        on_part: Callable[[Part], list[Finding]] | None = None,
        on_sequence: Callable[[Sequence], list[Finding]] | None = None,
        on_outcome: Callable[[Simulated], list[Finding]] | None = None,
        on_hardware: Callable[[Scope], list[Finding]] | None = None,
    ) -> None:
        self.code = code
        self.summary = summary
        self.severity = severity  # in words, for the manual
        self.explanation = explanation.strip()
        self.bad = bad.strip("\n")
        self.good = good.strip("\n")
        self.on_file = on_file
        self.on_part = on_part
        self.on_sequence = on_sequence
        self.on_outcome = on_outcome
        self.on_hardware = on_hardware
