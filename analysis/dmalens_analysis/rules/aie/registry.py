"""These rules, in the order of the manual."""

from typing import Final

from dmalens_analysis.rule import Rule

RULES: Final[list[Rule]] = []
