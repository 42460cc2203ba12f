"""These passes, in the order of the manual."""

from typing import Final

from dmalens_analysis.passes.base import Pass

PASSES: Final[list[Pass]] = []
