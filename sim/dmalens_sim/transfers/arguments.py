"""The real data that a function is called with."""

import re
from math import prod
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import resolve_type, shaped_type
from dmalens_parser.types import DYNAMIC, ShapedType
from dmalens_sim.engine.memory import View
from dmalens_sim.model.request import BadInputError, Request, number_for
from dmalens_sim.transfers.buffer_steps import MAX_BYTES, fill, new_buffer
from dmalens_sim.transfers.ledger import Token
from dmalens_sim.transfers.operands import is_token

_SHAPE: Final = re.compile(r"(\d{1,12}(?:x\d{1,12})*):(.*)")


def bind(function: Op, request: Request) -> list[object]:
    arguments, given = function.regions[0].blocks[0].arguments(), request.positional
    if given is not None and len(given) != len(arguments):
        raise BadInputError(f"give `--arg` once for each argument: {len(arguments)} needed, {len(given)} given")
    data: list[object] = []
    for index, argument in enumerate(arguments):
        name, found = argument.definition.name, shaped_type(argument)
        texts = [request.named.get(name[1:], "?")] if given is None else given[index]
        if found is not None and found.kind != "vector":
            data.append(_buffer(argument, found, texts))
        elif len(texts) != 1:
            raise BadInputError(f"`{name}` takes one value, not {len(texts)}")
        elif is_token(argument):
            data.append(Token([], 0))
        else:
            data.append(None if found else number_for(name, texts[0], resolve_type(function, argument.type())))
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
    if (view.memory.size or 0) > MAX_BYTES:
        raise BadInputError(f"`{name}` has {view.memory.size:,} bytes, and at most {MAX_BYTES:,} can be simulated")
    if len(texts) not in (1, view.count()):
        raise BadInputError(f"`{name}` has {view.count()} elements, but {len(texts)} are given")
    if texts != ["?"]:
        fill(view, [number_for(name, text, view.element) for text in texts])
    return view
