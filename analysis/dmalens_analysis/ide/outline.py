"""The shape of a file: its symbols, what can be folded, and how a selection grows."""

import re
from typing import Final, NamedTuple

from dmalens_analysis.ide.facts import FactsByDialect
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.lines import decode
from dmalens_parser.navigation import op_at
from dmalens_parser.spec import ALIAS, LABEL, Effect
from dmalens_parser.symbols import symbol_name, symbol_span
from dmalens_parser.tokens import COMMENT_PATTERN, STRING_PATTERN, Offsets, region_ranges, token_at
from dmalens_parser.walks import ancestors

CONTAINER: Final = "container"
FUNCTION: Final = "function"
CHANNEL: Final = "channel"
TILE: Final = "tile"
TASK: Final = "task"
BLOCK: Final = "block"
CONSTANT: Final = "constant"
VARIABLE: Final = "variable"

_LONGEST_DETAIL: Final = 60
_MOST_NESTED: Final = 60  # symbols, or ranges of a selection: whoever encodes them recurses
_COMMENT_LINES: Final = re.compile(rb"(?<![^\r\n])(?:[ \t]*+//(?! -----)[^\r\n]*+(?:\r\n?|\n|\Z)){2,}+")
_BRACKET: Final = re.compile(COMMENT_PATTERN + b"|" + STRING_PATTERN + rb"|->|[<>]=|([(\[{<])|([)\]}>])")


class Symbol(NamedTuple):
    name: str
    detail: str
    kind: str
    at: tuple[int, int]
    name_at: tuple[int, int]
    parent: int  # its place in the same list, or -1
    parent_name: str
    is_global: bool  # worth finding from another file


def symbols_of(document: Document, file: File | None = None) -> list[Symbol]:
    """Returns the symbols in the order of the text. With `file`, their details have the numbers that a hover has."""
    found: list[Symbol] = []
    for chunk in document.chunks():
        _add_symbols(document.data, chunk, -1, 0, found, FactsByDialect(), file)
    return found


def _add_symbols(
    data: bytes, around: Op, parent: int, depth: int, found: list[Symbol], known: FactsByDialect, file: File | None
) -> None:
    at_top = around.spec.container
    for region in around.regions:
        for op in region.entries:
            kind = _kind(op, at_top, known)
            if kind:
                found.append(_symbol(data, op, kind, parent, found[parent].name if parent >= 0 else ""))
            if kind == CHANNEL and file is not None and (detail := known.of(op.spec).outline_detail(file, op)):
                found[-1] = found[-1]._replace(detail=detail)
            if op.regions:
                nests = bool(kind) and depth < _MOST_NESTED
                _add_symbols(data, op, len(found) - 1 if nests else parent, depth + int(nests), found, known, file)


def _is_named(op: Op) -> bool:
    """In an undeclared op, only a region shows that the name is a definition."""
    return bool(symbol_name(op)) and (bool(op.regions) or not op.syntax.guessed or "sym_name" in op.spec.fields)


def _kind(op: Op, at_top: bool, known: FactsByDialect) -> str:
    effect = op.spec.effect
    if op.spec is LABEL:
        return BLOCK
    if op.spec is ALIAS:
        return "" if op.syntax.name.startswith("#loc") else CONSTANT
    if op.spec.container:
        return CONTAINER
    if op.spec.acts and (kind := known.of(op.spec).outline_kind(op)):
        return kind
    if effect is Effect.FUNCTION or (op.regions and op.syntax.name and (at_top or _is_named(op))):
        return FUNCTION
    return VARIABLE if _is_named(op) else ""


def _symbol(data: bytes, op: Op, kind: str, parent: int, parent_name: str) -> Symbol:
    start, end = op.head_span().offsets()
    detail = " ".join(decode(data[start : min(end, start + 4 * _LONGEST_DETAIL)]).split())
    if len(detail) > _LONGEST_DETAIL:  # A number that is cut short would be another number.
        detail = detail[:_LONGEST_DETAIL].rstrip("0123456789") + "..."
    name, span, is_global = detail.partition(" attributes")[0], op.name_span(), False
    if op.spec is LABEL or op.spec is ALIAS:
        name, detail = op.syntax.name, ""
    elif _is_named(op):
        name, span, is_global = f"@{symbol_name(op)}", symbol_span(op), True
        detail = detail.partition(" ")[0] if kind == CONTAINER else op.syntax.name
    elif op.results and kind != FUNCTION:
        name, span = op.results[0].definition.name, op.results[0].span()
    else:
        detail = ""
    return Symbol(name or "?", detail, kind, (op.start(), op.end()), span.offsets(), parent, parent_name, is_global)


def folds(document: Document) -> list[tuple[int, int, bool]]:
    """First and last lines, and whether they are comments. The line of a closing brace stays in view."""
    line_of = document.lines().line_of
    found: list[tuple[int, int, bool]] = []
    chunks = document.chunks()
    for chunk in chunks:
        if chunk is not chunks[0]:
            found.append((line_of(chunk.start()), line_of(chunk.end() - 1), False))
        for op in chunk.descendants():
            if not op.regions:
                if "\n" in op.syntax.text:
                    found.append((line_of(op.start()), line_of(op.end()), False))
                continue
            for region, (start, end) in zip(op.regions, region_ranges(op)):  # noqa: B905
                found.append((line_of(start), line_of(end - 1) - (0 if op.unclosed else 1), False))
                for block in region.blocks:
                    if block.label is not None and block.ops:
                        found.append((line_of(block.label.start()), line_of(block.ops[-1].end()), False))
    for comments in _COMMENT_LINES.finditer(document.data):
        found.append((line_of(comments.start()), line_of(comments.end() - 1), True))
    return sorted([fold for fold in found if fold[0] < fold[1]])


def selections(document: Document, offset: int) -> list[Offsets]:
    """Ranges around the offset, each inside the next: token, brackets, op, block, region, and so on outwards."""
    token = token_at(document.lines(), offset)
    candidates: list[Offsets] = [] if token is None else [(token.start(), token.end())]
    op = op_at(document, offset)
    candidates += _brackets(document.data, op, offset)
    for around in [op, *ancestors(op)]:
        for region, at in zip(around.regions, region_ranges(around)):  # noqa: B905
            candidates += [at, (region.entries[0].start(), region.entries[-1].end())] if region.entries else [at]
        candidates.append((around.start(), around.end()))
        block = around.block
        if block is not None and block.label is not None and block.ops:
            candidates.append((block.label.start(), block.ops[-1].end()))
    candidates.append((0, len(document.data)))
    found: list[Offsets] = []
    inner = (offset, offset)
    for at in sorted(candidates, key=lambda at: at[1] - at[0]):
        if at[0] <= inner[0] and inner[1] <= at[1] and at not in found:
            found.append(at)
            inner = at
    return found[:_MOST_NESTED]


def _brackets(data: bytes, op: Op, offset: int) -> list[Offsets]:
    """Returns each pair in the piece of the op's own text around the offset, without and with the brackets."""
    start, end = op.start(), op.end()
    for first, last in region_ranges(op):
        start, end = (last, end) if last <= offset else (start, min(first, end))
    found: list[Offsets] = []
    opened: list[int] = []
    for bracket in _BRACKET.finditer(data, start, end if op.parent is not None else start):
        if bracket.lastindex == 1:
            opened.append(bracket.start())
        elif bracket.lastindex == 2 and opened:
            first = opened.pop()
            found += [(first + 1, bracket.start()), (first, bracket.end())]
    return found
