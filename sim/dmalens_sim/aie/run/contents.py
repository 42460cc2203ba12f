"""The initial contents of buffers."""

import re
from typing import Final

from dmalens_parser.attributes import Attr, TextAttr
from dmalens_parser.ir import Op
from dmalens_parser.symbols import resolve_alias
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.scalars import parse_number, to_bytes

_ITEM: Final = re.compile(r"[^\s,\[\]<>]+")
_MAX_BYTES: Final = 1 << 22


def fill(view: View, op: Op, attr: Attr | None) -> None:
    """From `dense<...>`. Anything else leaves the buffer unknown."""
    attr, size = resolve_alias(op, attr), view.memory.size
    if not isinstance(attr, TextAttr) or not attr.text.startswith("dense<") or size is None or size > _MAX_BYTES:
        return
    items = _ITEM.findall(attr.text.removeprefix("dense"))
    try:
        if items and items[0].startswith('"0x'):
            data = list(bytes.fromhex(items[0][3:-1]))
        else:
            data = [byte for item in items for byte in to_bytes(parse_number(item, view.element), view.element)]
    except ValueError:
        return
    view.memory.write(0, data * (size // view.unit) if len(data) == view.unit else data)
