"""The registry of families. One is loaded when a file first uses one of its dialects."""

from importlib import import_module
from typing import TYPE_CHECKING, Final

from dmalens_analysis.family import Family

if TYPE_CHECKING:
    from dmalens_analysis.edit.passes import Pass

# By folder, in the order of the manual: the dialects whose ops it checks.
DIALECTS: Final = {
    "aie": ("aie", "aiex"),
    "transfers": ("dma", "snitch_dma", "quidditch_snitch", "memref", "affine"),
    "handshake": ("handshake",),
    "air": ("air",),
}


def _load(folder: str) -> Family:
    family: Family = import_module(f"dmalens_analysis.{folder}.family").FAMILY
    return family


def families_of(dialects: set[str]) -> list[Family]:
    return [_load(folder) for folder, own in DIALECTS.items() if not dialects.isdisjoint(own)]


def plain_function_family() -> Family:
    """Returns the family that runs a function which uses no family's dialect."""
    return _load("transfers")


def all_families() -> list[Family]:
    return [_load(folder) for folder in DIALECTS]


def all_passes() -> "list[Pass]":
    """Returns every pass. Those of several families may share a name, and then run one after the other."""
    return [one for family in all_families() for one in family.passes()]
