"""Searches the depths of a device's fifos, with a timed run for each that it tries.

Only a pool in which the critical path waits for a free object can gain from another, so the search follows that path.
"""

from typing import Final

from dmalens_sim.aie.run.explain import involved
from dmalens_sim.aie.run.pools import PoolLock
from dmalens_sim.aie.run.runs import Runs
from dmalens_sim.aie.run.wiring import Buffering
from dmalens_sim.aie.timing.depths import Depths, Groups
from dmalens_sim.aie.timing.kinds import FifoEnd
from dmalens_sim.aie.timing.laps import lap_with
from dmalens_sim.engine.agents import Agent

# Times that differ by one part in so many count as the same, so that no memory is spent on a gain too small to tell.
_RESOLUTION: Final = 200
_PATIENCE: Final = 3  # rounds of deepening that may gain nothing, as one tight pool can hide another


class Search:
    """The time of a device is that of all its entry points together."""

    def __init__(self, entries: list[Runs], groups: Groups, steps: int) -> None:
        self.groups = groups
        self.was_cut_short = False
        self._entries = entries
        self._last_step = self._steps() + steps
        self._laps: dict[Depths, tuple[int | None, set[FifoEnd]]] = {}
        self._hangs: dict[Depths, set[FifoEnd] | None] = {}

    def tries(self) -> int:
        return len(self._laps) + len(self._hangs)

    def _steps(self) -> int:
        return sum([runs.steps for runs in self._entries])

    def _is_spent(self) -> bool:
        self.was_cut_short = self._steps() > self._last_step
        return self.was_cut_short

    def cycles(self, depths: Depths) -> int | None:
        """Returns None if the design does not complete with those depths."""
        if depths not in self._laps:
            laps = [lap_with(runs, self.groups, depths) for runs in self._entries]
            cycles = sum([lap.cycles() for lap in laps]) if all(lap.is_whole for lap in laps) else None
            self._laps[depths] = (cycles, {pool for lap in laps for pool in lap.tight_pools()})
        return self._laps[depths][0]

    def _is_within(self, depths: Depths, limit: int) -> bool:
        cycles = self.cycles(depths)
        return cycles is not None and cycles <= limit

    def _time(self, depths: Depths) -> int:
        return self.cycles(depths) or 0

    def fastest(self, may_shrink: bool) -> list[Depths]:
        """Returns the best depths, and then more cautious ones. With `may_shrink`, a pool may get fewer than it has."""
        groups = self.groups
        floor = tuple([group.least for group in groups.all]) if may_shrink else groups.written
        best = self._deepened(groups.written)
        while True:
            traded = self._traded(best, floor)
            if traded is None:
                break
            best = self._deepened(traded)
        limit = min(self._time(best) + self._time(best) // _RESOLUTION, self._time(groups.written))
        cautious = self._shrunk(best, tuple(map(min, groups.written, best)), limit)
        return list(dict.fromkeys([self._shrunk(cautious, floor, limit), cautious]))

    def _deepened(self, depths: Depths) -> Depths:
        best, times = depths, [self._time(depths)]
        while len(times) <= _PATIENCE or (times[-1 - _PATIENCE] - times[-1]) * _RESOLUTION > times[-1]:
            deeper = self.groups.deeper(depths, self._laps[depths][1])
            if deeper == depths or self._is_spent() or self.cycles(deeper) is None:
                break
            depths = deeper
            times.append(self._time(depths))
            best = depths if times[-1] < self._time(best) else best
        return best

    def _traded(self, depths: Depths, floor: Depths) -> Depths | None:
        """Returns faster depths in which a tight pool that has no room takes some from another."""
        groups, limit = self.groups, self._time(depths) - self._time(depths) // _RESOLUTION - 1
        for at, group in enumerate(groups.all):
            more = groups.with_change(depths, at, 1) if group.is_among(self._laps[depths][1]) else None
            for other in range(len(depths)) if more is not None and groups.shortage(more) else []:
                trade = more if other != at else None
                while trade is not None and groups.shortage(trade):
                    trade = groups.with_change(trade, other, -1) if trade[other] > floor[other] else None
                if (
                    trade is not None
                    and not self._is_spent()
                    and self._is_within(trade, limit)
                    and self._is_safe(trade)
                ):
                    return trade
        return None

    def _is_safe(self, depths: Depths) -> bool:
        """Fewer objects than are written must do without any buffering in the streams."""
        is_deeper = all(depth >= written for depth, written in zip(depths, self.groups.written, strict=True))
        return is_deeper or self._full_pools(depths) is None

    def _shrunk(self, depths: Depths, floor: Depths, limit: int | None) -> Depths:
        """Takes objects away, the largest first, while it completes within the limit."""
        groups = self.groups
        for at in sorted(range(len(depths)), key=lambda at: -groups.all[at].bytes_of_an_object()):
            least = floor[at]
            is_first = True
            while least < depths[at] and not self._is_spent():
                # Most pools cannot spare one object, and of the others many can spare all that they were given.
                middle = depths[at] - 1 if is_first else (least + depths[at] - 1) // 2
                fewer, is_first = groups.with_change(depths, at, middle - depths[at]), False
                if fewer is not None and self._serves(fewer, limit):
                    depths = fewer
                else:
                    least = middle + 1
        return depths

    def _serves(self, depths: Depths, limit: int | None) -> bool:
        if limit is None:
            return self._full_pools(depths) is None
        return self._is_within(depths, limit) and self._is_safe(depths)

    def _full_pools(self, depths: Depths) -> set[FifoEnd] | None:
        """Returns the pools that a hang waits for room in, or None if it completes however little streams hold."""
        if depths not in self._hangs:
            self._hangs[depths] = None
            for runs in self._entries:
                run = runs.new_run(Buffering.LEAST, [])
                with self.groups.applied(depths):
                    host = runs.go(run, Buffering.LEAST, [])[1]
                runs.steps += run.schedule.steps
                if host is not None and not host.done:
                    self._hangs[depths] = _full(involved(host))
        return self._hangs[depths]

    def least_that_complete(self) -> Depths | None:
        """Doubles the pools that a hang involves, as far as they fit, and then takes back what it can."""
        groups, depths = self.groups, self.groups.written
        while (full := self._full_pools(depths)) is not None:
            before = depths
            for _ in range(max([depths[at] for at, group in enumerate(groups.all) if group.is_among(full)], default=0)):
                depths = groups.deeper(depths, full)
            if self._is_spent():
                return None
            if depths == before:
                return self._one_alone(full)
        return self._shrunk(depths, groups.written, None)

    def _one_alone(self, full: set[FifoEnd]) -> Depths | None:
        """Pools that grew in step may have taken the room that one of them needs."""
        groups = self.groups
        for group in [group for group in groups.all if group.is_among(full)]:
            depths, own = groups.written, {(fifo.op, end) for fifo, end in group.pools}
            while (deeper := groups.deeper(depths, own)) != depths:
                depths = deeper
            if not self._is_spent() and self._full_pools(depths) is None:
                return self._shrunk(depths, groups.written, None)
        return None


def _full(agents: list[Agent]) -> set[FifoEnd]:
    locks = [agent.waiting.meaning for agent in agents if agent.waiting is not None]
    pools = [lock.pool for lock in locks if isinstance(lock, PoolLock)]
    # A core that asks for more than a pool can hold waits for full objects.
    return {(pool.fifo.op, pool.end) for pool in pools if any(lock.value() == 0 for lock in pool.free)}
