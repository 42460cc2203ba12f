"""Semantic tokens. Every token is classed, since an editor may have no grammar for MLIR."""

import re
from typing import Final

from dmalens_parser import tokens
from dmalens_parser.attributes import StringAttr
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Value
from dmalens_parser.lines import UTF8
from dmalens_parser.navigation import ops_between
from dmalens_parser.spec import ALIAS, LABEL, Effect

TYPES: Final = [
    *("comment", "string", "number", "keyword", "type", "function", "variable"),
    *("parameter", "label", "namespace", "macro", "property", "enumMember"),
]
MODIFIERS: Final = ["declaration", "readonly"]

# A class is an index of TYPES, with the modifiers' bits above it.
_COMMENT: Final = 0
_STRING: Final = 1
_NUMBER: Final = 2
_KEYWORD: Final = 3
_TYPE: Final = 4
_OP: Final = 5
_RESULT: Final = 6
_ARGUMENT: Final = 7
_BLOCK: Final = 8
_SYMBOL: Final = 9
_ATTRIBUTE: Final = 10
_KEY: Final = 11
_ENUM_WORD: Final = 12
_DECLARATION: Final = 1 << 8
_READONLY: Final = 2 << 8

_BY_SIGIL: Final = {ord("%"): _RESULT, ord("^"): _BLOCK, ord("@"): _SYMBOL, ord("#"): _ATTRIBUTE, ord("!"): _TYPE}
_TYPE_NAME: Final = re.compile(rb"(?:[su]?i|bf|tf|f)\d+(?:E\d\w*)?|index|none|memref|tensor|vector|tuple|complex")
_EQUALS: Final = re.compile(rb"[ \t]*=(?!=)")


class Highlighter:
    """Gathers the protocol's five numbers for each token. Lines must be added in order."""

    def __init__(self, document: Document, unit: str) -> None:
        self.numbers: list[int] = []
        self._document = document
        self._unit = unit
        self._line = 0
        self._column = 0

    def add_lines(self, first: int, end: int) -> None:
        data, lines = self._document.data, self._document.lines()
        end = min(end, lines.count())
        if first >= end:
            return
        classes: dict[int, int] = {}
        for op in ops_between(self._document, lines.start(first), lines.end(end - 1)):
            _class_op(op, op.start(), classes)
        for line in range(first, end):
            origin, line_end = lines.start(line), lines.end(line)
            is_plain = self._unit == UTF8 or data[origin:line_end].isascii()
            for token in tokens.TOKEN.finditer(data, origin, line_end):
                start, stop = token.start(), token.end()
                found = classes.get(start, -1)
                found = _lexical_class(data, token) if found < 0 else found
                if is_plain:
                    self._add(line, start - origin, stop - origin, found)
                else:
                    self._add(line, lines.position(start, self._unit)[1], lines.position(stop, self._unit)[1], found)

    def _add(self, line: int, start: int, end: int, found: int) -> None:
        column = start - self._column if line == self._line else start
        self.numbers += [line - self._line, column, end - start, found & 0xFF, found >> 8]
        self._line, self._column = line, start


def _lexical_class(data: bytes, token: re.Match[bytes]) -> int:
    kind = token.lastindex
    if kind == tokens.NAME:
        return _BY_SIGIL[data[token.start()]]
    if kind != tokens.WORD:
        return _COMMENT if kind == tokens.COMMENT else _STRING if kind == tokens.STRING else _NUMBER
    if _TYPE_NAME.fullmatch(token[0]):
        return _TYPE
    return _KEY if _EQUALS.match(data, token.end()) else _KEYWORD


def _value_class(value: Value) -> int:
    if not value.is_result:
        return _ARGUMENT
    return _RESULT | _READONLY if value.owner.spec.effect is Effect.CONSTANT else _RESULT


def _class_op(op: Op, origin: int, classes: dict[int, int]) -> None:
    syntax = op.syntax
    if op.spec is LABEL or op.spec is ALIAS:
        classes[origin] = _BY_SIGIL[ord(syntax.name[0])] | _DECLARATION
    elif syntax.name:
        classes[origin + op.relative(syntax.name_start)] = _OP
    for value in op.results + op.arguments:
        classes[origin + op.relative(value.definition.start)] = _value_class(value) | _DECLARATION
    for use in syntax.uses:
        used = op.operands[use.slot]
        if used is not None:
            classes[origin + op.relative(use.start)] = _value_class(used)
    for name, field in op.spec.fields.items():
        attr = syntax.fields.get(name)
        if isinstance(attr, StringAttr) and attr.end > attr.start and (field.words or field.kind in ("word", "name")):
            classes[origin + op.relative(attr.start)] = _SYMBOL | _DECLARATION if field.kind == "name" else _ENUM_WORD
    for dictionary in syntax.dictionaries():
        for entry in dictionary.entries:
            classes[origin + op.relative(entry.start)] = _KEY
