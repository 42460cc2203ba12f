"""What a run has decided from numbers, so that it can be told how long a loop goes on in the same way."""

from typing import Final

# What must hold of a number from one period to the next. A positive kind is a modulus that its change is a multiple of.
SAME_SIGN: Final = 0
SAME_VALUE: Final = -1
FACTOR: Final = -2  # this or the next keeps its value
OTHER_FACTOR: Final = -3

FOR_EVER: Final = 1 << 62


class Decisions:
    def __init__(self) -> None:
        self.kinds: list[int] = []
        self.numbers: list[int] = []

    def note(self, kind: int, number: int) -> None:
        self.kinds.append(kind)
        self.numbers.append(number)

    def note_product(self, left: int, right: int) -> None:
        self.note(FACTOR, left)
        self.note(OTHER_FACTOR, right)

    def note_division(self, dividend: int, divisor: int) -> None:
        self.note(max(abs(divisor), 1), dividend)
        self.note(SAME_VALUE, divisor)

    def periods_left(self, first: int, second: int, end: int) -> int:
        """Returns how many more periods decide as did the two that begin at these entries."""
        left, length = FOR_EVER, second - first
        if end - second != length or self.kinds[first:second] != self.kinds[second:end]:
            return 0
        for at in range(second, end):
            kind, before, now = self.kinds[at], self.numbers[at - length], self.numbers[at]
            change = now - before
            if not change or kind == OTHER_FACTOR:
                continue
            if kind == SAME_SIGN:
                if before * now <= 0:
                    return 0
                if change * now < 0:
                    left = min(left, (abs(now) - 1) // abs(change))
            elif kind == FACTOR:
                if self.numbers[at + 1] != self.numbers[at + 1 - length]:
                    return 0
            elif kind == SAME_VALUE or change % kind:
                return 0
        return left
