"""Hardware locks, as semaphores."""

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import Agent, Semaphore


class Lock:
    """A counter, or a binary lock, which is free with the value 0 or 1, or else held."""

    def __init__(self, op: Op, name: str, initial: int, limit: int | None, binary: bool = False) -> None:
        self.op = op
        self.name = name
        self.limit = limit  # None for a lock that the compiler sizes
        self.count = Semaphore(int(initial == 1) if binary else initial, self)
        self.zero = Semaphore(int(initial == 0), self) if binary else None
        self.lanes: dict[Agent, Semaphore] = {}  # where each of several agents has its own share of the count
        self.was_matched = False  # An acquire of an exact value has passed.
        self.overflowed_by: Op | None = None
        self.overfull: list[Agent] = []  # held back from taking it past its limit

    def semaphore(self, value: int) -> Semaphore:
        return self.zero if self.zero is not None and value == 0 else self.count

    def value(self, agent: Agent | None = None) -> int:
        """Returns its count, or that agent's share of it."""
        own = None if agent is None else self.lanes.get(agent)
        lanes = list(self.lanes.values()) if own is None else [own]
        return sum([lane.value for lane in lanes]) if lanes else self.count.value

    def try_acquire(self, agent: Agent, value: int, exact: bool) -> bool:
        if self.zero is not None:
            return self.semaphore(value).try_take(agent, 1)
        if self.lanes:
            lanes = self._lanes_of(agent)
            for lane in lanes:
                if lane.value == 0:
                    return lane.block(agent)
            for lane in lanes:
                lane.take(agent, 1)
            return True
        if exact:
            if self.count.value != value and not self.count.unmodelled_peer:
                return self.count.block(agent)
            self.count.observe(agent, value)
            self.was_matched = True
            return True
        if not self.count.try_take(agent, value):
            return False
        if self.overfull:
            self.overfull.clear()
            self.count.wake_waiters()
        return True

    def try_release(self, agent: Agent, value: int, op: Op) -> bool:
        """A release past the limit waits, to learn whether any schedule avoids it."""
        if self.zero is not None:
            self.set(agent, value)
        elif self.lanes:
            stamp = agent.stamp()
            for lane in self._lanes_of(agent):
                lane.give(1, stamp)
        elif self.limit is not None and self.count.value + value > self.limit and not self.count.unmodelled_peer:
            self.overflowed_by = self.overflowed_by or op
            if agent not in self.overfull:
                self.overfull.append(agent)
            return self.count.block(agent)
        else:
            self.count.give(value, agent.stamp())
        return True

    def _lanes_of(self, agent: Agent) -> list[Semaphore]:
        """An agent without a lane of its own uses one unit of each."""
        own = self.lanes.get(agent)
        return list(self.lanes.values()) if own is None else [own]

    def set(self, agent: Agent, value: int) -> None:
        self.count.take(None, self.count.value)
        if self.zero is not None:
            self.zero.take(None, self.zero.value)
        self.semaphore(value).give(value if self.zero is None else 1, agent.stamp())
        self.count.wake_waiters()


class LockUse:
    def __init__(self, op: Op, lock: Lock, value: int, exact: bool = False) -> None:
        self.op = op
        self.lock = lock
        self.value = value
        self.exact = exact  # wait for this very value, and take nothing
