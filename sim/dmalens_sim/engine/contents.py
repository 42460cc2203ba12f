"""Makes buffers, and reads and writes the numbers in them."""

import re
from typing import Final

from dmalens_parser.attributes import Attr, TextAttr
from dmalens_parser.ir import Op
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.types import DYNAMIC, ShapedType, Type
from dmalens_sim.engine.memory import MAX_BYTES_KEPT, UNKNOWN_BYTE, Memory, View, dense_view
from dmalens_sim.engine.scalars import from_bytes, parse_number, to_bytes

_DENSE: Final = re.compile(r"dense\s*<(.*)>", re.DOTALL)
_ITEM: Final = re.compile(r"[^\s,\[\]]+")


def new_view(name: str, found: Type | None, element: Type | None = None) -> View | None:
    """Returns a dense buffer with unknown contents, whose elements may be stored as another type."""
    if not isinstance(found, ShapedType):
        return None
    count, element = found.element_count(), element or found.element
    memory = Memory(name, count * element.size if count is not None and element.size else None, element.size)
    return dense_view(memory, 0, found.shape or [], element)


def read_view(view: View) -> list[int]:
    return view.memory.gather(view.walk(), 0, view.bytes(), 0)


def contents(view: View) -> list[object]:
    """Returns the elements. One None stands for all of a buffer that is too large to keep."""
    if view.bytes() > MAX_BYTES_KEPT:
        return [None]
    data, unit = read_view(view), max(view.unit, 1)
    return [from_bytes(data[at : at + unit], view.element) for at in range(0, len(data), unit)]


def fill(view: View, numbers: list[object]) -> None:
    """Writes the view's elements. One number stands for all."""
    _write(view, [byte for number in numbers for byte in to_bytes(number, view.element)])


def _write(view: View, data: list[int]) -> None:
    data = data * view.count() if len(data) == view.unit else data
    if view.is_dense():
        view.memory.write(view.offset or 0, data)
    else:
        view.memory.scatter(view.walk(), 0, data)


def initialize(view: View, op: Op, attr: Attr | None) -> None:
    """Fills the view from a `dense<...>`. Any other attribute leaves it unknown."""
    attr = resolve_alias(op, attr)
    dense = _DENSE.fullmatch(attr.text) if isinstance(attr, TextAttr) else None
    items = [] if dense is None else _ITEM.findall(dense[1])
    try:
        if items and items[0].startswith('"0x'):
            _write(view, list(bytes.fromhex(items[0][3:-1])))
        elif len(items) in (1, view.count()):
            fill(view, [parse_number(item, view.element) for item in items])
    except ValueError:
        return


def copy_contents(source: View, target: View) -> None:
    if source.offset is None or target.offset is None or source.shape != target.shape or source.unit != target.unit:
        forget_contents(target)
    elif source.bytes() > MAX_BYTES_KEPT:
        target.memory.clobber()
    elif source.unit:
        target.memory.scatter(target.walk(), 0, read_view(source))


def forget_contents(view: View) -> None:
    is_placed = view.offset is not None and DYNAMIC not in view.shape and view.parent is not None
    if not is_placed or not view.unit or view.bytes() > MAX_BYTES_KEPT or view.memory.is_unknown():
        view.memory.clobber()
    else:
        view.memory.scatter(view.walk(), 0, [UNKNOWN_BYTE] * view.bytes())
