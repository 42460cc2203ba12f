"""How ops that are not run use the buffers that they are given."""

from typing import Final

from dmalens_parser.applied import integers_of
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.symbols import lookup
from dmalens_sim.model.dataflow import root_of

TOKEN_TYPES: Final = ("!dma.token", "!quidditch_snitch.dma_token")

# Undeclared ops that are known to touch some element of their buffer, and whether they write it.
_ELEMENT_OPS: Final = {
    **dict.fromkeys(["vector.load", "vector.transfer_read"], False),
    **dict.fromkeys(["vector.store", "vector.transfer_write", "memref.atomic_rmw", "memref.generic_atomic_rmw"], True),
}


class Touch:
    def __init__(self, slot: int, writes: bool, is_whole: bool) -> None:
        self.slot = slot
        self.writes = writes
        self.is_whole = is_whole


def is_token(value: Value | None) -> bool:
    found = value.type() if value is not None else None
    return found is not None and found.text in TOKEN_TYPES


def body_called(op: Op) -> Op | None:
    symbol = op.symbol("callee") if op.effect() is Effect.CALL else None
    found = lookup(op, symbol.name) if symbol is not None else []
    return found[0] if found and found[0].spec.name == "func.func" and found[0].regions else None


def touches_of(op: Op) -> list[Touch] | None:
    """Returns what the op touches, if known. External code is taken to read some part of each buffer."""
    slots = [slot for slot, value in enumerate(op.operands) if memref_type(value) is not None]
    name, role = op.syntax.name, op.spec.role
    if op.syntax.fault is not None:
        return None
    if role is Role.COPY:
        return [Touch(slot, slot == 1, True) for slot in slots]
    if role is Role.LOAD or role is Role.STORE or name in _ELEMENT_OPS:
        return [Touch(slot, role is Role.STORE or _ELEMENT_OPS.get(name, False), False) for slot in slots]
    if op.effect() is Effect.CALL or op.effect() is Dma.KERNEL:
        return [Touch(slot, False, False) for slot in slots]
    first_output = _first_output(op) if name.startswith("linalg.") else None
    return None if first_output is None else [Touch(slot, slot >= first_output, True) for slot in slots]


def _first_output(op: Op) -> int | None:
    """Finds where `outs(...)` begins among the operands of a structured op."""
    syntax = op.syntax
    if syntax.generic:
        for dictionary in (syntax.properties, syntax.dictionary):
            sizes = integers_of(dictionary.get("operandSegmentSizes")) if dictionary is not None else []
            if len(sizes) == 2:
                return sizes[0]
        return None
    at = syntax.text.find("outs", syntax.name_end, syntax.end)
    while at >= 0 and not (syntax.text[at + 4 :].lstrip().startswith("(") and syntax.text[at - 1] in " \t\r\n)}"):
        at = syntax.text.find("outs", at + 1, syntax.end)
    return None if at < 0 else len([use for use in syntax.uses if use.start < at])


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
