"""Reads attributes, dictionaries and locations."""

import re
from sys import intern
from typing import Final

from dmalens_parser.attributes import (
    AliasAttr,
    ArrayAttr,
    Attr,
    DictAttr,
    Entry,
    IntAttr,
    StringAttr,
    SymbolAttr,
    TextAttr,
    TypeAttr,
    UnitAttr,
)
from dmalens_parser.cursor import (
    AT,
    BANG,
    COLON,
    COMMA,
    EQUAL,
    GREATER,
    HASH,
    LBRACE,
    LESS,
    LPAREN,
    LSQUARE,
    MINUS,
    QUOTE,
    RBRACE,
    RSQUARE,
    Cursor,
    as_unicode,
    is_digit,
    is_letter,
)
from dmalens_parser.limits import MAX_BRACKET_DEPTH
from dmalens_parser.read_affine import read_map
from dmalens_parser.read_types import read_type
from dmalens_parser.types import Type

_FLOAT: Final = re.compile(r"-? *\d+\.\d*(?:[eE][-+]?\d+)?")
_KEPT_AS_TEXT: Final = ("dense", "dense_resource", "sparse", "opaque", "strided")
_BOOLEAN: Final = Type("i1", 1)


def read_attribute(cursor: Cursor) -> Attr | None:
    if cursor.depth >= MAX_BRACKET_DEPTH:
        cursor.want(f"at most {MAX_BRACKET_DEPTH} levels of brackets")
        return None
    cursor.depth += 1
    found = _read(cursor)
    cursor.depth -= 1
    return found


def _read(cursor: Cursor) -> Attr | None:
    c, start = cursor.char, cursor.pos
    if is_digit(c) or c == MINUS:
        return _read_number(cursor)
    if c == QUOTE:
        value = cursor.string()
        end = cursor.last
        if value is None or (cursor.skip(COLON) and read_type(cursor) is None):
            return None
        return StringAttr(start, end, value)
    if c == AT:
        return read_symbol(cursor)
    if c == LSQUARE:
        cursor.advance(start + 1)
        return _read_items(cursor, start, RSQUARE)
    if c == LBRACE:
        return read_dictionary(cursor)
    if c == LESS:
        return _read_record(cursor)
    if c == HASH:
        return _read_dialect_attribute(cursor)
    if is_letter(c):
        return _read_keyword_attribute(cursor)
    if c == BANG:
        return _read_type_attribute(cursor)
    if c == LPAREN:
        return _read_function_type_or_map(cursor)
    cursor.want("an attribute value")
    return None


def _read_number(cursor: Cursor) -> Attr | None:
    start = cursor.pos
    value = cursor.integer()
    if value is None:
        number = _FLOAT.match(cursor.text, start)
        if number is None:
            return None
        cursor.advance(number.end())
        return _text_with_type(cursor, start)
    found = IntAttr(start, cursor.last, value)
    if cursor.skip(COLON):
        found.type = read_type(cursor)
        if found.type is None:
            return None
    return found


def _text_with_type(cursor: Cursor, start: int) -> Attr | None:
    found = TextAttr(start, cursor.last, as_unicode(cursor.text[start : cursor.last]))
    if cursor.skip(COLON):
        found.type = read_type(cursor)
        if found.type is None:
            return None
    return found


def _read_type_attribute(cursor: Cursor) -> Attr | None:
    start = cursor.pos
    found = read_type(cursor)
    return None if found is None else TypeAttr(start, cursor.last, found)


def _read_function_type_or_map(cursor: Cursor) -> Attr | None:
    start, last, aliases = cursor.pos, cursor.last, len(cursor.aliases)
    found = _read_type_attribute(cursor)
    if found is not None:
        return found
    cursor.advance(start)
    cursor.last = last
    del cursor.aliases[aliases:]
    return read_map(cursor)


def _read_keyword_attribute(cursor: Cursor) -> Attr | None:
    start, word = cursor.pos, cursor.peek_word()
    if word == "true" or word == "false":
        cursor.word()
        return IntAttr(start, cursor.last, int(word == "true"), _BOOLEAN)
    if word == "unit":
        cursor.word()
        return UnitAttr(start, cursor.last)
    if word == "loc":
        return read_location(cursor)
    if word == "affine_map" or word == "affine_set":
        return read_map(cursor)
    if word == "array":
        cursor.word()
        if not cursor.expect(LESS) or read_type(cursor) is None:
            return None
        cursor.skip(COLON)
        return _read_items(cursor, start, GREATER)
    if word == "distinct":
        cursor.word()
        if not (_take_brackets(cursor, LSQUARE) and _take_brackets(cursor, LESS)):
            return None
        return _text_with_type(cursor, start)
    if word in _KEPT_AS_TEXT:
        cursor.word()
        return _text_with_type(cursor, start) if _take_brackets(cursor, LESS) else None
    cursor.want("an attribute value")
    return _read_type_attribute(cursor)


def _take_brackets(cursor: Cursor, opener: int) -> bool:
    return cursor.balanced() if cursor.char == opener else cursor.expect(opener)


def _read_items(cursor: Cursor, start: int, closer: int) -> ArrayAttr | None:
    items: list[Attr] = []
    while not cursor.expect(closer):
        if items and not cursor.expect(COMMA):
            return None
        item = read_attribute(cursor)
        if item is None:
            return None
        items.append(item)
    return ArrayAttr(start, cursor.last, items)


def read_symbol(cursor: Cursor) -> SymbolAttr | None:
    start = cursor.pos
    name = cursor.symbol()
    if name is None:
        return None
    nested: list[str] = []
    while cursor.char == COLON and cursor.at(cursor.pos + 1) == COLON:
        cursor.advance(cursor.pos + 2)
        inner = cursor.symbol()
        if inner is None:
            return None
        nested.append(inner)
    return SymbolAttr(start, cursor.last, name, nested)


def read_dictionary(cursor: Cursor) -> DictAttr | None:
    start = cursor.pos
    if not cursor.expect(LBRACE):
        return None
    entries: list[Entry] = []
    while not cursor.expect(RBRACE):
        if entries and not cursor.expect(COMMA):
            return None
        key_start = cursor.pos
        key = cursor.string() if cursor.char == QUOTE else cursor.word()
        if not key:
            cursor.want("an attribute name")
            return None
        value = read_attribute(cursor) if cursor.expect(EQUAL) else UnitAttr(key_start, cursor.last)
        if value is None:
            return None
        entries.append(Entry(key_start, cursor.last, intern(key), value))
    return DictAttr(start, cursor.last, entries)


def _read_record(cursor: Cursor) -> DictAttr | None:
    """`<size = 4, stride = 1>`. Entries without a name get the key ""."""
    start = cursor.pos
    cursor.advance(start + 1)
    entries: list[Entry] = []
    while not cursor.expect(GREATER):
        if entries and not cursor.expect(COMMA):
            return None
        key_start = cursor.pos
        key = cursor.word()
        if key and not cursor.expect(EQUAL):
            return None
        value = read_attribute(cursor)
        if value is None:
            return None
        entries.append(Entry(key_start, cursor.last, intern(key), value))
    return DictAttr(start, cursor.last, entries)


def _read_dialect_attribute(cursor: Cursor) -> Attr | None:
    start = cursor.pos
    name = cursor.sigil_name(HASH, "an attribute value")
    if not name:
        return None
    if cursor.char != LESS:
        if "." in name:
            return _text_with_type(cursor, start)
        alias = AliasAttr(start, cursor.last, name)
        cursor.aliases.append(alias)
        return alias
    body = cursor.pos
    if not cursor.balanced():
        return None
    plain = _plain_body(cursor, body, "." not in name)
    if plain is None or cursor.char == COLON:
        return _text_with_type(cursor, start)
    plain.start, plain.end = start, cursor.last
    return plain


def _plain_body(cursor: Cursor, body: int, has_mnemonic: bool) -> Attr | None:
    """Returns the record or array inside `#dialect.name<...>` or `#dialect<name[...]>`, if that is all it holds."""
    end, explain, aliases = cursor.last, cursor.explain, len(cursor.aliases)
    cursor.explain = False
    cursor.advance(body + 1 if has_mnemonic else body)
    if has_mnemonic:
        cursor.word()
    found = read_attribute(cursor) if cursor.char == LESS or cursor.char == LSQUARE else None
    whole = (not has_mnemonic or cursor.skip(GREATER)) and cursor.last == end
    del cursor.aliases[aliases:]
    cursor.explain = explain
    cursor.advance(end)
    return found if whole else None


def read_location(cursor: Cursor) -> TextAttr | None:
    start = cursor.pos
    if not cursor.keyword("loc") or not _take_brackets(cursor, LPAREN):
        return None
    return TextAttr(start, cursor.last, as_unicode(cursor.text[start : cursor.last]))


def skip_location(cursor: Cursor) -> bool:
    """Returns False only for a location that is begun and not finished."""
    return cursor.char != ord("l") or cursor.peek_word() != "loc" or read_location(cursor) is not None
