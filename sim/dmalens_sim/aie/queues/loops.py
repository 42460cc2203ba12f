"""Skipping the iterations of a loop that only repeat earlier ones.

A body may look at its induction value and still repeat itself: `%i == 0` changes
at one iteration, and `%i % 2` comes round. So the value is tracked through such
ops, and no skip crosses an iteration where a comparison changes.
"""

from math import lcm
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.model.arithmetic import bits_of, compute

_MAX_PERIOD: Final = 256
_CASTS: Final = ("arith.index_cast", "arith.index_castui", "arith.trunci", "arith.extsi", "arith.extui")


class Loop:
    def __init__(self, lower: int, step: int, trips: int) -> None:
        self.lower = lower
        self.step = step
        self.trips = trips
        self.done = 0
        self.period = 1  # of all that the body computes from the induction value
        self.irregular = False  # the body uses the value in a way that has no known period
        self._turns: set[int] = set()  # iterations that may differ from the one before

    def counter(self) -> "Counter":
        return Counter(self, self.lower + self.done * self.step, 0)

    def note_comparison(self, induction_value: int) -> None:
        iteration = (induction_value - self.lower) // self.step
        self._turns.update([iteration, iteration + 1])

    def note_modulus(self, modulus: int) -> None:
        self.period = lcm(self.period, modulus)
        self.irregular = self.irregular or self.period > _MAX_PERIOD

    def spans(self, offset: int, bits: int) -> bool:
        """Whether the induction value plus `offset` never wraps round, read as signed or as unsigned."""
        return self.lower + offset >= 0 and self.lower + self.trips * self.step + offset < 1 << (bits - 1)

    def rounds_ahead(self, since: int) -> int:
        """How many times the iterations from `since` until now are sure to be repeated, less one."""
        if self.irregular or (self.done - since) % self.period:
            return 0
        end = min([turn for turn in self._turns if since < turn < self.trips], default=self.trips)
        return max((end - self.done) // (self.done - since) - 1, 0)


class Counter:
    """A loop's induction value plus a constant."""

    def __init__(self, loop: Loop, number: int, offset: int) -> None:
        self.loop = loop
        self.number = number
        self.offset = offset


def plain(datum: object) -> object:
    """For any use of a datum that `follow_counter` does not understand."""
    if isinstance(datum, Counter):
        datum.loop.irregular = True
        return datum.number
    return datum


def follow_counter(op: Op, operands: list[object]) -> object:
    """The result of an op on one counter and constants, or None if it is not one that can be followed."""
    counters = [operand for operand in operands if isinstance(operand, Counter)]
    constants = [operand for operand in operands if isinstance(operand, int)]
    if len(counters) != 1 or len(constants) != len(operands) - 1 or not op.results:
        return None
    counter, name = counters[0], op.spec.name
    loop, is_first = counter.loop, operands[0] is counter
    result = compute(op, [counter.number, *constants] if is_first else [*constants, counter.number])
    if result is None or not loop.spans(counter.offset, bits_of(op.operands[0])):
        return None
    if name in _CASTS or name == "arith.addi" or (name == "arith.subi" and is_first):
        offset = counter.offset + result - counter.number
        return Counter(loop, result, offset) if loop.spans(offset, bits_of(op.results[0])) else None
    constant = constants[0] if len(constants) == 1 else -1
    if name == "arith.cmpi":
        loop.note_comparison(constant - counter.offset)
    elif name in ("arith.remui", "arith.remsi") and is_first and constant > 0:
        loop.note_modulus(constant)
    elif name == "arith.andi" and constant >= 0:
        loop.note_modulus(1 << constant.bit_length())
    else:
        return None
    return result
