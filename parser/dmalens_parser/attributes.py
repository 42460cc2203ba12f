"""What an op's fields hold.

An SSA operand is one more kind of value here, so `len = 8` and `len = %n` fill
the same field. Positions count from the start of the statement's text.
"""

from dmalens_parser.affine import AffineMap
from dmalens_parser.types import Type


class Attr:
    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end


class UnitAttr(Attr):
    pass


class IntAttr(Attr):
    """An integer or a boolean. The position is that of the number, without its type."""

    def __init__(self, start: int, end: int, value: int, type: Type | None = None) -> None:
        self.start = start
        self.end = end
        self.value = value
        self.type = type


class StringAttr(Attr):
    """A string, an enum keyword, or the name that an op defines."""

    def __init__(self, start: int, end: int, value: str) -> None:
        self.start = start
        self.end = end
        self.value = value


class SymbolAttr(Attr):
    """`@name`, or `@name::@nested`."""

    def __init__(self, start: int, end: int, name: str, nested: list[str]) -> None:
        self.start = start
        self.end = end
        self.name = name
        self.nested = nested


class ArrayAttr(Attr):
    def __init__(self, start: int, end: int, items: list[Attr]) -> None:
        self.start = start
        self.end = end
        self.items = items


class Entry:
    """One `key = value` of a dictionary, with the position of all of it."""

    def __init__(self, start: int, end: int, key: str, value: Attr) -> None:
        self.start = start
        self.end = end
        self.key = key
        self.value = value


class DictAttr(Attr):
    """`{a = 1}`, or a record such as `<size = 4, stride = 1>`."""

    def __init__(self, start: int, end: int, entries: list[Entry]) -> None:
        self.start = start
        self.end = end
        self.entries = entries

    def get(self, key: str) -> Attr | None:
        for entry in self.entries:
            if entry.key == key:
                return entry.value
        return None


class TypeAttr(Attr):
    def __init__(self, start: int, end: int, type: Type) -> None:
        self.start = start
        self.end = end
        self.type = type


class AliasAttr(Attr):
    """A use of `#name` or `!name`. The name keeps its sigil."""

    def __init__(self, start: int, end: int, name: str) -> None:
        self.start = start
        self.end = end
        self.name = name


class TextAttr(Attr):
    """Kept as written: floats, `dense<...>`, locations, other dialects' attributes."""

    def __init__(self, start: int, end: int, text: str, type: Type | None = None) -> None:
        self.start = start
        self.end = end
        self.text = text
        self.type = type


class MapAttr(TextAttr):
    """An affine map or set. One that is written as indices has the place of each, and its generic text."""

    def __init__(self, start: int, end: int, text: str, map: AffineMap, places: list[Attr]) -> None:
        super().__init__(start, end, text)
        self.map = map
        self.places = places


class Use(Attr):
    """`%name` or `%name#number`. `slot` is its place in `Op.operands`."""

    def __init__(self, start: int, end: int, name: str, number: int, slot: int) -> None:
        self.start = start
        self.end = end
        self.name = name
        self.number = number
        self.slot = slot
        self.type: Type | None = None  # as it is written
        self.wanted: Type | None = None  # what the op's record, or the rest of the op, demands
        self.kind = ""  # what it must be beyond that, such as a tile


class BlockRef(Attr):
    def __init__(self, start: int, end: int, name: str) -> None:
        self.start = start
        self.end = end
        self.name = name
