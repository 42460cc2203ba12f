"""The critical path of a timed run: who was at work in each moment that its end had to wait for."""

from dmalens_sim.engine.agents import Agent, Leg


class Shares:
    """The time of a path by agent, and the meanings of the semaphores through which it leads."""

    def __init__(self) -> None:
        self.times: dict[Agent, int] = {}
        self.vias: dict[object, None] = {}
        self.total = 0

    def give(self, owner: Agent, time: int) -> None:
        self.times[owner] = self.times.get(owner, 0) + time
        self.total += time

    def add(self, other: "Shares", times: int) -> None:
        for owner, time in other.times.items():
            self.give(owner, time * times)
        self.vias.update(other.vias)


class Replay(Leg):
    """A stretch that went just as an earlier one did."""

    def __init__(self, before: Leg | None, owner: Agent, time: int, shares: Shares) -> None:
        super().__init__(before, owner, time)
        self.shares = shares


class SkippedRound:
    """The paths of all the times in a state, at the start and at the end of a round that is skipped `count` times."""

    def __init__(self, starts: list[Leg], ends: list[Leg], count: int) -> None:
        self.starts = starts
        self.ends = ends
        self.count = count


class Leap(Leg):
    """The path of one of those times, through the skipped rounds. It is followed only if it is the critical one."""

    def __init__(self, skipped: SkippedRound, index: int, time: int) -> None:
        super().__init__(skipped.ends[index], skipped.ends[index].owner, time)
        self.skipped = skipped
        self.index = index


def follow(last: Leg, stops: dict[Leg, int], shares: Shares, passed: list[Leg] | None = None) -> Leg | None:
    """Adds up the path that ends there, back to one of the stops or to its start. Returns that stop."""
    leg: Leg | None = last
    while leg is not None and leg not in stops:
        before = leg.before
        if isinstance(leg, Leap):
            before = _through(leg, shares)
        elif isinstance(leg, Replay):
            shares.add(leg.shares, 1)
        else:
            shares.give(leg.owner, leg.time - (0 if before is None else before.time))
            shares.vias[leg.via] = None
            if passed is not None:
                passed.append(leg)
        leg = before
    return leg


def _through(leap: Leap, shares: Shares) -> Leg:
    """Each time of a round's end comes from one of its start. Going back, the path soon comes round to the same."""
    ends, left, at = leap.skipped.ends, leap.skipped.count, leap.index
    stops, total = {leg: index for index, leg in enumerate(leap.skipped.starts)}, shares.total
    seen: list[int] = []
    rounds: list[Shares] = []
    while left and at not in seen:
        one = Shares()
        start = follow(ends[at], stops, one)
        if start is None:
            break
        shares.add(one, 1)
        seen.append(at)
        rounds.append(one)
        at, left = stops[start], left - 1
    if left and at in seen:
        first = seen.index(at)
        laps, rest = divmod(left, len(seen) - first)
        for offset, one in enumerate(rounds[first:]):
            shares.add(one, laps + int(offset < rest))
        at = seen[first + rest]
    # What is left is the progress of one long transfer.
    shares.give(ends[at].owner, leap.time - ends[at].time - (shares.total - total))
    return ends[at]
