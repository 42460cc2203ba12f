"""Computes the integer ops of `arith` and `affine`. Numbers are kept signed, and as wide as their type."""

from enum import Enum, auto
from typing import Final

from dmalens_parser.applied import application
from dmalens_parser.attributes import IntAttr
from dmalens_parser.ir import Op, Value
from dmalens_parser.symbols import resolve_alias

_MAX_BITS: Final = 128
_SMALL: Final = 1 << 31
CASTS: Final = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci")


def bits_of(value: Value | None) -> int:
    found = value.type() if value is not None else None
    return found.bits if found is not None and 0 < found.bits <= _MAX_BITS else 64


def wrap(number: int, bits: int) -> int:
    if bits >= 32 and -_SMALL <= number < _SMALL:  # A mask of 64 bits would be a long integer.
        return number
    number &= (1 << bits) - 1
    return number - (1 << bits) if number >> (bits - 1) else number


def constant_result(op: Op) -> int | None:
    value = resolve_alias(op, op.get("value"))
    return wrap(value.value, bits_of(op.results[0])) if isinstance(value, IntAttr) and op.results else None


class _Does(Enum):
    NOTHING = auto()
    KEEP = auto()
    SELECT = auto()
    COMPARE = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    MIN = auto()
    MAX = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    DIVIDE = auto()
    REMAINDER = auto()
    FLOOR = auto()
    CEILING = auto()


# fmt: off
_BY_NAME: Final = {
    f"arith.{name}": does
    for does, names in {
        _Does.KEEP: "index_cast index_castui extsi extui trunci", _Does.SELECT: "select", _Does.COMPARE: "cmpi",
        _Does.ADD: "addi", _Does.SUBTRACT: "subi", _Does.MULTIPLY: "muli", _Does.AND: "andi", _Does.OR: "ori",
        _Does.XOR: "xori", _Does.MIN: "minsi minui", _Does.MAX: "maxsi maxui", _Does.SHIFT_LEFT: "shli",
        _Does.SHIFT_RIGHT: "shrsi shrui", _Does.DIVIDE: "divsi divui", _Does.REMAINDER: "remsi remui",
        _Does.FLOOR: "floordivsi", _Does.CEILING: "ceildivsi ceildivui",
    }.items()
    for name in names.split()
}
# fmt: on
# Whether each holds where the first operand is less than, equal to and greater than the second.
_RELATIONS: Final = {
    "eq": [0, 1, 0],
    "ne": [1, 0, 1],
    "lt": [1, 0, 0],
    "le": [1, 1, 0],
    "gt": [0, 0, 1],
    "ge": [0, 1, 1],
}


class Operation:
    """An op of `arith` on integers, read once so that a run need not look at its name again."""

    def __init__(self, op: Op) -> None:
        name, predicate = op.spec.name, op.string("predicate") or ""
        self._does = _BY_NAME.get(name, _Does.NOTHING) if op.results and op.operands else _Does.NOTHING
        self._is_unsigned = name.endswith("ui") or predicate.startswith("u")
        self._relation = _RELATIONS.get(predicate[-2:])
        self._operand_bits = bits_of(op.operands[0]) if op.operands else 64
        self._bits = bits_of(op.results[0]) if op.results else 64

    def of(self, numbers: list[int]) -> int | None:
        does, result = self._does, None
        if does is _Does.KEEP and numbers:
            result = self._read(numbers[0])
        elif does is _Does.SELECT and len(numbers) == 3:
            result = numbers[1] if numbers[0] else numbers[2]
        elif len(numbers) == 2:
            return self.of_two(numbers[0], numbers[1])
        return None if result is None else wrap(result, self._bits)

    def of_two(self, first: int, second: int) -> int | None:
        result = self._exact(self._read(first), self._read(second))
        return None if result is None else wrap(result, self._bits)

    def _read(self, number: int) -> int:
        return number & (1 << self._operand_bits) - 1 if self._is_unsigned and number < 0 else number

    def _exact(self, a: int, b: int) -> int | None:
        does = self._does
        if does is _Does.ADD:
            return a + b
        if does is _Does.COMPARE:
            return None if self._relation is None else self._relation[0 if a < b else 1 if a == b else 2]
        if does is _Does.SUBTRACT:
            return a - b
        if does is _Does.MULTIPLY:
            return a * b
        if does is _Does.AND or does is _Does.OR or does is _Does.XOR:
            return a & b if does is _Does.AND else a | b if does is _Does.OR else a ^ b
        if does is _Does.MIN or does is _Does.MAX:
            return min(a, b) if does is _Does.MIN else max(a, b)
        if does is _Does.SHIFT_LEFT or does is _Does.SHIFT_RIGHT:
            return None if not 0 <= b < _MAX_BITS else a << b if does is _Does.SHIFT_LEFT else a >> b
        if b == 0:
            return None
        if does is _Does.FLOOR or does is _Does.CEILING:
            return a // b if does is _Does.FLOOR else -(-a // b)
        quotient = abs(a) // abs(b) if (a < 0) == (b < 0) else -(abs(a) // abs(b))
        return quotient if does is _Does.DIVIDE else a - quotient * b if does is _Does.REMAINDER else None


def compute(op: Op, numbers: list[int]) -> int | None:
    """Returns the op's result, or None for an op on floats and where the result is undefined."""
    return _apply_map(op, numbers) if op.spec.name.startswith("affine.") else Operation(op).of(numbers)


def _apply_map(op: Op, numbers: list[int]) -> int | None:
    applied = application(op)
    results = applied.map.evaluate(numbers) if applied is not None else None
    return wrap(min(results) if op.spec.name == "affine.min" else max(results), 64) if results else None


def trip_count(lower: int, upper: int, step: int) -> int | None:
    """Returns how many iterations a counted loop has, or None if its step is not positive."""
    return max(-((lower - upper) // step), 0) if step > 0 else None
