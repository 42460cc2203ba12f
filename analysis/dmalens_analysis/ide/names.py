"""Values, blocks, symbols and aliases: what a name stands for, and where else it is written.

Names are found in the text and then resolved, so those inside an op that is broken or undeclared count too.
"""

import re
from typing import Final

from dmalens_parser.attributes import SymbolAttr
from dmalens_parser.cursor import Cursor
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Region, Value
from dmalens_parser.navigation import op_at
from dmalens_parser.spec import LABEL
from dmalens_parser.symbols import derived_from, lookup, resolve_symbol, symbol_span
from dmalens_parser.tokens import COMMENT_PATTERN, NAME, NAME_CHARACTER, STRING, STRING_PATTERN, Offsets, token_at

_OUTER_SYMBOLS: Final = re.compile(b"(?:@(?:" + STRING_PATTERN + b"|" + NAME_CHARACTER + rb"++)\s*::\s*)+$")
_LONGEST_PATH: Final = 500


class Name:
    """One place where a name is written. `target` is the op, label or alias that defines it."""

    def __init__(self, sigil: str, text: str, at: Offsets, target: Op, value: Value | None = None) -> None:
        self.sigil = sigil
        self.text = text  # without sigil, quotes or suffix
        self.at = at
        self.target = target
        self.value = value
        self.suffix = ""  # that lowering adds to the target's own name

    def definition(self) -> Offsets:
        return (symbol_span(self.target) if self.value is None else self.value.span()).offsets()

    def is_same(self, other: "Name") -> bool:
        if self.value is not None and other.value is not None and self.value.is_result != other.value.is_result:
            return False
        return self.target is other.target and self.sigil == other.sigil and self.text == other.text

    def scope(self) -> Op:
        """Returns the op that all its uses are in."""
        target = self.target
        if self.value is not None and not self.value.is_result and target.spec is not LABEL:
            return target
        while self.sigil == "@" and target.parent is not None:
            target = target.parent
        return target.parent or target


def name_at(document: Document, offset: int) -> Name | None:
    token = token_at(document.lines(), offset)
    if token is None or (token.lastindex != NAME and token.lastindex != STRING):
        return None
    return _resolve(document, token.start(), token.end())


def occurrences(document: Document, name: Name) -> list[Name]:
    """Returns the name's places in the order of the text, the definition included."""
    text = re.escape(name.text.encode())
    written = re.escape(name.sigil.encode()) + text + b"(?!" + NAME_CHARACTER + b")"
    if name.sigil == "@":
        text += rb"(?:_\w*+)?" if name.target.spec.derives else b""
        written = b"@" + text + b"(?!" + NAME_CHARACTER + b')|@?"' + text + b'"'
    pattern = re.compile(b"(" + written + b")|" + COMMENT_PATTERN + b"|" + STRING_PATTERN)
    scope = name.scope()
    found: list[Name] = []
    for token in pattern.finditer(document.data, scope.start(), scope.end()):
        other = _resolve(document, token.start(), token.end()) if token.lastindex else None
        if other is not None and name.is_same(other):
            found.append(other)
    return found


def _resolve(document: Document, start: int, end: int) -> Name | None:
    op, at = op_at(document, start), (start, end)
    written = document.data[start:end].decode("latin-1")
    sigil = written[0]
    if sigil == "@" or sigil == '"':
        return _symbol(document, op, at, written)
    if sigil == "%":
        value = _value(op, start, written)
        return None if value is None else Name(sigil, written[1:], at, value.owner, value)
    if sigil == "^":
        block = None if op.block is None else op.block.region.block_named(written)
        return None if block is None or block.label is None else Name(sigil, written[1:], at, block.label)
    aliases = lookup(op, written)
    return Name(sigil, written[1:], at, aliases[0]) if aliases else None


def _value(op: Op, start: int, written: str) -> Value | None:
    distance = start - op.start()
    for use in op.syntax.uses:
        if op.relative(use.start) == distance and (value := op.operands[use.slot]) is not None:
            return value
    for value in op.results + op.arguments:
        if op.relative(value.definition.start) == distance:
            return value
    # The binder refused this use, but the name can mean only one thing.
    while op.block is not None:
        for value in values_of(op.block.region):
            if value.definition.name == written:
                return value
        op = op.block.region.owner
    return None


def values_of(region: Region) -> list[Value]:
    """Returns the values that are defined directly in it, in order."""
    owner = region.owner
    found = [value for value in owner.arguments if value.block is not None and value.block.region is region]
    for entry in region.entries:
        found += entry.arguments if entry.spec is LABEL else entry.results
    return found


def _symbol(document: Document, op: Op, at: Offsets, written: str) -> Name | None:
    own = op.get("sym_name")
    is_own = own is not None and op.span_of(own).offsets() == at
    is_string = written[0] == '"'
    if is_string and not is_own and not any(op.span_of(symbol).offsets() == at for symbol in op.syntax.symbols):
        return None
    text = Cursor(written).string() if is_string else Cursor(written).symbol()
    if not text:
        return None
    outer = _OUTER_SYMBOLS.search(document.data, max(at[0] - _LONGEST_PATH, 0), at[0])
    path = [Cursor(part).symbol() or "" for part in outer[0].decode("latin-1").split("::")[:-1]] if outer else []
    path.append(text)
    found = resolve_symbol(op, SymbolAttr(0, 0, path[0], path[1:]))
    # In an undeclared op, only a region shows that the name is a definition.
    targets = [one for one in found if one.regions or not one.syntax.guessed] or found
    if is_own and not op.syntax.guessed and op not in found:
        return Name("@", text, at, op)
    if targets:
        return Name("@", text, at, targets[0])
    derived = derived_from(op, text)
    if derived is None:
        return None
    name = Name("@", text.removesuffix(derived[1]), at, derived[0])
    name.suffix = derived[1]
    return name
