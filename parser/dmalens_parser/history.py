"""The dates at which a compiler changed, and the range of its builds that could have read a file."""

from typing import Final

TODAY: Final = 9999_12_31
# What a compiler gained after August 2026 has no known date, and is taken to have come at once.
LATEST: Final = 2026_09_01
_MONTHS: Final = "January February March April May June July August September October November December"


class Revision:
    """Builds of `date` and later have it. A date is written 2026_07_14."""

    def __init__(self, date: int, what: str) -> None:
        self.date = date
        self.what = what

    def before(self) -> str:
        """Returns words for the compilers that lack it."""
        month = f"{_MONTHS.split()[self.date // 100 % 100 - 1]} {self.date // 10_000}"
        return "compilers up to August 2026" if self.date == LATEST else f"compilers before {self.date % 100} {month}"


class Compilers:
    """The builds from the date `first` up to but without the date `end`."""

    def __init__(self, first: int, end: int) -> None:
        self.first = first
        self.end = end

    def have(self, change: Revision) -> bool | None:
        """Returns whether all of them have the change, or none. It is None if only some do."""
        return True if self.first >= change.date else False if self.end <= change.date else None
