"""These passes, in the order of the manual."""

from typing import Final

from dmalens_analysis.aie.passes import split_long_repeats, upgrade_syntax
from dmalens_analysis.edit.passes import Pass

PASSES: Final[list[Pass]] = [split_long_repeats.PASS, upgrade_syntax.PASS]
