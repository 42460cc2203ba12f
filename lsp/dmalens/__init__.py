"""Finds the faults that hang DMA programs written in textual MLIR.

The names in `__all__`, and those of `dmalens.iron`, are the whole Python API.
"""

from types import ModuleType

from dmalens.api import Run, check, simulate
from dmalens.model import Edit, Elsewhere, Finding, Fix, Range, Related
from dmalens.settings import SettingsError
from dmalens.version import VERSION
from dmalens_analysis.origins import Origin

__all__ = [
    "Edit",
    "Elsewhere",
    "Finding",
    "Fix",
    "Origin",
    "Range",
    "Related",
    "Run",
    "SettingsError",
    "__version__",
    "check",
    "simulate",
]

__version__ = VERSION


def __getattr__(name: str) -> ModuleType:
    """`dmalens.iron` is loaded when it is first used."""
    from importlib import import_module

    if name != "iron":
        raise AttributeError(f"module 'dmalens' has no attribute '{name}'")
    return import_module("dmalens.iron")
