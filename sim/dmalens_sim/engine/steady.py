"""Finds that a run has come round to an earlier state, and skips the rounds that would follow.

Two states repeat if all that decides behaviour is equal but for gauges that have
only counted. Skipping moves those gauges on and leaves clocks as they are: the run
that remains is a true run of the same design with smaller counts. Inner loops are
skipped first, and the loops around them then repeat in turn.
"""

from typing import Final

from dmalens_sim.engine.agents import Agent, Gauge
from dmalens_sim.engine.moments import FOR_EVER, Fold, Moments

_KEPT_PER_STATE: Final = 48
_MAX_NUMBERS_KEPT: Final = 400_000
_PRIME: Final = 536_870_909  # small enough for compiled code to multiply without leaving machine integers


def mixed(digest: int, number: int) -> int:
    """Returns a hash that is the same in every process, so that a run always skips at the same places."""
    return (digest * 8191 + number % _PRIME * 40503 + 1) % _PRIME


class Recurrence:
    """Picks one moment in each round of a cycle of any length: that with the least digest (Nivasch, 2004).

    Describing a whole state costs as much as many turns, so it is done only at those moments.
    """

    def __init__(self) -> None:
        self._rising: list[int] = []

    def comes_again(self, digest: int) -> bool:
        rising = self._rising
        while rising and rising[-1] > digest:
            rising.pop()
        if rising and rising[-1] == digest:
            return True
        rising.append(digest)
        return False


class Snapshot:
    def __init__(self, gauges: list[Gauge], driver: Agent | None, steps: int) -> None:
        self.values = [gauge.read() for gauge in gauges]
        self.epochs = [gauge.epoch for gauge in gauges]
        self.mark = None if driver is None else driver.mark()
        self.steps = steps
        self.moments: Moments | None = None  # of a timed run


class SteadyStates:
    def __init__(self, anywhere: bool) -> None:
        self.anywhere = anywhere  # The states leave the driver out.
        self.steps_saved = 0  # by the last skip
        self.fold: Fold | None = None  # the last skip of a timed run
        self.allows_any_times = not anywhere  # Agents that go round for ever need not keep time to be found out.
        self._seen: dict[tuple[object, ...], list[Snapshot]] = {}
        self._numbers = 0

    def forget(self) -> None:
        self._seen, self._numbers = {}, 0

    def observe(
        self, key: tuple[object, ...], gauges: list[Gauge], driver: Agent | None, steps: int, moments: Moments | None
    ) -> int:
        """Returns how many rounds were skipped, or FOR_EVER if they would never end."""
        if self._numbers >= _MAX_NUMBERS_KEPT:
            self.forget()
        now, earlier = Snapshot(gauges, driver, steps), self._seen.setdefault(key, [])
        now.moments, size = moments, 2 * len(gauges) + (0 if moments is None else 2 * moments.size())
        self._numbers += size + (0 if earlier else len(key))
        for index in range(len(earlier) - 1, -1, -1):
            before = earlier[index]
            rounds = rounds_after(before, now, gauges)
            if rounds and moments is not None and before.moments is not None:
                rounds = self._in_time(rounds, moments, before.moments)
            if rounds and driver is not None:
                rounds = driver.skip(before.mark, rounds, self.anywhere)
            if rounds > 0:
                for at, gauge in enumerate(gauges):
                    change = now.values[at] - before.values[at]
                    if change:  # The driver may have moved some of its own.
                        gauge.advance(now.values[at] + change * rounds - gauge.read())
                if moments is not None and before.moments is not None:
                    self.fold = moments.move_on(before.moments, rounds)
                self.steps_saved = rounds * (steps - before.steps)
            if rounds:
                return rounds
        earlier.append(now)
        if len(earlier) > _KEPT_PER_STATE:
            earlier.pop(0)
            self._numbers -= size
        return 0

    def remember(self, key: tuple[object, ...], after_skip: Snapshot) -> None:
        """The state after a skip may come round in the loop around it."""
        self._seen.setdefault(key, []).append(after_skip)

    def _in_time(self, rounds: int, now: Moments, before: Moments) -> int:
        if rounds == FOR_EVER and self.allows_any_times:
            return rounds
        left = now.rounds_after(before)
        return rounds if left == FOR_EVER else left if rounds == FOR_EVER else min(left, rounds)


def rounds_after(before: Snapshot, now: Snapshot, gauges: list[Gauge]) -> int:
    """Returns how often what happened between two states with one key can happen again."""
    rounds = FOR_EVER
    for at in range(len(gauges)):
        if before.values[at] == now.values[at]:
            continue
        if before.epochs[at] != now.epochs[at]:
            return 0
        left = gauges[at].rounds_left(before.values[at], now.values[at])
        if left is not None:
            if left <= 0:
                return 0
            rounds = left if rounds == FOR_EVER else min(rounds, left)
    return rounds
