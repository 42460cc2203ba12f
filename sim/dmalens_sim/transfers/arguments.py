"""The real data that a function is called with."""

import re
from math import prod
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import shaped_type
from dmalens_parser.types import DYNAMIC, ShapedType
from dmalens_sim.engine.memory import View
from dmalens_sim.model.request import BadInputError, Request, fill_from, scalar_for
from dmalens_sim.transfers.buffers import new_buffer
from dmalens_sim.transfers.ledger import Token
from dmalens_sim.transfers.operands import is_token

_SHAPE: Final = re.compile(r"(\d{1,12}(?:x\d{1,12})*):(.*)")


def bind(function: Op, request: Request) -> list[object]:
    arguments = function.regions[0].blocks[0].arguments()
    data: list[object] = []
    for argument, texts in zip(arguments, request.texts_for(arguments)):  # noqa: B905
        found = shaped_type(argument)
        if found is not None and found.kind != "vector":
            data.append(_buffer(argument, found, texts))
        else:
            data.append(Token([], 0) if is_token(argument) else scalar_for(argument, texts))
    return data


def _buffer(argument: Value, found: ShapedType, texts: list[str]) -> View:
    """`4x8:` before the elements gives the shape. One dynamic size also follows from their number."""
    name, shape = argument.definition.name, found.shape or []
    shaped = _SHAPE.fullmatch(texts[0]) if texts else None
    if shaped is not None:
        sizes, texts = [int(size) for size in shaped[1].split("x")], [shaped[2], *texts[1:]]
        if len(sizes) != len(shape) or any(size not in (DYNAMIC, sizes[at]) for at, size in enumerate(shape)):
            raise BadInputError(f"`{name}` is a `{found.text}`, so its shape cannot be {shaped[1]}")
        shape = sizes
    elif shape.count(DYNAMIC) == 1 and texts != ["?"]:
        rest = max(prod([size for size in shape if size != DYNAMIC]), 1)
        shape = [-(-len(texts) // rest) if size == DYNAMIC else size for size in shape]
    elif DYNAMIC in shape and texts != ["?"]:
        raise BadInputError(f"`{name}` has several dynamic sizes: put its shape before its elements, as in `4x8:0`")
    view = new_buffer(argument, found, shape)
    fill_from(view, name, texts)
    return view
