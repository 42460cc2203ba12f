"""Bounds of an index expression over a loop nest, in terms of what lies outside the nest.

Every bound holds, but need not be reached. So a "no" from here means "not shown".
"""

from math import lcm
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_sim.model.arithmetic import trip_count
from dmalens_sim.model.linear import Division, Linear, variable

_MAX_BOUNDS: Final = 8


class Loop:
    """A loop counts from the greatest of `lowers` to before the least of `uppers`."""

    def __init__(self, op: Op, counter: Value, lowers: list[Linear], uppers: list[Linear], step: int) -> None:
        self.op = op
        self.counter = counter
        self.lowers = lowers
        self.uppers = uppers
        self.step = step

    def trips(self) -> int | None:
        span = self.uppers[0].minus(self.lowers[0]).number() if len(self.lowers) == len(self.uppers) == 1 else None
        return None if span is None else trip_count(0, span, self.step)

    def lasts(self) -> list[Linear]:
        """The counter exceeds none of these."""
        found: list[Linear] = []
        for upper in self.uppers:
            span = upper.minus(self.lowers[0]).number() if len(self.lowers) == 1 else None
            found.append(upper.shifted(-1 if span is None else -1 - (span - 1) % self.step))
        return found

    def runs(self, around: "list[Loop]") -> bool:
        """Returns whether it has an iteration, every time."""
        return all(at_most(lower.shifted(1), upper, around) for lower in self.lowers for upper in self.uppers)


def highest(index: Linear, loops: list[Loop]) -> list[Linear]:
    """Returns expressions without the counters of `loops`, outermost first, that `index` never exceeds."""
    bounds = [index]
    for loop in reversed(loops):
        bounds = list(dict.fromkeys([found for bound in bounds for found in _highest_in(bound, loop)]))[:_MAX_BOUNDS]
    return bounds


def lowest(index: Linear, loops: list[Loop]) -> list[Linear]:
    return [bound.times(-1) for bound in highest(index.times(-1), loops)]


def _highest_in(index: Linear, loop: Loop) -> list[Linear]:
    sums = [Linear(index.constant)]
    for term, factor in index.terms.items():
        parts = _extremes(term, loop, factor > 0)
        sums = [total.plus(part.times(factor)) for total in sums for part in parts][:_MAX_BOUNDS]
    return sums


def _extremes(term: Value | Division, loop: Loop, high: bool) -> list[Linear]:
    if not isinstance(term, Division):
        return [variable(term)] if term is not loop.counter else loop.lasts() if high else loop.lowers
    if loop.counter not in term.dividend.values():
        return [Linear(0, {term: 1})]
    if not term.is_remainder:
        bounds = highest(term.dividend, [loop]) if high else lowest(term.dividend, [loop])
        return [bound.divided(term.divisor) for bound in bounds]
    least_value, most = lowest(term.dividend, [loop])[0].number(), highest(term.dividend, [loop])[0].number()
    if least_value is not None and most is not None and least_value // term.divisor == most // term.divisor:
        return [Linear((most if high else least_value) % term.divisor)]
    return [Linear(term.divisor - 1 if high else 0)]


def _without_divisions(index: Linear) -> tuple[Linear, int]:
    """Returns an expression and a scale, such that `index * scale` never exceeds the expression."""
    scale = 1
    while divisions := [term for term in index.terms if isinstance(term, Division)]:
        term = divisions[0]
        factor = index.terms[term]
        rest = index.minus(Linear(0, {term: factor}))
        if term.is_remainder:
            index = rest.shifted(max(factor, 0) * (term.divisor - 1))
            continue
        more = lcm(factor, term.divisor) // abs(factor)
        dividend = term.dividend if factor > 0 else term.dividend.shifted(1 - term.divisor)
        index, scale = rest.times(more).plus(dividend.times(factor * more // term.divisor)), scale * more
    return index, scale


def greatest(index: Linear, loops: list[Loop]) -> int | None:
    """Returns a number that `index` never exceeds."""
    if not index.terms:
        return index.constant
    # Without divisions their dividends can cancel. With them, rounding is not lost.
    relaxed, scale = _without_divisions(index)
    found = [bound.constant // scale for bound in highest(relaxed, loops) if not bound.terms]
    for exact in highest(index, loops):
        relaxed, scale = _without_divisions(exact)
        found += [] if relaxed.terms else [relaxed.constant // scale]
    return min(found) if found else None


def least(index: Linear, loops: list[Loop]) -> int | None:
    negated = greatest(index.times(-1), loops)
    return None if negated is None else -negated


def at_most(small: Linear, large: Linear, loops: list[Loop]) -> bool:
    excess = greatest(small.minus(large), loops)
    return excess is not None and excess <= 0


def reaches_highest(index: Linear, loops: list[Loop]) -> bool:
    """Returns whether some iteration gives the least of `highest`, if every loop runs."""
    bounds = [index]
    for loop in reversed(loops):
        divisions = [term for bound in bounds for term in bound.terms if isinstance(term, Division)]
        factors = [bound.terms.get(loop.counter, 0) for bound in bounds]
        if any(loop.counter in term.dividend.values() for term in divisions) or min(factors) < 0 < max(factors):
            return False
        if max(factors) > 0 and loop.step > 1 and loop.trips() is None:
            return False
        bounds = [found for bound in bounds for found in _highest_in(bound, loop)]
        if len(bounds) >= _MAX_BOUNDS:
            return False
    return True
