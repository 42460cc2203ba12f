"""How ops that are not run use the buffers that they are given: calls, and those of `linalg` and `vector`."""

from typing import Final

from dmalens_parser.applied import integers_of
from dmalens_parser.ir import Op
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect, Role

# Undeclared ops that are known to touch some element of their buffer, and whether they write it.
_ELEMENT_OPS: Final = {
    **dict.fromkeys(["vector.load", "vector.transfer_read", "vector.maskedload", "vector.gather"], False),
    **dict.fromkeys(["vector.store", "vector.transfer_write", "vector.maskedstore", "vector.scatter"], True),
    **dict.fromkeys(["memref.atomic_rmw", "memref.generic_atomic_rmw"], True),
}


class Touch:
    def __init__(self, slot: int, writes: bool, is_whole: bool) -> None:
        self.slot = slot
        self.writes = writes
        self.is_whole = is_whole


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
    if op.effect() is Effect.CALL or op.spec.opaque:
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
