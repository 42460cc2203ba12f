"""Computes the integer ops of `arith` and `affine`. Numbers are kept signed, and as wide as their type."""

from typing import Final

from dmalens_parser.applied import application
from dmalens_parser.attributes import IntAttr
from dmalens_parser.ir import Op, Value
from dmalens_parser.symbols import resolve_alias

_MAX_BITS: Final = 128
CASTS: Final = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci")


def bits_of(value: Value | None) -> int:
    found = value.type() if value is not None else None
    return found.bits if found is not None and 0 < found.bits <= _MAX_BITS else 64


def wrap(number: int, bits: int) -> int:
    number &= (1 << bits) - 1
    return number - (1 << bits) if number >> (bits - 1) else number


def constant_result(op: Op) -> int | None:
    value = resolve_alias(op, op.get("value"))
    return wrap(value.value, bits_of(op.results[0])) if isinstance(value, IntAttr) and op.results else None


def compute(op: Op, numbers: list[int]) -> int | None:
    """Returns the op's result, or None for an op on floats and where the result is undefined."""
    if op.spec.name.startswith("affine."):
        return _apply_map(op, numbers)
    if not op.results or not numbers:
        return None
    name = op.spec.name.removeprefix("arith.")
    a, mask = numbers[0], (1 << bits_of(op.operands[0])) - 1
    result: int | None = None
    if name in ("index_cast", "extsi", "trunci"):
        result = a
    elif name in ("index_castui", "extui"):
        result = a & mask
    elif name == "select" and len(numbers) == 3:
        result = numbers[1] if a else numbers[2]
    elif name == "cmpi" and len(numbers) == 2:
        result = _compare(op.string("predicate") or "", a, numbers[1], mask)
    elif len(numbers) == 2:
        b = numbers[1]
        result = _binary(name, a & mask, b & mask) if name.endswith("ui") else _binary(name, a, b)
    return None if result is None else wrap(result, bits_of(op.results[0]))


def _apply_map(op: Op, numbers: list[int]) -> int | None:
    applied = application(op)
    results = applied.map.evaluate(numbers) if applied is not None else None
    return wrap(min(results) if op.spec.name == "affine.min" else max(results), 64) if results else None


def _compare(predicate: str, a: int, b: int, mask: int) -> int | None:
    if predicate.startswith("u"):
        a, b = a & mask, b & mask
    relation = predicate[-2:]
    outcomes = {"eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}
    return int(outcomes[relation]) if relation in outcomes else None


def _binary(name: str, a: int, b: int) -> int | None:
    if name == "addi":
        return a + b
    if name == "subi":
        return a - b
    if name == "muli":
        return a * b
    if name == "andi":
        return a & b
    if name == "ori":
        return a | b
    if name == "xori":
        return a ^ b
    if name in ("minsi", "minui"):
        return min(a, b)
    if name in ("maxsi", "maxui"):
        return max(a, b)
    if name in ("shli", "shrsi", "shrui"):
        return None if not 0 <= b < _MAX_BITS else a << b if name == "shli" else a >> b
    return _divide(name, a, b) if b else None


def _divide(name: str, a: int, b: int) -> int | None:
    if name == "floordivsi":
        return a // b
    if name in ("ceildivsi", "ceildivui"):
        return -(-a // b)
    quotient = abs(a) // abs(b) if (a < 0) == (b < 0) else -(abs(a) // abs(b))
    if name in ("divsi", "divui"):
        return quotient
    return a - quotient * b if name in ("remsi", "remui") else None


def trip_count(lower: int, upper: int, step: int) -> int | None:
    """Returns how many iterations a counted loop has, or None if its step is not positive."""
    return max(-((lower - upper) // step), 0) if step > 0 else None
