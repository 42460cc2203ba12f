"""Joins and distributes as older compilers lowered them.

They gave all the slices of an object one pair of locks: each slice's channel takes
and gives 1, and the combined side takes and gives as many as there are slices.
Strictly, one slice could then overtake another. The compiler relied on their
keeping in step, and so does this, by giving each slice its own share of the count.
"""

from dmalens_sim.engine.agents import Agent, Semaphore
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.locks import Lock

Habit = tuple[Lock, int, Lock, int]  # what every descriptor of a channel takes, and gives


def _habit(agent: Agent) -> Habit | None:
    chain = agent.jobs[0].chain if isinstance(agent, DmaChannel) and agent.jobs else []
    uses = [(one.acquire, one.release) for one in chain]
    habits = {(take.lock, take.value, give.lock, give.value) if take and give else None for take, give in uses}
    return habits.pop() if len(habits) == 1 else None


def share_out(taken: Lock, slices: list[Agent], acquirers: dict[Semaphore, list[Agent]]) -> list[Semaphore]:
    """Splits a lock whose acquirers, `slices`, are those of a join or distribute. Returns the new semaphores."""
    habit, count = _habit(slices[0]), len(slices)
    if habit is None or habit[1] != 1 or habit[3] != 1 or any(_habit(agent) != habit for agent in slices):
        return []
    given = habit[2]
    combined = acquirers.get(given.count, [])
    if len(combined) != 1 or _habit(combined[0]) != (given, count, taken, count) or taken.count.providers != combined:
        return []
    if taken.count.value % count or given.count.value % count or len(given.count.providers) != count:
        return []
    for agent in slices:
        for lock in (taken, given):
            lock.lanes[agent] = Semaphore(lock.count.value // count, lock)
            lock.lanes[agent].providers = [agent] if lock is given else combined
    return [*taken.lanes.values(), *given.lanes.values()]
