"""Tells whether the times of a run repeat along with its state, and moves them on over the rounds that are skipped.

Each time is the latest of some earlier ones, plus a cost. So if a round moves each agent on by some amount, and each
stamp as far as its giver, the next does the same, unless an agent hears from one that moves on further than it does,
or is held up by one that moves on less far.
"""

from typing import Final

from dmalens_sim.engine.agents import NEVER, Agent, Gauge, Leg, Schedule, Stamp
from dmalens_sim.engine.levels import Level
from dmalens_sim.engine.paths import Leap, SkippedRound

FOR_EVER: Final = -1


class Moments:
    """All the times in one state. What else they depend on is added to its key and its gauges."""

    def __init__(self, schedule: Schedule, levels: list[Level], key: list[object], gauges: list[Gauge]) -> None:
        self._schedule = schedule
        self._steps = schedule.steps
        self._agents = agents = schedule.agents.copy()
        self._stamps: list[Stamp] = []
        self._lags: list[int] = []
        for semaphore in schedule.stamped:
            key.append(None)
            semaphore.keep_times(key, self._stamps, self._lags)
        for level in levels:
            level.keep_times(key, self._stamps)
        for agent in agents:
            key.append(len(agent.waits))
            gauges.extend(agent.waits.values())
            agent.keep_times(key, gauges, self._stamps)
        self._lags += [0] * (len(self._stamps) - len(self._lags))
        self._legs: list[Leg] = []
        for agent in agents:
            agent.path = Leg(agent.path, agent, agent.time)
            self._legs.append(agent.path)
        for stamp in self._stamps:
            assert stamp.giver is not None
            key.append(stamp.giver)
            stamp.path = Leg(stamp.path, stamp.giver, stamp.time)
            self._legs.append(stamp.path)

    def size(self) -> int:
        return len(self._legs)

    def _changes(self, before: "Moments") -> dict[Agent, int]:
        return {agent: self._legs[at].time - before._legs[at].time for at, agent in enumerate(self._agents)}

    def rounds_after(self, before: "Moments") -> int:
        """Returns how often the times can change again as they did since that state, which has the same key."""
        own, first = self._changes(before), len(self._agents)
        given = own.copy()
        for at, stamp in enumerate(self._stamps):
            leg, lag = self._legs[first + at], self._lags[at] - before._lags[at]
            change = leg.time - before._legs[first + at].time + lag
            if stamp is not before._stamps[at]:
                if lag or change != own.get(leg.owner, 0):
                    return 0
            elif change:
                given[leg.owner] = change  # It has given nothing since, and its one long transfer is being used up.
        rounds, horizon = FOR_EVER, self._schedule.horizon
        for agent, change in own.items():
            for giver, wait in agent.waits.items():
                theirs = given.get(giver, 0)
                if wait.heard_at > before._steps and (
                    theirs > change or (theirs < change and wait.held_at > before._steps)
                ):
                    return 0
            if change and horizon != NEVER:
                left = max((horizon - agent.time) // change - 1, 0)
                rounds = left if rounds == FOR_EVER else min(rounds, left)
        return rounds

    def move_on(self, before: "Moments", rounds: int) -> "Fold":
        own, first = self._changes(before), len(self._agents)
        most = max(own.values())
        times = [agent.time for agent, change in own.items() if change == most]
        skipped = SkippedRound(before._legs, self._legs, rounds)
        self._schedule.folds += 1
        for at, agent in enumerate(self._agents):
            if own[agent]:
                agent.move_on(before._legs[at].time, own[agent] * rounds)
                agent.path = Leap(skipped, at, agent.time)
        for at, stamp in enumerate(self._stamps):
            leg = self._legs[first + at]
            if stamp is not before._stamps[at]:
                stamp.time = leg.time + own.get(leg.owner, 0) * rounds
                stamp.path = Leap(skipped, first + at, stamp.time)
        return Fold(min(times) - most, max(times), most * rounds)


class Fold:
    """A skip, which a timeline leaves out. Those that it moved on furthest stood between `earliest` and `at`."""

    def __init__(self, earliest: int, at: int, length: int) -> None:
        self.earliest = earliest
        self.at = at
        self.length = length
        self.before = 0  # the length of all earlier ones


def shown(time: int, folds: list[Fold], count: int) -> int:
    """Returns where a time lies on an axis that leaves out the first `count` folds."""
    limit = time
    for index in range(count - 1, -1, -1):
        fold = folds[index]
        if time - fold.length >= fold.earliest:
            return min(time - fold.length - fold.before, limit)
        limit = min(limit, fold.at - fold.before)
    return limit
