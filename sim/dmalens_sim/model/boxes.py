"""The one symbolic access pattern: bounds on what an access touches, in terms of the values around it."""

from dmalens_parser.ir import Value
from dmalens_sim.model.linear import Linear
from dmalens_sim.model.ranges import Loop, at_most


class Interval:
    """An interval runs from `first` to before the least of `ends`."""

    def __init__(self, first: Linear, ends: list[Linear]) -> None:
        self.first = first
        self.ends = ends

    def values(self) -> list[Value]:
        return [value for bound in [self.first, *self.ends] for value in bound.values()]

    def moved(self, counter: Value, to: Linear) -> "Interval":
        return Interval(self.first.substituted(counter, to), [end.substituted(counter, to) for end in self.ends])

    def precedes(self, other: "Interval", loops: list[Loop]) -> bool:
        return any(at_most(end, other.first, loops) for end in self.ends)

    def holds(self, other: "Interval", loops: list[Loop]) -> bool:
        ends_later = all(any(at_most(inner, end, loops) for inner in other.ends) for end in self.ends)
        return ends_later and at_most(self.first, other.first, loops)


class Box:
    """Either bound may be missing. `flat` counts elements from the buffer's start."""

    def __init__(self) -> None:
        self.flat: Interval | None = None
        self.sides: list[Interval] = []

    def intervals(self, other: "Box") -> list[tuple[Interval, Interval]]:
        """Returns the pairs of the two boxes' intervals that can be compared."""
        pairs = [] if self.flat is None or other.flat is None else [(self.flat, other.flat)]
        return pairs + ([(own, other.sides[at]) for at, own in enumerate(self.sides)] if other.sides else [])
