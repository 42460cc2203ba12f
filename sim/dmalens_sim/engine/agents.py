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
NEVER: Final = -1


class UndecidedError(Exception):
    """The file does not say enough to go on."""

    def __init__(self, op: Op, reason: str) -> None:
        super().__init__(reason)
        self.op = op
        self.reason = reason


class Leg:
    """The last stretch of the path that sets a time: `owner` was at work from the end of the one `before` it."""

    def __init__(self, before: "Leg | None", owner: "Agent", time: int, via: object = None) -> None:
        self.before = before
        self.owner = owner
        self.time = time
        self.via = via  # the meaning of the semaphore through which it led on to another agent
        self.folds = owner.schedule.folds


class Stamp:
    def __init__(self, agent: int, tick: int, clock: Clock, time: int) -> None:
        self.agent = agent
        self.tick = tick
        self.clock = clock
        self.time = time
        self.pace = 0  # On a stream, `time` is that of the first byte, and each of the others comes so much later.
        self.giver: Agent | None = None  # These two are known only in a timed run.
        self.path: Leg | None = None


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


class Wait(Gauge):
    """How long one agent has stood still for another, and at which steps it last heard of it and was held up by it."""

    def __init__(self) -> None:
        super().__init__()
        self.heard_at = self.held_at = -1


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
        self.on_stall: Callable[[Agent, Stamp, int], None] | None = None
        self.parts = 1  # of a cycle, in which all times are counted
        self.now = 0  # when a new agent begins
        # A timed run gives the times that a run of single bytes would, whatever is skipped.
        self.is_timed = False
        self.origin: Leg | None = None  # the path that leads to `now`
        self.horizon = NEVER  # Nothing after it is counted.
        self.stamped: list[Semaphore] = []  # those that have been given a time
        self.folds = 0  # how often it has skipped

    def before_horizon(self, start: int, end: int) -> int:
        """Returns how much of that stretch is counted."""
        return end - start if self.horizon == NEVER or end <= self.horizon else max(self.horizon - start, 0)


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
        self.time = schedule.now
        self.busy = Gauge()
        self.reaction = 0  # how long after a stamp's time it can go on
        self.path = schedule.origin
        self.waits: dict[Agent, Wait] = {}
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

    def totals(self) -> list[Gauge]:
        """Returns what a skip must add to, even if it leaves the agent's own state out."""
        return [self.busy]

    def keep_times(self, key: list[object], gauges: list[Gauge], stamps: list[Stamp]) -> None:
        """Adds what decides only when it acts, and the stamps that it keeps outside any semaphore."""

    def move_on(self, since: int, change: int) -> None:
        """Goes forward in time, by a number of the rounds that it has gone once `since` that time."""
        self.time += change

    def record_unfinished(self) -> None:
        """The run is over."""

    def wake(self) -> None:
        if not self.queued:
            self.queued = True
            if not self.runs_last:
                self.schedule.ready.append(self)

    def spend(self, cycles: int) -> None:
        self.work(cycles * self.schedule.parts)

    def work(self, parts: int) -> None:
        self.busy.value += self.schedule.before_horizon(self.time, self.time + parts)
        self.time += parts

    def stamp(self) -> Stamp:
        self.tick += 1
        return self.stamp_of(self.tick, self.clock)

    def moment(self) -> Stamp:
        """Returns a stamp that tells the time, and orders nothing."""
        return self.stamp_of(0, [])

    def stamp_of(self, tick: int, clock: Clock) -> Stamp:
        stamp = Stamp(self.id, tick, clock, self.time)
        if self.schedule.is_timed:
            stamp.giver, stamp.path = self, self.path
        return stamp

    def flowing(self, pace: int, ahead: int = 0) -> Stamp:
        """Returns the stamp of bytes that begin to move now, or so many bytes from now."""
        stamp = self.stamp()
        stamp.pace, stamp.time = pace, stamp.time + ahead * pace
        return stamp

    def knows(self, agent: int, tick: int) -> bool:
        """Returns whether that tick of that agent happens before the present, in every schedule."""
        return agent == self.id or tick_of(self.clock, agent) >= tick

    def learn(self, stamp: Stamp, lag: int = 0, delay: int = 0, via: object = None) -> None:
        self.wait_for(stamp, stamp.time + lag, delay, via)
        if self.schedule.ordered and not self.knows(stamp.agent, stamp.tick):
            self.clock = merged(self.clock, stamp.clock, stamp.agent, stamp.tick)

    def wait_for(self, stamp: Stamp, time: int, delay: int, via: object) -> None:
        """Goes on no sooner than `delay` after that time. It counts as busy during the delay."""
        schedule, giver, ready = self.schedule, stamp.giver, time + delay + self.reaction
        if giver is not None:
            wait = self.waits.get(giver) or self.waits.setdefault(giver, Wait())
            wait.heard_at = schedule.steps
            if ready > self.time:
                wait.held_at, self.path = schedule.steps, Leg(stamp.path, giver, time, via)
                wait.value += schedule.before_horizon(self.time, max(time, self.time))
        if time > self.time:
            if schedule.on_stall is not None:
                schedule.on_stall(self, stamp, time)
            self.time = time
        if ready > self.time:
            self.work(ready - self.time)


class _Units:
    def __init__(self, amount: int, stamp: Stamp | None) -> None:
        self.amount = amount
        self.stamp = stamp
        self.lag = 0  # of the first that is left, behind the stamp


class Semaphore(Countdown):
    def __init__(self, value: int = 0, meaning: object = None) -> None:
        super().__init__(value)
        self.meaning = meaning  # for the front end, when it explains a wait
        self.providers: list[Agent] = []
        self.unmodelled_peer = False  # its other end is not in the file, and is taken to keep up
        self.contended = False
        self.delay = 0  # that a unit takes to reach its taker
        self._is_stamped = False
        self._units = [_Units(value, None)] if value else []
        self._waiters: list[Agent] = []

    def give(self, amount: int, stamp: Stamp | None) -> None:
        if amount > 0 and not self.unmodelled_peer:
            self.value += amount
            self.epoch += 1
            self._units.append(_Units(amount, stamp))
            if not self._is_stamped and stamp is not None and stamp.giver is not None:
                self._is_stamped = True
                stamp.giver.schedule.stamped.append(self)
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

    def take(self, agent: Agent | None, amount: int, pace: int = 0) -> None:
        """Takes the oldest units, of which the agent needs one every `pace`. With no agent, nobody learns of them."""
        self.value -= amount
        grants, done = self._units, 0
        while done < amount:
            grant = grants[0]
            stamp = grant.stamp
            if agent is not None and stamp is not None:
                agent.learn(stamp, grant.lag - done * pace, self.delay, self.meaning)
            if grant.amount > amount - done:
                grant.amount -= amount - done
                grant.lag += 0 if stamp is None else (amount - done) * stamp.pace
                return
            done += grant.amount
            grants.pop(0)

    def wait_for_first(self, agent: Agent) -> None:
        stamp = self.oldest()
        if stamp is not None:
            agent.wait_for(stamp, stamp.time + self._units[0].lag, self.delay, self.meaning)

    def in_time(self, start: int, pace: int, most: int) -> int:
        """Returns how many units a taker gets without a stall, if it needs the first at `start`."""
        done = 0
        for grant in self._units:
            stamp = grant.stamp
            if done >= most or (stamp is not None and stamp.time + grant.lag + self.delay > start + done * pace):
                break
            done += grant.amount
        return min(done, most)

    def keep_times(self, key: list[object], stamps: list[Stamp], lags: list[int]) -> None:
        """The amount of the oldest units follows from the value, which may be counting down."""
        for at, grant in enumerate(self._units):
            key.append(grant.amount if at else 0)
            key.append(grant.stamp is None)
            if grant.stamp is not None:
                stamps.append(grant.stamp)
                lags.append(grant.lag)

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
