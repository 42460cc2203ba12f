"""Which ops are at an offset, or in a range."""

from bisect import bisect_right

from dmalens_parser.document import Document
from dmalens_parser.ir import Op


def _offset(op: Op) -> int:
    return op.offset


def op_at(document: Document, offset: int) -> Op:
    """Returns the innermost op, label or alias around the offset, or else the chunk."""
    chunks = document.chunks()
    op = chunks[max(bisect_right(chunks, offset, key=_offset) - 1, 0)]
    while True:
        distance, around = offset - op.start(), op
        for region in around.regions:
            index = bisect_right(region.entries, distance, key=_offset) - 1
            if index >= 0 and offset <= region.entries[index].end():
                op = region.entries[index]
        if op is around:
            return op


def ops_between(document: Document, start: int, end: int) -> list[Op]:
    """Returns the ops, labels and aliases whose text may reach into the range, outer ones first."""
    found: list[Op] = []
    for chunk in document.chunks():
        _add_ops(chunk, start - chunk.offset, end - chunk.offset, found)
    return found


def _add_ops(around: Op, start: int, end: int, found: list[Op]) -> None:
    for region in around.regions:
        entries = region.entries
        for index in range(max(bisect_right(entries, start, key=_offset) - 1, 0), len(entries)):
            op = entries[index]
            if op.offset > end:
                break
            if op.offset + op.relative(op.syntax.end) >= start:
                found.append(op)
                _add_ops(op, start - op.offset, end - op.offset, found)
