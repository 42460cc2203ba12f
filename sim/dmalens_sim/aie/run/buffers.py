"""Makes the buffers of a design, with their initial contents."""

from typing import Final

from dmalens_parser.attributes import Attr
from dmalens_parser.ir import Op
from dmalens_parser.types import ShapedType, Type
from dmalens_sim.aie.model.design import stored
from dmalens_sim.engine.contents import initialize, new_view
from dmalens_sim.engine.memory import View

_MAX_INITIAL_BYTES: Final = 1 << 22


def array_buffer(op: Op, name: str, found: Type | None, initial: Attr | None = None) -> View | None:
    view = new_view(name, found, stored(found.element)) if isinstance(found, ShapedType) else None
    if view is not None and initial is not None and 0 < (view.memory.size or 0) <= _MAX_INITIAL_BYTES:
        initialize(view, op, initial)
    return view
