"""How many objects a pool, or tasks a queue, holds at once. Agents run out of step, so this goes by their times."""

from dmalens_sim.engine.agents import NEVER, Schedule, Stamp


class Level:
    """The rises come in the order of their times, and so do the falls. Each waits here until it is known to be next."""

    def __init__(self, schedule: Schedule, initial: int) -> None:
        self._schedule = schedule
        self._value = self._peak = initial
        self._rises: list[tuple[Stamp, int]] = []
        self._falls: list[tuple[Stamp, int]] = []

    def change(self, stamp: Stamp, amount: int) -> None:
        (self._rises if amount > 0 else self._falls).append((stamp, amount))
        while self._rises and self._falls:
            self._apply(self._falls if self._falls[0][0].time <= self._rises[0][0].time else self._rises)

    def _apply(self, changes: list[tuple[Stamp, int]]) -> None:
        stamp, amount = changes.pop(0)
        self._value += amount
        if self._schedule.horizon == NEVER or stamp.time <= self._schedule.horizon:
            self._peak = max(self._peak, self._value)

    def peak(self) -> int:
        """Returns the most that it held, once the run is over."""
        while self._rises:
            self._apply(self._rises)
        return self._peak

    def keep_times(self, key: list[object], stamps: list[Stamp]) -> None:
        key += [self._value, self._peak, len(self._rises), len(self._falls)]
        for stamp, amount in self._rises + self._falls:
            key.append(amount)
            stamps.append(stamp)
