"""The blanks between an op's tokens. Only what every printer agrees on is enforced."""

import re
from typing import Final

from dmalens_parser.ir import Op
from dmalens_parser.spec import LABEL, UNKNOWN, Effect
from dmalens_parser.tokens import COMMENT_PATTERN, NAME_CHARACTER, STRING_PATTERN

_PIECE: Final = re.compile(
    b"|".join(
        [
            COMMENT_PATTERN,
            b"@?" + STRING_PATTERN,
            b"[%^@!#]" + NAME_CHARACTER + rb"*+(?:#\d++)?",
            rb"[\w$.]++|->|::|[<>=]=|[^ \t]",
        ]
    )
)
_NO_TYPE: Final = re.compile(rb"\s*[\[^]")
# Text with none of these is spaced well already, which is nearly all text.
_SUSPECT: Final = re.compile(rb"\t|  |[(\[{] | [)\]},]|,[^ ]|[^ ]=|=[^ ]|[^ ]:|:[^ ]|[^ ]->|->[^ ]|[^ (\[<]\{")


def may_end_in_blank(op: Op) -> bool:
    return op.syntax.guessed or ((op.spec.loosely_printed or op.spec is UNKNOWN) and not op.syntax.generic)


def respace(op: Op, data: bytes, start: int, end: int) -> list[tuple[int, int, int]]:
    """Returns each run of blanks that should change, and its new width, in one piece of an op's text.

    Nothing is known of an undeclared op's custom form, and angle brackets or a location may hold any dialect's text.
    """
    syntax = op.syntax
    if syntax.guessed or syntax.fault is not None:
        return []
    # The braces of the regions on either side are neighbours too.
    start, end = (start - 1 if start > op.start() else start), (end + 1 if end < op.end() else end)
    if not (syntax.arguments or op.spec is LABEL or _SUSPECT.search(data, start, end)):
        return []
    defined = [op.span(one.start, one.end).offsets()[1] for one in syntax.results + syntax.arguments]
    name_start = op.name_span().offsets()[0]
    found: list[tuple[int, int, int]] = []
    before, before_end = b"\n", start
    angles = location = 0  # how many brackets of each are open
    for piece in _PIECE.finditer(data, start, end):
        text, at = piece[0], piece.start()
        if not (angles or location) and not _is_break(before) and not _is_break(text) and not text.startswith(b"//"):
            if text == b":" and (before_end in defined or (op.spec is LABEL and piece.end() == end)):
                width = 0
            elif text == b":" and _NO_TYPE.match(data, piece.end()):
                width = min(at - before_end, 1)  # `sizes: [4]`, or a case
            elif text == b":" and at - before_end == 2 and op.spec.effect is Effect.FOR:
                width = 2  # as MLIR prints the type of a loop's bounds
            elif op.spec.passes_in and at == before_end and at > name_start and (text == b"=" or before == b"="):
                width = 0  # `args(%inner=%outer)`, as such an op is printed
            elif before == b":" and at < name_start:
                width = 0  # `%results:2`
            else:
                width = _width(before, text, at - before_end, may_end_in_blank(op))
            found.append((before_end, at, width))
        angles += 1 if text == b"<" else -1 if text == b">" and angles else 0
        location += 1 if text == b"(" and (location or before == b"loc") else -1 if text == b")" and location else 0
        before, before_end = text, piece.end()
    return found


def _is_break(text: bytes) -> bool:
    return text == b"\n" or text == b"\r"


def _width(before: bytes, after: bytes, width: int, is_loose: bool) -> int:
    if is_loose and width in (1, 2) and (after in (b")", b"{", b":") or width == 2):
        return width
    if before == b"," and after not in (b")", b"]"):
        return 1
    if after in (b",", b")", b"]", b"}", b"::") or before in (b"(", b"[", b"{", b"::"):
        return 0
    if before in (b"=", b"->", b":") or after in (b"=", b"->", b":"):
        return 1
    if after == b"{" or (before == b"}" and after[:1].isalpha()):
        return 1
    return min(width, 1)
