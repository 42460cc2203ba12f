"""Rewrites the offset, length and dimensions of a descriptor or memcpy, in the spelling that it has."""

import re
from typing import Final

from dmalens_analysis.edit.text import set_attribute
from dmalens_analysis.findings import Edit
from dmalens_parser.attributes import ArrayAttr, Entry, IntAttr
from dmalens_parser.ir import Op
from dmalens_parser.tokens import STRING_OR_COMMENT
from dmalens_sim.aie.model.design import items
from dmalens_sim.model.patterns import Dimensions, Pattern

_TOKEN: Final = re.compile(STRING_OR_COMMENT.pattern + r"|->|[<>(),]|\b(?:offset|len|sizes|strides|pad|pad_value)\b")


def clauses_of(descriptor: Op) -> tuple[int, int]:
    """Returns where the text between a custom `aie.dma_bd`'s type and its `)` lies."""
    text, buffer = descriptor.syntax.text, descriptor.get("buffer")
    depth, start = 0, -1
    for token in _TOKEN.finditer(text, 0 if buffer is None else buffer.end):
        word = token.group()
        if depth == 0 and start < 0 and word != "<" and not word.startswith("//"):
            start = len(text[: token.start()].rstrip())
        if word == ")" and depth == 0:
            return start, token.start()
        depth = depth + 1 if word in ("<", "(") else max(depth - 1, 0) if word in (">", ")") else depth
    return len(text), len(text)


def listed(numbers: list[int]) -> str:
    return ", ".join([str(number) for number in numbers])


def todays_clauses(dimensions: Dimensions) -> str:
    sizes, strides = listed([size for size, _ in dimensions]), listed([stride for _, stride in dimensions])
    return f" sizes = [{sizes}] strides = [{strides}]" if dimensions else ""


def descriptor_edits(op: Op, offset: int, length: int, dimensions: Dimensions) -> list[Edit] | None:
    """Returns None if the edits would lose a comment, or the spelling is not written here."""
    if len(dimensions) == 1 and dimensions[0][1] == 1:
        dimensions = []
    if op.syntax.generic:
        return _generic_descriptor(op, offset, length, dimensions)
    start, end = clauses_of(op)
    text = op.syntax.text[start:end]
    in_dictionary = any(entry.key in ("len", "offset", "dimensions") for entry in _entries(op))
    if "//" in text or "pad" in text or op.get("half") is not None or in_dictionary:
        return None
    if op.syntax.legacy:
        records = ", ".join([f"<size = {size}, stride = {stride}>" for size, stride in dimensions])
        return [Edit(op.span(start, end), f", {offset}, {length}" + (f", [{records}]" if dimensions else ""))]
    placed = f" offset = {offset}" if offset or op.get("offset") is not None else ""
    return [Edit(op.span(start, end), f"{placed} len = {length}{todays_clauses(dimensions)}")]


def _entries(op: Op) -> list[Entry]:
    return [] if op.syntax.dictionary is None else op.syntax.dictionary.entries


def _generic_descriptor(op: Op, offset: int, length: int, dimensions: Dimensions) -> list[Edit] | None:
    placed = op.get("offset") is not None or not offset
    if op.syntax.legacy or len(op.syntax.uses) > 1 or not placed or None in (op.get("len"), op.get("sizes")):
        return None
    dimensions = dimensions or [(length, 1)]
    edits = [set_attribute(op, "static_offset", f"{offset} : i32")] if op.get("offset") is not None else []
    edits.append(set_attribute(op, "static_len", f"{length} : i32"))
    return [*edits, *_generic_lists(op, dimensions)]


def _generic_lists(op: Op, dimensions: Dimensions) -> list[Edit]:
    return [
        set_attribute(op, "static_sizes", f"array<i64: {listed([size for size, _ in dimensions])}>"),
        set_attribute(op, "static_strides", f"array<i64: {listed([stride for _, stride in dimensions])}>"),
    ]


def memcpy_edits(op: Op, piece: Pattern) -> list[Edit] | None:
    dimensions = [(1, 0)] * (4 - len(piece.dimensions)) + piece.dimensions
    innermost = dimensions[-1][1]
    offsets, strides = op.get("offsets"), op.get("strides")
    if not isinstance(offsets, ArrayAttr) or not isinstance(strides, ArrayAttr) or innermost < 1:
        return None
    last = items(op, strides)[-1]
    has_three_strides = isinstance(last, IntAttr) and last.start == last.end
    if piece.offset % innermost or (innermost != 1 and (has_three_strides or (piece.offset and op.get("x")))):
        return None
    flat = listed([0, 0, 0, piece.offset // innermost])
    if op.syntax.generic:
        is_static = len(op.syntax.uses) == 1 and not has_three_strides
        if not is_static:
            return None
        return [set_attribute(op, "static_offsets", f"array<i64: {flat}>"), *_generic_lists(op, dimensions)]
    if "//" in op.syntax.text[offsets.start : strides.end]:
        return None
    steps = listed([stride for _, stride in dimensions][: 3 if has_three_strides else 4])
    return [Edit(op.span(offsets.start, strides.end), f"[{flat}][{listed([size for size, _ in dimensions])}][{steps}]")]
