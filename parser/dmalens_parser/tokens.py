"""MLIR's tokens in a file's bytes. None spans lines, so lexing may begin at any line, in any dialect."""

import re
from typing import Final

from dmalens_parser.ir import Op, Region
from dmalens_parser.lines import Lines

Offsets = tuple[int, int]

COMMENT: Final = 1
STRING: Final = 2
NAME: Final = 3  # with its sigil
WORD: Final = 5

COMMENT_PATTERN: Final = rb"//[^\r\n]*+"
STRING_PATTERN: Final = rb'"(?:[^"\\\r\n]++|\\[^\r\n])*+"?'
STRING_OR_COMMENT: Final = re.compile((STRING_PATTERN + b"|" + COMMENT_PATTERN).decode())
NAME_CHARACTER: Final = rb"(?:[\w$.]|-(?!>))"
BARE_NAME: Final = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)  # a symbol or key that needs no quotes

# A match's `lastindex` is its kind. Punctuation is not matched. The sizes of a shape count as one number.
TOKEN: Final = re.compile(
    b"(" + COMMENT_PATTERN + b")|(" + STRING_PATTERN + b")"
    b"|(@" + STRING_PATTERN + rb"|(?:[%^@!]|#(?!\d))" + NAME_CHARACTER + b"++)"
    rb"|(0x[0-9a-fA-F]++\b|(?:(?:\d++|[?*])x)++|\d++(?:\.\d*(?:[eE][-+]?\d+)?)?)"
    rb"|([A-Za-z_][\w$.]*+)"
)


def token_at(lines: Lines, offset: int) -> re.Match[bytes] | None:
    """Returns the token around the offset, or else the one that ends there."""
    line = lines.line_of(offset)
    found = None
    for token in TOKEN.finditer(lines.data, lines.start(line), lines.end(line)):
        if token.start() > offset:
            break
        if token.end() >= offset:
            found = token
    return found


def region_ranges(op: Op) -> list[Offsets]:
    """Returns the range of each region, with its braces. A chunk's region has none, and is left out."""
    return [op.span(written.start, written.end).offsets() for written in op.syntax.regions]


def region_offsets(region: Region) -> Offsets:
    return region_ranges(region.owner)[region.owner.regions.index(region)]


def comments_in(text: str) -> list[str]:
    return [found for found in STRING_OR_COMMENT.findall(text) if found.startswith("//")]
