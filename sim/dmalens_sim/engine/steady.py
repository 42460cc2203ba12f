"""Finds that a run has come round to an earlier state, and skips the rounds that would follow.

Two states repeat if all that decides behaviour is equal but for gauges that have
only counted. Skipping moves those gauges on and leaves clocks as they are: the run
that remains is a true run of the same design with smaller counts. Inner loops are
skipped first, and the loops around them then repeat in turn.
"""

from typing import Final

from dmalens_sim.engine.agents import Gauge

FOR_EVER: Final = -1

_KEPT_PER_STATE: Final = 48
_MAX_KEPT: Final = 4096


class _Snapshot:
    def __init__(self, gauges: list[Gauge]) -> None:
        self.values = [gauge.read() for gauge in gauges]
        self.epochs = [gauge.epoch for gauge in gauges]


class SteadyStates:
    def __init__(self) -> None:
        self._seen: dict[tuple[object, ...], list[_Snapshot]] = {}
        self._count = 0

    def observe(self, key: tuple[object, ...], gauges: list[Gauge]) -> int:
        """Returns how many rounds were skipped, or FOR_EVER if they would never end."""
        if self._count >= _MAX_KEPT:
            self._seen, self._count = {}, 0
        now = _Snapshot(gauges)
        earlier = self._seen.setdefault(key, [])
        for index in range(len(earlier) - 1, -1, -1):
            rounds = _rounds(earlier[index], now, gauges)
            if rounds > 0:
                before = earlier[index].values
                for at, gauge in enumerate(gauges):
                    if now.values[at] != before[at]:
                        gauge.advance((now.values[at] - before[at]) * rounds)
                earlier.append(_Snapshot(gauges))
            if rounds:
                return rounds
        earlier.append(now)
        self._count += 1
        if len(earlier) > _KEPT_PER_STATE:
            earlier.pop(0)
        return 0


def _rounds(before: _Snapshot, now: _Snapshot, gauges: list[Gauge]) -> int:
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
