"""The settings that an analysis depends on."""

from typing import Final

from dmalens_sim.model.assumptions import Model

AUTO: Final = "auto"
CURRENT: Final = "current"
LEGACY: Final = "legacy"
TOOLCHAINS: Final = (AUTO, CURRENT, LEGACY)

DEFAULT_MAX_PUSHES: Final = 1024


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
        self.wants_fixes = False  # The user has asked for them, so a search for one may take long.
        self.defers_runs = False  # Someone else runs the functions that cannot be proven right.

    def reports(self, code: str) -> bool:
        selected = self.select is None or code in self.select or code == "internal-error"
        return selected and code not in self.ignore
