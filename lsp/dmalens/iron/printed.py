"""Finds the IR in all that a script printed."""

import re

from dmalens_parser.tokens import STRING_OR_COMMENT

_MODULE = re.compile(r'\s*(?:module\b.*\{|"builtin\.module"\()')
_OTHER_OP = re.compile(r'\s*(?:"?aie\.device"?\(|(?:func|handshake)\.func )')
_BESIDE = re.compile(r"\s*(?:[#!][\w.]+ = |//|$)")


def modules_in(printed: str) -> list[str]:
    """Each runs from an op to its closing brace, with the ops, aliases and comments beside it."""
    pieces: list[list[str]] = [[]]
    depth, has_module = 0, False
    for line in printed.split("\n"):
        is_module = _MODULE.match(line) is not None
        is_ir = depth > 0 or is_module or bool(_OTHER_OP.match(line) or _BESIDE.match(line))
        if depth == 0 and (not is_ir or (is_module and has_module)):
            pieces.append([])
            has_module = False
        if is_ir:
            bare = STRING_OR_COMMENT.sub("", line)
            depth, has_module = max(depth + bare.count("{") - bare.count("}"), 0), has_module or is_module
            pieces[-1].append(line)
    return ["\n".join(lines).strip("\n") + "\n" for lines in pieces if not all(map(_BESIDE.match, lines))]
