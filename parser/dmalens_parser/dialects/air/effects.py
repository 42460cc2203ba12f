"""The effects that only this family's ops have, and what its ops have in common."""

from enum import auto
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import AnyEffect

TOKEN_TYPE: Final = "!air.async.token"
L3: Final = 0
L2: Final = 1
L1: Final = 2


class Air(AnyEffect):
    RANK = auto()
    LAUNCH = auto()
    SEGMENT = auto()
    HERD = auto()
    CHANNEL = auto()
    PUT = auto()
    GET = auto()
    COPY = auto()
    WAIT = auto()
    EXECUTE = auto()
    KERNEL = auto()
    ALLOCATE = auto()
    FREE = auto()
    PIPELINE = auto()


def is_hierarchy(op: Op) -> bool:
    return type(op.effect()) is Air and op.spec.grid


def is_channel_op(op: Op) -> bool:
    return op.effect() is Air.PUT or op.effect() is Air.GET


def sides_of(op: Op) -> list[str]:
    """Returns the fields that name the buffers of a transfer, the one that it reads first."""
    effect = op.effect()
    reads, writes = effect is Air.PUT or effect is Air.COPY, effect is Air.GET or effect is Air.COPY
    return ["source"] * reads + ["target"] * writes


def lists_of(side: str) -> list[str]:
    """Returns the fields of the offsets, the sizes and the strides of that side."""
    return [f"{side}_offsets", f"{side}_sizes", f"{side}_strides"]


def is_token(value: Value | None) -> bool:
    found = None if value is None else value.type()
    return found is not None and found.text == TOKEN_TYPE


def token_of(op: Op) -> Value | None:
    """Returns the token that an asynchronous op gives."""
    return op.results[0] if type(op.effect()) is Air and op.results and is_token(op.results[0]) else None


def level_of(value: Value | None) -> int | None:
    """Returns the memory space of a buffer, if that is a number."""
    found = memref_type(value)
    return None if value is None or found is None else layout_of(value.owner, found).space_number()
