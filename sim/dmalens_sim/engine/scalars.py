"""Numbers as bytes, and `arith` on floats."""

import math
import struct
from typing import Final

from dmalens_parser.attributes import IntAttr, TextAttr
from dmalens_parser.ir import Op
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.types import Type
from dmalens_sim.engine.memory import UNKNOWN_BYTE
from dmalens_sim.model.arithmetic import bits_of, compute, constant_result, wrap

_FORMATS: Final = {"f16": "<e", "f32": "<f", "f64": "<d", "bf16": "<f"}


def is_float(element: Type) -> bool:
    return element.text in _FORMATS


def to_bytes(number: object, element: Type) -> list[int]:
    size = element.size
    if is_float(element) and isinstance(number, (int, float)):
        return _float_bytes(float(number), element.text)
    if isinstance(number, int) and element.bits:
        number &= (1 << element.bits) - 1
        return [number >> 8 * index & 0xFF for index in range(size)]
    return [UNKNOWN_BYTE] * size


def _float_bytes(number: float, name: str) -> list[int]:
    try:
        packed = struct.pack(_FORMATS[name], number)
    except OverflowError:
        packed = struct.pack(_FORMATS[name], math.copysign(math.inf, number))
    if name != "bf16":
        return list(packed)
    bits = int.from_bytes(packed, "little")
    if not math.isnan(number):
        bits += 0x7FFF + (bits >> 16 & 1)  # to the nearest, and ties to even
    return [bits >> 16 & 0xFF, bits >> 24 & 0xFF]


def from_bytes(data: list[int], element: Type) -> object:
    if UNKNOWN_BYTE in data or not element.bits:
        return None
    if is_float(element):
        return struct.unpack(_FORMATS[element.text], bytes([0, 0, *data] if element.text == "bf16" else data))[0]
    number = 0
    for byte in data[::-1]:
        number = number << 8 | byte
    return wrap(number, min(element.bits, 8 * len(data)))


def parse_number(text: str, element: Type) -> object:
    """Raises ValueError."""
    text = {"true": "1", "false": "0"}.get(text, text)
    if is_float(element):
        return from_bytes(to_bytes(float(text), element), element)
    return wrap(int(text, 16 if "x" in text else 10), element.bits or 64)


def constant_of(op: Op) -> object:
    value = resolve_alias(op, op.get("value"))
    element = op.results[0].type() if op.results else None
    if element is None or not is_float(element):
        return constant_result(op)
    if isinstance(value, IntAttr):  # the bits, in hexadecimal
        return from_bytes([value.value >> 8 * index & 0xFF for index in range(element.size)], element)
    return parse_number(value.text.replace(" ", ""), element) if isinstance(value, TextAttr) else None


def evaluate(op: Op, operands: list[object]) -> object:
    """Returns a pure op's result, or None if it is not known."""
    if op.get("condition") is not None and len(operands) == 3:
        return None if operands[0] is None else operands[1] if operands[0] else operands[2]
    result = op.results[0].type() if op.results else None
    source = op.operands[0].type() if op.operands and op.operands[0] is not None else None
    integers = [operand for operand in operands if isinstance(operand, int)]
    if result is None or (len(integers) == len(operands) and not is_float(result)):
        return compute(op, integers)
    numbers = [float(operand) for operand in operands if isinstance(operand, (int, float))]
    if len(numbers) != len(operands) or not numbers:
        return None
    name = op.spec.name.removeprefix("arith.")
    if name == "bitcast":
        return None if source is None else from_bytes(to_bytes(operands[0], source), result)
    if name == "uitofp" and integers:
        numbers = [float(integers[0] & (1 << bits_of(op.operands[0])) - 1)]
    if name == "cmpf":
        return -int(_compare(op.string("predicate") or "", numbers[0], numbers[-1]))
    if name in ("fptosi", "fptoui"):
        return wrap(int(numbers[0]), result.bits) if math.isfinite(numbers[0]) and result.bits else None
    return from_bytes(to_bytes(_on_floats(name, numbers[0], numbers[-1]), result), result)


def _compare(predicate: str, a: float, b: float) -> bool:
    if predicate in ("true", "false"):
        return predicate == "true"
    if math.isnan(a) or math.isnan(b):
        return predicate.startswith("u")
    outcomes = {"eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b, "rd": True}
    return outcomes.get(predicate[1:], False)


def _on_floats(name: str, a: float, b: float) -> float | None:
    if name in ("extf", "truncf", "sitofp", "uitofp"):
        return a
    if name == "divf":
        return a / b if b else math.nan if a == 0 or math.isnan(a) else math.copysign(math.inf, a) * math.copysign(1, b)
    if name == "remf":
        return math.fmod(a, b) if b and math.isfinite(a) else math.nan
    if name.startswith(("min", "max")):
        if math.isnan(a) or math.isnan(b):
            return math.nan if name.endswith("imumf") else b if math.isnan(a) else a
        return min(a, b) if name.startswith("min") else max(a, b)
    return {"addf": a + b, "subf": a - b, "mulf": a * b, "negf": -a}.get(name)
