"""The effects that only this family's ops have."""

from enum import auto

from dmalens_parser.ir import Op
from dmalens_parser.spec import AnyEffect


class Aie(AnyEffect):
    """What an op declares of a device, or does with one of its channels."""

    DEVICE = auto()
    TILE = auto()
    FIFO = auto()
    ALLOCATION = auto()  # names a channel
    DESCRIPTOR = auto()
    STATIC_START = auto()
    SEQUENCE = auto()
    CONFIGURE = auto()
    CONFIGURE_AND_START = auto()
    START = auto()
    AWAIT = auto()  # names a task
    FREE = auto()
    MEMCPY = auto()
    PUSH = auto()
    WAIT = auto()  # names a channel
    WRITE_REGISTER = auto()
    POLL = auto()
    RESET = auto()
    RELOAD = auto()


def has_aie_effect(op: Op) -> bool:
    """Returns whether the op declares a part of a device, or acts on one of its channels."""
    return type(op.spec.effect) is Aie
