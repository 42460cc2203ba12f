"""Bounds on what is read. Compiled code has no recursion guard, so depth is checked by hand."""

from typing import Final

MAX_REGION_DEPTH: Final = 200
MAX_BRACKET_DEPTH: Final = 100
MAX_EXPRESSION_DEPTH: Final = 200
MAX_RANK: Final = 100
MAX_DIGITS: Final = 1000
MAX_RESULTS: Final = 65536
