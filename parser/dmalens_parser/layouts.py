"""What a memref type says beyond its shape: the layout and the memory space, through aliases and old spellings."""

import re
from typing import Final

from dmalens_parser.affine import CONSTANT, INPUT, PRODUCT, SUM, AffineMap, Expr
from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr, MapAttr, StringAttr, TextAttr, TypeAttr
from dmalens_parser.cursor import COMMA, Cursor
from dmalens_parser.ir import Op, Value
from dmalens_parser.read_attributes import read_attribute
from dmalens_parser.spec import UNKNOWN
from dmalens_parser.symbols import lookup, resolve_alias
from dmalens_parser.syntax import OpSyntax
from dmalens_parser.types import DYNAMIC, ShapedType, Type

_NUMBERS: Final = r"\[([-\d?,\s]*)\]"
_OFFSET: Final = r"offset\s*:\s*(\?|-?\d{1,19})"
_STRIDED: Final = re.compile(rf"strided\s*<\s*{_NUMBERS}\s*(?:,\s*{_OFFSET}\s*)?>")
_OLD_STRIDED: Final = re.compile(rf"{_OFFSET}\s*,\s*strides\s*:\s*{_NUMBERS}")
_NUMBER: Final = re.compile(r"\?|-?\d{1,19}")
_SPELLING: Final = re.compile(r"[\s.<>]")  # `#a.b<c>` is also written `#a<b<c>>`.
_MAX_ALIAS_CHAIN: Final = 20
_MAX_KNOWN: Final = 20_000


class Layout:
    """A layout counts elements. None is a number known only at run time; `strides` is None if it has none."""

    def __init__(self, shape: list[int]) -> None:
        self.is_identity = True
        self.offset: int | None = 0
        self.strides: list[int | None] | None = dense_strides(shape)
        self.space = ""  # as written; "" for the default, which is also space 0

    def is_in_another_space(self, other: "Layout") -> bool:
        return "?" not in (self.space, other.space) and _SPELLING.sub("", self.space) != _SPELLING.sub("", other.space)

    def space_number(self) -> int | None:
        return 0 if not self.space else int(self.space) if self.space.isdigit() else None


_known: Final[dict[str, Layout]] = {}
_NOWHERE: Final = Op(OpSyntax(UNKNOWN, "", 0))


def dense_strides(shape: list[int]) -> list[int | None]:
    strides: list[int | None] = []
    stride: int | None = 1
    for size in shape[::-1]:
        strides.append(stride)
        stride = None if stride is None or size == DYNAMIC else stride * size
    return strides[::-1]


def resolve_type(user: Op, found: Type | None) -> Type | None:
    """Returns what a `!name` stands for, or the type itself."""
    for _ in range(_MAX_ALIAS_CHAIN):
        if found is None or not found.aliases or isinstance(found, ShapedType):
            return found
        aliases = lookup(user, found.text)
        value = aliases[0].get("value") if aliases else None
        found = value.type if isinstance(value, TypeAttr) else None
    return None


def element_size(user: Op, found: ShapedType) -> int:
    """Returns the bytes of one element, whose type may be an alias, or 0 if that is not known."""
    element = resolve_type(user, found.element)
    return 0 if element is None else element.size


def shaped_type(value: Value | None) -> ShapedType | None:
    found = resolve_type(value.owner, value.type()) if value is not None else None
    return found if isinstance(found, ShapedType) else None


def memref_type(value: Value | None) -> ShapedType | None:
    found = shaped_type(value)
    return found if found is not None and found.kind == "memref" else None


def layout_of(user: Op, found: ShapedType) -> Layout:
    """Returns the layout. Equal types share one, so never change it."""
    layout = _known.get(found.text)
    if layout is None:
        layout = _read_layout(user, found)
        if len(_known) >= _MAX_KNOWN:
            _known.clear()
        if not found.aliases:
            _known[found.text] = layout
    return layout


def plain_layout(found: ShapedType) -> Layout | None:
    """Returns the layout of a type that mentions no alias, and so means the same wherever it stands."""
    return None if found.aliases else layout_of(_NOWHERE, found)


def space_name(attr: Attr | None) -> str:
    if isinstance(attr, IntAttr):
        return str(attr.value) if attr.value else ""
    return attr.text if isinstance(attr, TextAttr) else f'"{attr.value}"' if isinstance(attr, StringAttr) else "?"


def _read_layout(user: Op, found: ShapedType) -> Layout:
    layout, cursor = Layout(found.shape or []), Cursor(found.suffix)
    while cursor.skip(COMMA):
        old = _OLD_STRIDED.match(cursor.text, cursor.pos)
        if old is not None:
            _set_strides(layout, old[2], old[1])
            cursor.advance(old.end())
            continue
        attr = resolve_alias(user, read_attribute(cursor))
        strided = _STRIDED.fullmatch(attr.text) if isinstance(attr, TextAttr) else None
        if strided is not None:
            _set_strides(layout, strided[1], strided[2] or "0")
        elif isinstance(attr, MapAttr):
            _set_map(layout, attr.map)
        elif attr is None:
            layout.is_identity, layout.offset, layout.strides, layout.space = False, None, None, "?"
        else:
            layout.space = space_name(attr)
    if layout.strides is not None and len(layout.strides) != len(found.shape or []):
        layout.strides = None
    return layout


def _set_strides(layout: Layout, strides: str, offset: str) -> None:
    layout.is_identity = False
    layout.strides = [None if stride == "?" else int(stride) for stride in _NUMBER.findall(strides)]
    layout.offset = None if offset == "?" else int(offset)


def _set_map(layout: Layout, found: AffineMap) -> None:
    if found.is_identity():
        return
    terms: list[int | None] = [0] * (found.dimensions + 1)
    is_strided = len(found.results) == 1 and _add_terms(found.results[0], 1, terms)
    layout.is_identity = False
    layout.strides, layout.offset = (terms[:-1], terms[-1]) if is_strided else (None, None)


def _add_terms(expr: Expr, factor: int | None, terms: list[int | None]) -> bool:
    """`terms` has a stride for each dimension, then the offset. False unless the expression is linear in them."""
    last = len(terms) - 1
    if expr.kind == SUM:
        return _add_terms(expr.parts[0], factor, terms) and _add_terms(expr.parts[1], factor, terms)
    if expr.kind == PRODUCT:
        for inner, by in ((expr.parts[0], expr.parts[1]), (expr.parts[1], expr.parts[0])):
            if by.kind == CONSTANT or (by.kind == INPUT and by.value >= last):
                return _add_terms(inner, None if factor is None or by.kind == INPUT else factor * by.value, terms)
    if expr.parts:
        return False
    at = min(expr.value, last) if expr.kind == INPUT else last
    amount = expr.value if expr.kind == CONSTANT else 1 if at < last else None
    before = terms[at]
    terms[at] = None if before is None or factor is None or amount is None else before + factor * amount
    return True


def kept_dimensions(op: Op, shape: list[int]) -> list[int]:
    """Returns the dimensions of a subview's source that a result of this shape still has."""
    written = op.get("sizes")
    sizes = written.items if isinstance(written, ArrayAttr) else []
    kept: list[int] = []
    for index, size in enumerate(sizes):
        may_go = len(sizes) - index > len(shape) - len(kept) and isinstance(size, IntAttr) and size.value == 1
        if not (may_go and (len(kept) >= len(shape) or shape[len(kept)] != 1)):
            kept.append(index)
    return kept
