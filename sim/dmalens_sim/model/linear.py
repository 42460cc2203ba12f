"""Index expressions as sums over SSA values, in a form that can be compared and written back."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Value


class Division:
    """`dividend floordiv divisor`, or its remainder."""

    def __init__(self, dividend: "Linear", divisor: int, is_remainder: bool) -> None:
        self.dividend = dividend
        self.divisor = divisor
        self.is_remainder = is_remainder
        self._hash = (dividend.constant % 1021 * 1021 + divisor % 1021) * 2 + is_remainder

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Division):
            return False
        return (self.divisor, self.is_remainder) == (other.divisor, other.is_remainder) and (
            self.dividend == other.dividend
        )


_NO_TERMS: "Final[dict[Value | Division, int]]" = {}


class Linear:
    def __init__(self, constant: int, terms: "dict[Value | Division, int] | None" = None) -> None:
        self.constant = constant
        self.terms = terms or _NO_TERMS  # It is shared and never changed, and no factor is 0.
        self.size: int = 1
        if terms:
            for term in terms:
                self.size += term.dividend.size if isinstance(term, Division) else 1

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and self.constant == other.constant and self.terms == other.terms

    def number(self) -> int | None:
        return None if self.terms else self.constant

    def plus(self, other: "Linear") -> "Linear":
        if not self.terms or not other.terms:
            return Linear(self.constant + other.constant, self.terms or other.terms)
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = terms.get(term, 0) + factor
            if not terms[term]:
                del terms[term]
        return Linear(self.constant + other.constant, terms)

    def minus(self, other: "Linear") -> "Linear":
        return self.plus(other.times(-1))

    def shifted(self, by: int) -> "Linear":
        return Linear(self.constant + by, self.terms)

    def times(self, by: int) -> "Linear":
        if by == 1 or by == 0 or not self.terms:
            return self if by == 1 else Linear(self.constant * by)
        return Linear(self.constant * by, {term: factor * by for term, factor in self.terms.items()})

    def divided(self, divisor: int, remainder: bool = False) -> "Linear":
        """Divides by a positive number, rounding down. Whole multiples of it are taken out first."""
        rest = {term: factor for term, factor in self.terms.items() if factor % divisor}
        whole = {term: factor // divisor for term, factor in self.terms.items() if term not in rest}
        if not rest:
            return Linear(self.constant % divisor) if remainder else Linear(self.constant // divisor, whole)
        inexact = Linear(0, {Division(Linear(self.constant, rest), divisor, remainder): 1})
        return inexact if remainder else inexact.plus(Linear(0, whole))

    def values(self) -> list[Value]:
        found: list[Value] = []
        for term in self.terms:
            found += term.dividend.values() if isinstance(term, Division) else [term]
        return list(dict.fromkeys(found))

    def substituted(self, value: Value, by: "Linear") -> "Linear":
        total = Linear(self.constant)
        for term, factor in self.terms.items():
            if isinstance(term, Division):
                part = term.dividend.substituted(value, by).divided(term.divisor, term.is_remainder)
            else:
                part = by if term is value else variable(term)
            total = total.plus(part.times(factor))
        return total

    def at(self, numbers: dict[Value, int]) -> int:
        """Returns what it comes to. A value that is not given counts as 0."""
        total = self.constant
        for term, factor in self.terms.items():
            if isinstance(term, Division):
                dividend = term.dividend.at(numbers)
                total += factor * (dividend % term.divisor if term.is_remainder else dividend // term.divisor)
            else:
                total += factor * numbers.get(term, 0)
        return total

    def written(self, name_of: Callable[[Value], str]) -> str:
        """Writes it as an affine expression."""
        text = ""
        for term, factor in sorted(self.terms.items(), key=lambda item: item[1] < 0):
            part = _written_term(term, name_of, abs(factor) != 1 or (factor < 0 and not text))
            part += f" * {abs(factor)}" if abs(factor) != 1 else ""
            sign = "-" if factor < 0 else "+"
            text += f" {sign} {part}" if text else sign.strip("+") + part
        if not text or not self.constant:
            return text or str(self.constant)
        return f"{text} {'-' if self.constant < 0 else '+'} {abs(self.constant)}"


def _written_term(term: Value | Division, name_of: Callable[[Value], str], enclosed: bool) -> str:
    if not isinstance(term, Division):
        return name_of(term)
    dividend = term.dividend.written(name_of)
    dividend = f"({dividend})" if " " in dividend else dividend
    text = f"{dividend} {'mod' if term.is_remainder else 'floordiv'} {term.divisor}"
    return f"({text})" if enclosed else text


def variable(value: Value) -> Linear:
    return Linear(0, {value: 1})


ZERO: Final[Linear] = Linear(0)
