"""Reads types."""

import re
from typing import Final

from dmalens_parser.attributes import AliasAttr
from dmalens_parser.cursor import BANG, COMMA, GREATER, LESS, LPAREN, RPAREN, Cursor, as_unicode, is_letter
from dmalens_parser.limits import MAX_BRACKET_DEPTH, MAX_RANK
from dmalens_parser.types import DYNAMIC, SCALARS, FunctionType, ShapedType, Type

_SCALAR: Final = re.compile(r"(?:[su]?i|bf|tf|f)(\d{1,8})(?:E\d\w*)?")
_DIMENSION: Final = re.compile(r"(\?|\*|\d{1,19}|\[\s*\d{1,19}\s*\])\s*x")
_ALIAS: Final = re.compile(r'"(?:[^"\\]|\\.)*"|([#!][A-Za-z_][\w$-]*+)(?![.<])')
_SHAPED: Final = ("memref", "tensor", "vector")
_MAX_KNOWN: Final = 20_000

_known: Final[dict[str, Type]] = {}


def read_type(cursor: Cursor) -> Type | None:
    if cursor.depth >= MAX_BRACKET_DEPTH:
        cursor.want(f"at most {MAX_BRACKET_DEPTH} levels of brackets")
        return None
    cursor.depth += 1
    found = read_function_type(cursor) if cursor.char == LPAREN else _read_named(cursor)
    cursor.depth -= 1
    return found


def read_types(cursor: Cursor) -> list[Type] | None:
    """Reads one type or more, with commas between."""
    types: list[Type] = []
    while True:
        found = read_type(cursor)
        if found is None:
            return None
        types.append(found)
        if not cursor.skip(COMMA):
            return types


def read_type_tuple(cursor: Cursor) -> list[Type] | None:
    if not cursor.expect(LPAREN):
        return None
    if cursor.skip(RPAREN):
        return []
    types = read_types(cursor)
    return types if types is not None and cursor.expect(RPAREN) else None


def read_result_types(cursor: Cursor) -> list[Type] | None:
    """Returns what follows an arrow: one type, or any number in parentheses."""
    if cursor.char == LPAREN:
        return read_type_tuple(cursor)
    found = read_type(cursor)
    return None if found is None else [found]


def read_function_type(cursor: Cursor) -> FunctionType | None:
    inputs = read_type_tuple(cursor)
    if inputs is None or not cursor.arrow():
        return None
    results = read_result_types(cursor)
    return None if results is None else FunctionType(inputs, results)


def _read_named(cursor: Cursor) -> Type | None:
    start, before = cursor.pos, cursor.last
    if cursor.char != BANG and not is_letter(cursor.char):
        cursor.want("a type")
        return None
    name_end = cursor.word_end(start + 1)
    cursor.advance(name_end)
    if cursor.char == LESS and not cursor.balanced():
        return None
    end = cursor.last
    text = cursor.text[start:end]
    found = _known.get(text)
    if found is None:
        cursor.advance(start)
        cursor.last = before
        found = _parse(cursor, cursor.text[start:name_end], text)
        if found is None:
            return None
        cursor.advance(end)
        if len(_known) >= _MAX_KNOWN:
            _known.clear()
        _known[text] = found
    for alias in found.aliases:
        at = start + text.find(alias)
        cursor.aliases.append(AliasAttr(at, at + len(alias), alias))
    return found


def _parse(cursor: Cursor, name: str, text: str) -> Type | None:
    has_body = len(text) > len(name)
    if name in _SHAPED:
        return _parse_shaped(cursor, name, text)
    if name.startswith("!") and len(name) > 1:
        found = Type(as_unicode(text))
        if not has_body and "." not in name:
            found.aliases.append(name)
        return found
    if text in SCALARS:
        return SCALARS[text]
    if name == "none" or (has_body and name in ("tuple", "complex")):
        found = Type(as_unicode(text))
        part = _SCALAR.fullmatch(text[len("complex<") : -1].strip()) if name == "complex" else None
        found.size = 0 if part is None else (2 * int(part[1]) + 7) // 8
        return found
    scalar = _SCALAR.fullmatch(text)
    if scalar is None:
        cursor.want("a type")
        return None
    bits = int(scalar[1])
    if scalar[1].startswith("0") and "i" in text:
        text = f"{text[: scalar.start(1)]}{bits}"
    return SCALARS.get(text) or Type(text, bits)


def _parse_shaped(cursor: Cursor, kind: str, text: str) -> Type | None:
    start = cursor.pos
    cursor.word()
    if not cursor.expect(LESS):
        return None
    shape: list[int] = []
    ranked = True
    while dimension := _DIMENSION.match(cursor.text, cursor.pos):
        if len(shape) == MAX_RANK:
            cursor.want(f"at most {MAX_RANK} dimensions")
            return None
        size = dimension[1]
        ranked = ranked and size != "*"
        shape.append(int(size) if size.isdigit() else DYNAMIC)
        cursor.advance(dimension.end())
    mentioned = len(cursor.aliases)
    element = read_type(cursor)
    del cursor.aliases[mentioned:]
    if element is None or not (cursor.char == COMMA or cursor.expect(GREATER)):
        return None
    found = ShapedType(as_unicode(text), kind, shape if ranked else None, element)
    found.suffix = text[cursor.pos - start :]
    found.aliases = [alias for alias in _ALIAS.findall(text) if alias]
    return found


def type_inside(outer: Type) -> Type | None:
    """Returns the `T` of `!dialect.name<T>`."""
    return read_type(Cursor(outer.text.partition("<")[2]))
