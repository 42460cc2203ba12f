"""Agents, and the semaphores that are all they share.

A lock, a stream's data, a stream's room, a token queue and a task queue are each
a semaphore. Every unit carries the stamp of whoever gave it, so taking it tells
the taker what happened before, and when.
"""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.clocks import Clock, merged, tick_of

# How far an agent goes before the others get a turn, if nothing blocks it.
QUANTUM: Final = 16


class UndecidedError(Exception):
    """The file does not say enough to go on."""

    def __init__(self, op: Op, reason: str) -> None:
        super().__init__(reason)
        self.op = op
        self.reason = reason


class Stamp:
    def __init__(self, agent: int, tick: int, clock: Clock, time: int) -> None:
        self.agent = agent
        self.tick = tick
        self.clock = clock
        self.time = time


class Gauge:
    """A number that may differ between two states that otherwise repeat."""

    def __init__(self, value: int = 0) -> None:
        self.value = value
        self.epoch = 0  # changes whenever it is set anew, so that it is not merely counting

    def read(self) -> int:
        return self.value

    def rounds_left(self, before: int, now: int) -> int | None:
        """Returns how often the same change can happen again to no other effect. None if there is no end to it."""
        return None

    def advance(self, change: int) -> None:
        self.value += change


class Countdown(Gauge):
    def rounds_left(self, before: int, now: int) -> int | None:
        return now // (before - now) - 1 if now < before else 0


class Schedule:
    """Who runs next."""

    def __init__(self, ordered: bool) -> None:
        self.ordered = ordered  # whether clocks are kept
        self.agents: list[Agent] = []  # by id; those of a device that has been replaced are gone
        self.first_tick = 0  # of a new agent, beyond any that was heard from an earlier one of its id
        self.ready: list[Agent] = []
        self.contenders: list[Agent] = []  # each could take something that another may want
        self.chosen: Agent | None = None
        self.steps = 0
        self.on_stall: Callable[[Agent, Stamp], None] | None = None


class Agent:
    def __init__(self, schedule: Schedule, name: str, op: Op) -> None:
        self.schedule = schedule
        self.name = name
        self.op = op
        self.track = ""  # "sequence", "core" or "op" for a timeline; a channel has none
        self.site = ""  # the tile or unit that it belongs to, for pictures
        self.id = len(schedule.agents)
        schedule.agents.append(self)
        self.clock: Clock = []
        self.tick = schedule.first_tick
        self.time = 0
        self.busy = Gauge()
        self.queued = False
        self.runs_last = False  # only when no other can
        self.done = False
        self.waiting: Semaphore | None = None
        self.stuck: UndecidedError | None = None

    def run(self) -> None:
        """Go on until blocked, or for one quantum."""
        raise NotImplementedError

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        """Add all that decides what it will do."""
        raise NotImplementedError

    def position(self) -> int:
        """Returns a cheap hint of where it is, which must repeat when its state does."""
        return 0

    def mark(self) -> object:
        """Returns what a driver needs to know of this moment, if it is to `skip` from here later."""
        return None

    def skip(self, mark: object, rounds: int, anywhere: bool) -> int:
        """Tells a driver that all has come round since the mark, and returns how many of the rounds it lets pass.

        With `anywhere`, that is known only of the other agents.
        """
        return rounds

    def place(self) -> Op:
        """Returns the op that it is running or blocked at."""
        return self.op

    def record_unfinished(self) -> None:
        """The run is over."""

    def wake(self) -> None:
        if not self.queued:
            self.queued = True
            if not self.runs_last:
                self.schedule.ready.append(self)

    def spend(self, cycles: int) -> None:
        self.time += cycles
        self.busy.value += cycles

    def stamp(self) -> Stamp:
        self.tick += 1
        return Stamp(self.id, self.tick, self.clock, self.time)

    def knows(self, agent: int, tick: int) -> bool:
        """Returns whether that tick of that agent happens before the present, in every schedule."""
        return agent == self.id or tick_of(self.clock, agent) >= tick

    def learn(self, stamp: Stamp) -> None:
        if stamp.time > self.time:
            if self.schedule.on_stall is not None:
                self.schedule.on_stall(self, stamp)
            self.time = stamp.time
        if self.schedule.ordered and not self.knows(stamp.agent, stamp.tick):
            self.clock = merged(self.clock, stamp.clock, stamp.agent, stamp.tick)


class _Units:
    def __init__(self, amount: int, stamp: Stamp | None) -> None:
        self.amount = amount
        self.stamp = stamp


class Semaphore(Countdown):
    def __init__(self, value: int = 0, meaning: object = None) -> None:
        super().__init__(value)
        self.meaning = meaning  # for the front end, when it explains a wait
        self.providers: list[Agent] = []
        self.unmodelled_peer = False  # its other end is not in the file, and is taken to keep up
        self.contended = False
        self._units = [_Units(value, None)] if value else []
        self._waiters: list[Agent] = []

    def give(self, amount: int, stamp: Stamp | None) -> None:
        if amount > 0 and not self.unmodelled_peer:
            self.value += amount
            self.epoch += 1
            self._units.append(_Units(amount, stamp))
            self.wake_waiters()

    def wake_waiters(self) -> None:
        if self._waiters:
            for waiter in self._waiters:
                waiter.wake()
            self._waiters.clear()

    def block(self, agent: Agent) -> bool:
        """Makes the agent wait here. It returns False, which is what a blocked step returns."""
        agent.waiting = self
        if agent not in self._waiters:
            self._waiters.append(agent)
        return False

    def try_take(self, agent: Agent, amount: int) -> bool:
        if self.unmodelled_peer:
            return True
        if self.value < amount:
            return self.block(agent)
        if self.contended:
            schedule = agent.schedule
            if schedule.chosen is not agent:
                agent.waiting = self
                if agent not in schedule.contenders:
                    schedule.contenders.append(agent)
                return False
            schedule.chosen = None
        self.take(agent, amount)
        return True

    def take(self, agent: Agent | None, amount: int) -> None:
        """Takes the oldest units. With no agent, nobody learns of them."""
        self.value -= amount
        grants = self._units
        while amount > 0:
            grant = grants[0]
            if agent is not None and grant.stamp is not None:
                agent.learn(grant.stamp)
            if grant.amount > amount:
                grant.amount -= amount
                return
            amount -= grant.amount
            grants.pop(0)

    def oldest(self) -> Stamp | None:
        return self._units[0].stamp if self._units else None

    def observe(self, agent: Agent, amount: int) -> None:
        """Learn of the oldest units, and leave them."""
        for grant in self._units:
            if amount > 0 and grant.stamp is not None:
                agent.learn(grant.stamp)
            amount -= grant.amount

    def advance(self, change: int) -> None:
        self.take(None, -change)
