"""What the operands of a function's ops are: tokens, bodies that are called, and the buffers of kernels."""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup
from dmalens_sim.model.dataflow import root_of
from dmalens_sim.model.touches import Touch, touches_of

TOKEN_TYPES: Final = ("!dma.token", "!quidditch_snitch.dma_token")


def is_token(value: Value | None) -> bool:
    found = value.type() if value is not None else None
    return found is not None and found.text in TOKEN_TYPES


def body_called(op: Op) -> Op | None:
    symbol = op.symbol("callee") if op.effect() is Effect.CALL else None
    found = lookup(op, symbol.name) if symbol is not None else []
    return found[0] if found and found[0].spec.name == "func.func" and found[0].regions else None


def kernel_touches(kernel: Op) -> list[Touch]:
    """Returns what a kernel's body shows that it does with its buffers."""
    arguments = kernel.regions[0].blocks[0].arguments()[: len(kernel.operands)] if kernel.regions else []
    found: dict[tuple[int, bool, bool], Touch] = {}
    for op in kernel.descendants():
        for touch in touches_of(op) or []:
            value = op.operands[touch.slot]
            root = root_of(value)
            if root is not None and root in arguments:
                is_whole = touch.is_whole and root is value
                found[root.index, touch.writes, is_whole] = Touch(root.index, touch.writes, is_whole)
    return list(found.values())
