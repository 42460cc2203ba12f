"""The settings that an analysis depends on."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

from dmalens_analysis.findings import Finding
from dmalens_parser.history import TODAY, Compilers
from dmalens_sim.model.assumptions import Model

AUTO: Final = "auto"
CURRENT: Final = "current"
LEGACY: Final = "legacy"
TOOLCHAINS: Final = (AUTO, CURRENT, LEGACY)
_MONTH: Final = re.compile(r"(20\d\d)-(0[1-9]|1[0-2])")

DEFAULT_MAX_PUSHES: Final = 1024


def compilers_named(toolchain: str) -> Compilers | None:
    """Returns the builds that `current`, `legacy` or a month such as `2026-08` stands for."""
    month = _MONTH.fullmatch(toolchain)
    if month is not None:
        start = int(month[1]) * 10_000 + int(month[2]) * 100
        return Compilers(start + 1, start + 32)
    return (
        Compilers(TODAY, TODAY + 1)
        if toolchain == CURRENT
        else Compilers(0, 2025_01_01)
        if toolchain == LEGACY
        else None
    )


class KernelTrace(NamedTuple):
    """How long each traced call took on hardware, in order, by the column and the row of its core."""

    pattern: str  # of the kernels that it measures; empty if that is to be worked out
    path: str
    calls: tuple[tuple[int, int, tuple[int, ...]], ...]


class Config:
    """Cached findings are kept only for the very same object, so make a new one to change a setting."""

    def __init__(
        self,
        toolchain: str = AUTO,
        device: str | None = None,
        max_pushes: int = DEFAULT_MAX_PUSHES,
        select: list[str] | None = None,
        ignore: list[str] | None = None,
        model: Model | None = None,
        arguments: dict[str, str] | None = None,
        simulate: bool = True,
    ) -> None:
        self.toolchain = toolchain
        self.device = device  # for IR that names no known device
        self.max_pushes = max_pushes
        self.select = select  # None selects every rule
        self.ignore = ignore or []
        self.model = model or Model()
        self.arguments = arguments or {}  # of sequences, and scratchpad parameters, by name
        self.simulate = simulate
        self.kernels: dict[str, list[str]] = {}  # by a pattern of names: what each does with its arguments
        self.kernel_traces: list[KernelTrace] = []
        self.severities: dict[str, str] = {}  # by code, in place of a rule's own
        self.silences: Callable[[Finding], bool] | None = None  # by the comments of the source that made the IR
        self.wants_times = False  # The cycles of each run are shown beside its findings.
        self.wants_fixes = False  # The user has asked for them, so a search for one may take long.
        self.defers_runs = False  # Someone else runs the functions that cannot be proven right.

    def reports(self, code: str) -> bool:
        selected = self.select is None or code in self.select or code == "internal-error"
        return selected and code not in self.ignore
