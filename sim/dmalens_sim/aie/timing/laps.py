"""One timed run of a design whose verdict is known."""

from typing import Final

from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.run.pools import PoolLock
from dmalens_sim.aie.run.runs import Runs
from dmalens_sim.aie.run.wiring import Buffering
from dmalens_sim.aie.timing.depths import Depths, Groups
from dmalens_sim.aie.timing.kinds import FifoEnd
from dmalens_sim.engine.agents import NEVER, Leg
from dmalens_sim.engine.paths import Shares, follow
from dmalens_sim.engine.run import Ending
from dmalens_sim.model.assumptions import Model

_MORE_BUDGETS: Final = 3  # A state with its times takes longer to compare, and to come round.


class Lap:
    def __init__(
        self, runs: Runs, model: Model | None = None, horizon: int = NEVER, measures: bool = False, traced: bool = False
    ) -> None:
        """The horizon is in parts of a cycle."""
        run = self.run = runs.new_run(Buffering.REAL, [], model)
        self._runs = runs
        run.keep_time(horizon)
        run.allow(_MORE_BUDGETS * run.allowance)
        run.levels, run.activities = [] if measures else None, [] if traced else None
        self.ending, self.host, self.network = runs.go(run, Buffering.REAL, [])
        runs.steps += run.schedule.steps
        agents = run.schedule.agents
        self.last = self.host or max(agents, key=lambda agent: agent.time, default=None)
        self.end = 0 if self.last is None else self.last.time
        self.is_whole = self.ending is Ending.AT_REST if self.host is None else self.host.done
        self.has_overhang = self.ending is not Ending.AT_REST or any(agent.time > self.end for agent in agents)

    def run_devices(self) -> list[CompiledDevice]:
        loaded = [] if self.host is None else list(self.host.traffic.paces)
        return [self._runs.compiled(device) for device in loaded] or [self.network.compiled]

    def cycles(self) -> int:
        return self.end // self.run.schedule.parts

    def shares(self, passed: list[Leg] | None = None) -> Shares:
        shares = Shares()
        if self.last is not None:
            follow(Leg(self.last.path, self.last, self.end), {}, shares, passed)
        return shares

    def tight_pools(self) -> set[FifoEnd]:
        """Returns the pools in which the critical path waits for a free object. More in any other gain nothing."""
        locks = [via for via in self.shares().vias if isinstance(via, PoolLock) and not via.counts_full]
        return {(lock.pool.fifo.op, lock.pool.end) for lock in locks}


def lap_with(runs: Runs, groups: Groups, depths: Depths) -> Lap:
    with groups.applied(depths):
        return Lap(runs)
