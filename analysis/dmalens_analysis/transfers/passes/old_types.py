"""Upgrades the types in an op's text. They carry no position, so they are found by scanning it."""

import re
from typing import Final

from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.spelling import OLD_TOKEN
from dmalens_parser.ir import Op

_PIECE: Final = re.compile(
    r'"(?:[^"\\]|\\.)*"|//[^\n]*|->|[<>]=|(?P<token>!quidditch_snitch\.dma_token\b)|(?P<open>\w*<)|(?P<close>>)'
    r"|,\s*(?P<strided>offset\s*:\s*(?P<offset>[-\d?]+)\s*,\s*strides\s*:\s*(?P<strides>\[[^\]]*\]))"
    r"|,\s*(?P<map>\([\w\s,]*\)\s*(?:\[[\w\s,]*\])?\s*->[^<>\[\]]*\))(?=\s*[,>])"
)


def upgrade_types(writer: Writer, op: Op) -> None:
    syntax = op.syntax
    if "memref<" not in syntax.text and OLD_TOKEN not in syntax.text:
        return
    opened: list[str] = []
    for found in _PIECE.finditer(syntax.text, syntax.start, syntax.end):
        in_memref = opened[-1:] == ["memref<"]
        if found["open"]:
            opened.append(found["open"])
        elif found["close"] and opened:
            opened.pop()
        elif found["token"]:
            writer.write(op, found.start(), found.end(), "!dma.token")
        elif found["map"] and in_memref:
            writer.write(op, found.start("map"), found.start("map"), "affine_map<")
            writer.write(op, found.end(), found.end(), ">")
        elif found["strided"] and in_memref:
            offset = "" if found["offset"] == "0" else f", offset: {found['offset']}"
            writer.write(op, found.start("strided"), found.end(), f"strided<{found['strides']}{offset}>")
