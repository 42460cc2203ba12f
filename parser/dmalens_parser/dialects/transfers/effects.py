"""The effects that only this family's ops have."""

from enum import auto

from dmalens_parser.ir import Op
from dmalens_parser.spec import AnyEffect


class Dma(AnyEffect):
    """What an op does with a transfer between buffers, or with a kernel."""

    TOKEN_START = auto()
    TOKEN_WAIT = auto()
    COMBINE_TOKENS = auto()  # of none, for a completed token
    TENSOR_START = auto()
    TENSOR_WAIT = auto()
    TAGGED_START = auto()
    TAGGED_WAIT = auto()
    KERNEL = auto()  # goes on until a fence
    FENCE = auto()
    BARRIER = auto()
    PIPELINE = auto()


def has_dma_effect(op: Op) -> bool:
    """Returns whether the op starts or awaits a transfer or a kernel, or orders them."""
    return type(op.spec.effect) is Dma
