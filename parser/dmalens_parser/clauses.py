"""Finds what may be a clause that a compiler gained after an op's record was written."""

import re
from typing import Final

from dmalens_parser.draft import Draft
from dmalens_parser.nearness import closest
from dmalens_parser.syntax import OpSyntax

_START: Final = re.compile(r"(?:,\s*)?([a-z_]\w+)(?![\w.])")
_TOKEN: Final = re.compile(r'\s*(?:"(?:[^"\\]|\\.)*"|->|[%@#!^]?[\w$.-]+|[^\s\w])')
_MOST_TOKENS: Final = 40


def clauses_at(draft: Draft, broken: OpSyntax) -> list[tuple[int, int]]:
    """Returns the ranges that begin with the word at which the op broke and have whole brackets, the shortest first."""
    fault, text = broken.fault, draft.text
    begun = (
        None if fault is None or broken.generic or fault.start <= broken.name_end else _START.match(text, fault.start)
    )
    if begun is None or begun.start() != draft.furthest:
        return []
    # A word of the op's own forms, misspelt, spelt out, half typed or out of place, is a slip.
    word, own = begun[1], re.findall(r"(?<![$\w])[a-z_]\w+", " ".join(broken.spec.forms))
    is_longer = word.isalpha() and any(len(one) > 2 and word.startswith(one) for one in own)
    if is_longer or closest(word, own) is not None or any(one.startswith(word) for one in own):
        return []
    comma = len(text[: begun.start()].rstrip()) - 1
    starts = [begun.start(), comma] if text[comma] == "," else [begun.start()]
    ends, depth = [begun.end()], 0
    at = begun.end()
    while len(ends) < _MOST_TOKENS and (token := _TOKEN.match(text, at, broken.end)) is not None:
        sign, at = token[0].strip(), token.end()
        depth += int(sign in ("(", "[", "{", "<")) - int(sign in (")", "]", "}", ">"))
        if depth < 0 or not sign.isprintable():
            break
        ends += [at] if depth == 0 else []
    return [(start, end) for end in ends for start in starts]
