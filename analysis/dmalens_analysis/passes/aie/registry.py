"""These passes, in the order of the manual."""

from typing import Final

from dmalens_analysis.passes.aie import split_long_repeats, upgrade_syntax
from dmalens_analysis.passes.base import Pass

PASSES: Final[list[Pass]] = [split_long_repeats.PASS, upgrade_syntax.PASS]
