"""What is at an offset, and where it is defined."""

from bisect import bisect_right

from dmalens_parser.attributes import AliasAttr, Attr
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Span, Value
from dmalens_parser.spec import ALIAS, LABEL
from dmalens_parser.symbols import lookup, resolve_symbol, symbol_span


class Reference:
    """A name in the text. `target` is the op, label or alias that defines it, or the op that it names."""

    def __init__(self, span: Span, target: Op, definition: Span, value: Value | None = None) -> None:
        self.span = span
        self.target = target
        self.definition = definition
        self.value = value


def _offset(op: Op) -> int:
    return op.offset


def op_at(document: Document, offset: int) -> Op:
    """The innermost op, label or alias around the offset, or else the chunk."""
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


def reference_at(document: Document, offset: int) -> Reference | None:
    for reference in references_in(op_at(document, offset)):
        start, end = reference.span.offsets()
        if start <= offset <= end:
            return reference
    return None


def references_in(op: Op) -> list[Reference]:
    """Every name in the op's own text that stands for something."""
    syntax = op.syntax
    found: list[Reference] = []
    for use in syntax.uses:
        value = op.operands[use.slot]
        if value is not None:
            found.append(Reference(op.span_of(use), value.owner, value.span(), value))
    found += [Reference(value.span(), op, value.span(), value) for value in op.results + op.arguments]
    for successor in syntax.successors:
        block = op.block.region.block_named(successor.name) if op.block else None
        if block is not None and block.label is not None:
            found.append(Reference(op.span_of(successor), block.label, block.label.name_span()))
    for symbol in syntax.symbols:
        found += _symbol_references(op, symbol, resolve_symbol(op, symbol))
    for alias in syntax.aliases:
        found += _symbol_references(op, alias, lookup(op, alias.name))
    name = op.get("sym_name")
    if name is not None:
        # In an undeclared op the name may well refer to something else.
        targets = lookup(op, op.string("sym_name") or "") if syntax.guessed else []
        found += _symbol_references(op, name, targets or [op])
    if syntax.location is not None and "#" in syntax.location.text:
        alias = _location_alias(op)
        found += _symbol_references(op, alias, lookup(op, alias.name))
    if syntax.name and op.spec is not LABEL and op.spec is not ALIAS:
        found.append(Reference(op.name_span(), op, op.name_span()))
    return found


def _symbol_references(op: Op, name: Attr, targets: list[Op]) -> list[Reference]:
    return [Reference(op.span_of(name), target, symbol_span(target)) for target in targets[:1]]


def _location_alias(op: Op) -> AliasAttr:
    location, text = op.syntax.location, op.syntax.text
    assert location is not None
    start = text.index("#", location.start)
    end = start + 1
    while end < location.end and (text[end].isalnum() or text[end] in "_$"):
        end += 1
    return AliasAttr(start, end, text[start:end])
