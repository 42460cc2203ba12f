"""Shows most accesses to be in bounds from plain ranges of numbers, which keeps large files quick.

This only ever says "fits". All else is left to the exact check.
"""

from typing import Final

from dmalens_parser.affine import CONSTANT, INPUT, MOD, PRODUCT, SUM, Expr
from dmalens_parser.applied import Applied, dimensions, subscripts
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import DYNAMIC, ShapedType
from dmalens_sim.model.folding import Folder

# The most that a number can be, if it is never negative. Otherwise it is one of these.
_UNKNOWN: Final = -1
_ANY: Final = -2  # It is never negative, and only arguments of the function limit it.
_ARGUMENT: Final = -3


class QuickBounds:
    def __init__(self) -> None:
        self._constants = Folder()
        self._largest: dict[Value | None, int] = {}

    def fits(self, op: Op) -> bool:
        effect = op.spec.effect
        if effect is Dma.TAGGED_START:
            count = self._of_value(op.operand("count"))
            if count < 0 or op.get("stride") is not None or op.syntax.generic or not self._fits(op, "tag", 1):
                return False
            return self._fits(op, "source", count) and self._fits(op, "target", count)
        if effect is Dma.TAGGED_WAIT:
            return not op.syntax.generic and self._fits(op, "tag", 1)
        if op.spec.role is Role.LOAD or op.spec.role is Role.STORE:
            return "vector" not in op.spec.name and self._fits(op, "memref", 1)
        return not any(value is not None and value.owner.spec.role is Role.VIEW for value in op.operands)

    def _fits(self, op: Op, side: str, count: int) -> bool:
        buffer = op.operand(side)
        found = None if buffer is None or buffer.owner.spec.role is Role.VIEW else buffer.type()
        applied = subscripts(op, "" if side == "memref" else side)
        if buffer is None or not isinstance(found, ShapedType) or found.shape is None or applied is None:
            return False
        if len(found.shape) != len(applied.map.results):
            return False
        last, total, is_open = 0, 1, False
        for at, size in enumerate(found.shape):
            largest = self._of_expr(applied.map.results[at], applied)
            if size == DYNAMIC and _is_argument(buffer) and (largest >= 0 or largest == _ANY):
                is_open = True  # The caller can always pass a buffer that is large enough.
            elif 0 <= largest < size:
                last, total = last * size + largest, total * size
            else:
                return False
        return is_open or last + count <= total

    def _of_expr(self, expr: Expr, applied: Applied) -> int:
        if expr.kind == INPUT:
            return self._of_value(applied.operands[expr.value])
        if expr.kind == CONSTANT:
            return max(expr.value, _UNKNOWN)
        left, right = self._of_expr(expr.parts[0], applied), self._of_expr(expr.parts[1], applied)
        if expr.kind == MOD and expr.parts[1].kind == CONSTANT and right > 0:
            return left if 0 <= left < right else right - 1
        if (expr.kind != SUM and expr.kind != PRODUCT) or not (_is_natural(left) and _is_natural(right)):
            return _UNKNOWN
        if left == _ANY or right == _ANY:
            return _ANY
        return left + right if expr.kind == SUM else left * right

    def _of_value(self, value: Value | None) -> int:
        found = self._largest.get(value)
        if found is None:
            number = self._constants.value(value)
            found = _UNKNOWN if number is None else max(number, _UNKNOWN)
            if value is not None and not value.is_result:
                found = _ARGUMENT if _is_argument(value) else self._of_counter(value) if value.index == 0 else _UNKNOWN
            self._largest[value] = found
        return found

    def _of_counter(self, counter: Value) -> int:
        loop, lower, upper = counter.owner, _UNKNOWN, _UNKNOWN
        if loop.spec.effect is Effect.FOR and loop.get("unsignedCmp") is None:
            lower, upper = self._of_value(loop.operand("lower")), self._of_value(loop.operand("upper"))
        elif loop.spec.effect is Effect.AFFINE_FOR and (nest := dimensions(loop)):
            lower = self._of_expr(nest[0].lower.map.results[0], nest[0].lower)
            upper = self._of_expr(nest[0].upper.map.results[0], nest[0].upper)
        if not _is_natural(lower) or upper == _UNKNOWN:
            return _UNKNOWN
        return upper - 1 if upper >= 0 else _ANY


def _is_natural(largest: int) -> bool:
    return largest >= 0 or largest == _ANY


def _is_argument(value: Value) -> bool:
    return not value.is_result and value.owner.spec.effect is Effect.FUNCTION
