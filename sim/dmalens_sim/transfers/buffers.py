"""Makes the buffers of a function, with the layout of their type."""

from typing import Final

from dmalens_parser.ir import Value
from dmalens_parser.layouts import layout_of, resolve_type
from dmalens_parser.types import DYNAMIC, ShapedType, Type
from dmalens_sim.engine.memory import Memory, View, dense_view

_BYTE: Final = Type("i8", 8)


def new_buffer(value: Value, found: ShapedType, shape: list[int]) -> View:
    """Returns a buffer with the type's layout. What that leaves open is as in a dense buffer."""
    stored = resolve_type(value.owner, found.element) or found.element
    if not stored.size:
        stored = ShapedType(stored.text, "vector", [4], _BYTE)  # Four opaque bytes stand for it.
    unit, layout = stored.size, layout_of(value.owner, found)
    view = dense_view(Memory(f"`{value.definition.name}`", None, unit), 0, list(shape), stored)
    view.memory.checked = False
    if view.offset is not None and not layout.is_identity and layout.strides is not None:
        run = unit
        for at in range(len(shape) - 1, -1, -1):
            stride = layout.strides[at]
            view.strides[at] = run if stride is None else stride * unit
            run = max(run, abs(view.strides[at]) * max(shape[at], 1))
        backwards = sum([min((size - 1) * view.strides[at], 0) for at, size in enumerate(shape)])
        view.offset = max((layout.offset or 0) * unit, -backwards)
    if view.offset is not None and DYNAMIC not in shape:
        reach = sum([max((size - 1) * view.strides[at], 0) for at, size in enumerate(shape)])
        view.memory.size = 0 if 0 in shape else view.offset + reach + unit
    return view


def shape_text(shape: list[int]) -> str:
    return "x".join(["?" if size == DYNAMIC else str(size) for size in shape]) or "one element"
