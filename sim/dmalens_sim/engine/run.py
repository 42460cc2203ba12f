"""One run of a network of agents, to the point where none can go on."""

from collections.abc import Callable
from enum import Enum
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import NEVER, Agent, Gauge, Leg, Schedule, Semaphore, Stamp, UndecidedError
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.levels import Level
from dmalens_sim.engine.moments import FOR_EVER, Fold, Moments, shown
from dmalens_sim.engine.regularity import Decisions
from dmalens_sim.engine.steady import Recurrence, Snapshot, SteadyStates, mixed, rounds_after
from dmalens_sim.model.assumptions import Model

MAX_ACTIVITIES: Final = 500_000

_STEPS_BETWEEN_CHECKS: Final = 5000
_STEPS_TRACED_IN_FULL: Final = 50_000
_STEPS_AFTER_THE_END: Final = 200_000
_ITEMS_PER_STEP: Final = 8  # describing so many parts of a state takes as long as a step
_FREE_LOOKING: Final = 2000  # steps that may go into looking for a steady state before any has been earned


class CancelledError(Exception):
    """Nobody wants the answer any more."""


class Ending(Enum):
    AT_REST = 0
    SPINNING = 1  # some agents go round for ever
    OUT_OF_STEPS = 2
    SEEN_BEFORE = 3  # another order of the same choices led to this state


class Doing(Enum):
    WORK = 0
    STALL = 1  # until `cause` has given what it needs
    CHANGE = 2  # the queue or pool `name` gains `amount`
    SKIP = 3  # of `amount` rounds
    END = 4  # where the run left the agent, which was busy for `amount` cycles


class Activity:
    """It is `shown` from one time to another on an axis that leaves out the steady states which were skipped."""

    def __init__(self, track: str, name: str, start: int, end: int) -> None:
        self.track = track
        self.name = name
        self.start = start
        self.end = end
        self.doing = Doing.WORK
        self.shown = (start, end)
        self.agent: Agent | None = None
        self.op: Op | None = None
        self.cause: Agent | None = None
        self.amount = 0


class Elapsed(Gauge):
    """The time of a run that is not timed, so that a skip adds roughly the time of what it skips."""

    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self._schedule = schedule

    def read(self) -> int:
        latest = 0
        for agent in self._schedule.agents:
            latest = max(latest, agent.time)
        return latest + self.value


class Run:
    """The driver, if there is one, moves only when no other agent can.

    What it then finds unfinished is unfinished in every schedule. The clocks say what may be in some.
    """

    def __init__(self, model: Model, choices: Choices, ordered: bool, moves_data: bool) -> None:
        self.model = model
        self.choices = choices
        self.moves_data = moves_data
        self.skips_steady_states = not moves_data
        self.schedule = Schedule(ordered)
        self.driver: Agent | None = None
        self.driver_waits_for_rest = True
        self.semaphores: list[Semaphore] = []  # those that no agent describes
        self.elapsed = Elapsed(self.schedule)
        self.activities: list[Activity] | None = None
        self.levels: list[Level] | None = None  # where the peaks of pools and queues are wanted
        self.folds: list[Fold] = []
        self.states_seen: set[int] = set()  # digests of those at choices, in any run of this design
        self.cancelled: Callable[[], bool] | None = None
        self.decisions = Decisions()  # noted only by a program that is compiled to skip iterations
        self.first_race: Agent | None = None
        self.racers: set[int] = set()  # the ids of the agents that have been chosen between
        self.bias = (-1, 0)  # the id of one that goes first if the number is -1, and last if it is 1
        self.allowance = model.max_steps * (10 if moves_data else 1)  # of one dispatch
        self._budget = self.allowance
        self.at_landmark = False  # The driver has just done something that it has done before.
        self._exact, self._anywhere = SteadyStates(anywhere=False), SteadyStates(anywhere=True)
        self._turns = Recurrence()
        self._looking = 0  # the steps that went into describing states, less what skips have paid back
        self._retired: list[Agent] = []

    def keep_time(self, horizon: int = NEVER) -> None:
        """Makes this a timed run. No agent but the driver begins anything after the horizon."""
        self.schedule.is_timed, self.schedule.horizon = True, horizon
        self._exact.allows_any_times = horizon == NEVER

    def byte_time(self) -> int:
        return self.schedule.parts // self.model.bytes_per_cycle

    def level(self, initial: int) -> Level | None:
        if self.levels is None:
            return None
        self.levels.append(Level(self.schedule, initial))
        return self.levels[-1]

    def is_spent(self) -> bool:
        return self.schedule.steps > self._budget

    def allow(self, steps: int) -> None:
        """Raises the budget, for work that grows only with the length of the text."""
        self._budget += steps
        self.allowance += steps

    def go_on(self, steps: int) -> Ending:
        """Goes on from where it ended, unrecorded, with so many steps, and in the first order of whatever races."""
        self.choices, self.states_seen, self.activities, self.schedule.on_stall = Choices([]), set(), None, None
        self.renew(steps)
        return self._go()

    def renew(self, steps: int) -> None:
        """Lets the driver begin again, with a new budget."""
        self._budget, self.driver_waits_for_rest = self.schedule.steps + steps, True
        self._exact.forget()
        self._anywhere.forget()

    def snapshot(self) -> tuple[object, Snapshot]:
        """Returns the state of all but the driver."""
        gauges: list[Gauge] = []
        key = self._state(gauges, self.driver)
        return key[1:], Snapshot(gauges, None, 0)

    def is_back_at(self, before: tuple[object, Snapshot]) -> bool:
        """Returns whether all but the driver would go on just as they did from that state."""
        gauges: list[Gauge] = []
        key = self._state(gauges, self.driver)
        return key[1:] == before[0] and rounds_after(before[1], Snapshot(gauges, None, 0), gauges) != 0

    def is_settled(self) -> bool:
        """Returns whether the driver sees the furthest that the others can get without it."""
        return self.driver_waits_for_rest and not self.schedule.contenders

    def record(self, agent: Agent, name: str, start: int) -> None:
        if self.activities is not None:
            self._note(Doing.WORK, agent, name, start, agent.time)

    def record_change(self, agent: Agent | None, name: str, op: Op, time: int, amount: int) -> None:
        """Records a change of the agent's queue, or with no agent, of the pool of that name."""
        if self.activities is not None:
            change = self._note(Doing.CHANGE, agent, name, time, time)
            change.op, change.amount = op, amount

    def _record_stall(self, agent: Agent, stamp: Stamp, end: int) -> None:
        agents = self.schedule.agents
        cause = stamp.giver or (agents[stamp.agent] if stamp.agent < len(agents) else None)
        self._note(Doing.STALL, agent, "", agent.time, end).cause = cause

    def shown(self, time: int, folds: int) -> int:
        """Returns the cycle at which a timeline shows a time that was reached after so many skips."""
        return shown(time, self.folds, folds) // self.schedule.parts

    def _note(self, doing: Doing, agent: Agent | None, name: str, start: int, end: int) -> Activity:
        schedule, skipped = self.schedule, self.elapsed.value
        is_seen = schedule.horizon == NEVER or start <= schedule.horizon
        if schedule.horizon != NEVER:
            start, end = min(start, schedule.horizon), min(end, schedule.horizon)
        track, parts = name if agent is None else agent.name, schedule.parts
        activity = Activity(track, name, (start + skipped) // parts, (end + skipped) // parts)
        activity.doing, activity.agent = doing, agent
        activity.shown = (self.shown(start, schedule.folds), self.shown(end, schedule.folds))
        activity.op = None if agent is None else agent.place()
        if self.activities is not None and ((is_seen and len(self.activities) < MAX_ACTIVITIES) or doing is Doing.END):
            self.activities.append(activity)
        return activity

    def retire_all_but_driver(self) -> None:
        """Their ids serve again, so that clocks do not grow with the number of devices that are loaded in turn."""
        schedule = self.schedule
        retired = [agent for agent in schedule.agents if agent is not self.driver]
        for agent in retired:
            agent.done = True
            schedule.first_tick = max(schedule.first_tick, agent.tick + 1)
        if self.activities is not None and len(self._retired) < MAX_ACTIVITIES:
            self._retired += retired
        schedule.agents = [agent for agent in schedule.agents if agent is self.driver]
        self.semaphores, schedule.contenders, schedule.ready, schedule.stamped = [], [], [], []
        self.levels = None if self.levels is None else []
        if self.driver is not None:
            schedule.now = self.driver.time
            schedule.origin = Leg(self.driver.path, self.driver, schedule.now) if schedule.is_timed else None
        self._exact.forget()
        self._anywhere.forget()

    def go(self, again: Callable[[], bool] | None = None) -> Ending:
        """At each end, `again` may start the driver anew, and says whether it has."""
        self.schedule.on_stall = None if self.activities is None else self._record_stall
        ending = self._go()
        while again is not None and ending is not Ending.SEEN_BEFORE and again():
            self.renew(self.allowance)
            ending = self._go()
        for agent in [] if self.activities is None else self._retired + self.schedule.agents:
            agent.record_unfinished()
            self._note(Doing.END, agent, "", agent.time, agent.time).amount = agent.busy.value // self.schedule.parts
        return ending

    def _go(self) -> Ending:
        schedule, driver = self.schedule, self.driver
        next_check = 0
        while not self.is_spent():
            if schedule.steps >= next_check:
                next_check = schedule.steps + _STEPS_BETWEEN_CHECKS
                if self.cancelled is not None and self.cancelled():
                    raise CancelledError
                if driver is not None and driver.done:
                    self._budget = min(self._budget, schedule.steps + _STEPS_AFTER_THE_END)
            if self.at_landmark and not schedule.ready:
                self.at_landmark = False
                self._look_for_repeat(self._anywhere)
            turn, schedule.ready = schedule.ready, []
            if driver is not None and driver.queued and not (turn and self.driver_waits_for_rest):
                turn.append(driver)
            if not turn:
                if not schedule.contenders:
                    return Ending.AT_REST
                if not self._choose():
                    return Ending.SEEN_BEFORE
            digest = 0
            for agent in turn:
                self._run(agent)
                digest = mixed(digest, agent.id + 1024 * agent.position())
            if self._turns.comes_again(digest) and self._is_spinning():
                if driver is not None and driver.queued and self.driver_waits_for_rest:
                    self.driver_waits_for_rest = False
                elif not schedule.contenders:
                    return Ending.SPINNING
                elif not self._choose():
                    return Ending.SEEN_BEFORE
        return Ending.OUT_OF_STEPS

    def _run(self, agent: Agent) -> None:
        agent.queued = False
        self.schedule.steps += 1
        horizon = self.schedule.horizon
        if not agent.done and agent.stuck is None and (horizon == NEVER or agent.time <= horizon or agent.runs_last):
            agent.waiting = None
            try:
                agent.run()
            except UndecidedError as error:
                agent.stuck = error  # the others may not need it

    def _state(self, gauges: list[Gauge], left_out: Agent | None = None) -> tuple[object, ...]:
        key: list[object] = []
        for agent in self.schedule.agents:
            key.append(agent.done)
            if agent is left_out:
                gauges += agent.totals()
            elif not agent.done:
                key.append(agent.queued)
                agent.describe(key, gauges)
        for agent in self.schedule.ready:
            key.append(agent.id)
        key.append(None if self.schedule.chosen is None else self.schedule.chosen.id)
        for semaphore in self.semaphores:
            key.append(semaphore.value)
        self.schedule.steps += (len(key) + 2 * len(gauges)) // _ITEMS_PER_STEP
        return tuple(key)

    def _is_spinning(self) -> bool:
        """Skips ahead, if it can, and returns whether some agents would go round for ever."""
        is_endless = self._look_for_repeat(self._exact) == FOR_EVER
        return is_endless and bool(self.schedule.ready or (self.driver is not None and self.driver.queued))

    def _look_for_repeat(self, steady: SteadyStates) -> int:
        """Returns the rounds that were skipped."""
        schedule, steps = self.schedule, self.schedule.steps
        is_traced = self.activities is not None and steps < _STEPS_TRACED_IN_FULL
        if not self.skips_steady_states or is_traced or self._looking > _FREE_LOOKING + steps // 3:
            return 0
        gauges: list[Gauge] = [] if schedule.is_timed else [self.elapsed]
        state = (self._state(gauges, self.driver if steady.anywhere else None), len(self.choices.taken))
        key, moments = self._with_times(state, gauges)
        cost, fold = schedule.steps - steps, Fold(0, self.elapsed.read(), 0)
        fold.before = self.elapsed.value
        rounds = steady.observe(key, gauges, self.driver, steps, moments)
        # A look that fails also pays for what the driver tried.
        self._looking += cost - min(steady.steps_saved, 8 * cost) if rounds > 0 else schedule.steps - steps
        if rounds > 0:
            after = Snapshot(gauges, self.driver, steps)
            after.moments = self._with_times(state, [])[1]
            steady.remember(key, after)
            fold.length = self.elapsed.value - fold.before
            self._add_fold(steady.fold or fold, rounds)
        return rounds

    def _with_times(self, state: tuple[object, ...], gauges: list[Gauge]) -> tuple[tuple[object, ...], Moments | None]:
        if not self.schedule.is_timed:
            return state, None
        key: list[object] = [state]
        moments = Moments(self.schedule, self.levels or [], key, gauges)
        self.schedule.steps += (len(key) + 2 * moments.size()) // _ITEMS_PER_STEP
        return tuple(key), moments

    def _add_fold(self, fold: Fold, rounds: int) -> None:
        if self.activities is None:
            return
        if self.schedule.is_timed:
            fold.before = self.folds[-1].before + self.folds[-1].length if self.folds else 0
            self.folds.append(fold)
        parts = self.schedule.parts
        skip = Activity("steady state", f"{rounds} more rounds", fold.at // parts, (fold.at + fold.length) // parts)
        skip.doing, skip.amount, at = Doing.SKIP, rounds, (fold.at - fold.before) // parts
        skip.shown = (at, at)
        self.activities.append(skip)

    def _choose(self) -> bool:
        """Let one contender go first. False if the state is one that another run goes on from."""
        schedule, choices = self.schedule, self.choices
        contenders, schedule.contenders = sorted(schedule.contenders, key=self._precedence), []
        first = 0
        if len(contenders) > 1:
            self.first_race = self.first_race or contenders[0]
            self.racers.update([agent.id for agent in contenders])
            if len(choices.taken) >= len(choices.script) and not schedule.is_timed and not self._is_new():
                return False
            first = choices.pick(len(contenders))
        schedule.chosen = contenders[first]
        for agent in [contenders[first], *contenders]:
            agent.wake()
        return True

    def _precedence(self, agent: Agent) -> tuple[int, int, int, int]:
        """The first of each choice is the earliest by the estimated times, unless `bias` says otherwise."""
        free = None if agent.waiting is None else agent.waiting.oldest()
        bias = self.bias[1] if agent.id == self.bias[0] else 0
        return bias, max(agent.time, 0 if free is None else free.time), agent.time, agent.id

    def _is_new(self) -> bool:
        gauges: list[Gauge] = []
        key = self._state(gauges)
        # Plain gauges are statistics.
        state = hash(repr((_portable(key), [gauge.read() for gauge in gauges if type(gauge) is not Gauge])))
        is_new = state not in self.states_seen
        self.states_seen.add(state)
        return is_new


def _portable(part: object) -> object:
    """Returns a state without the objects that each run makes anew."""
    if isinstance(part, tuple):
        return tuple([_portable(inner) for inner in part])
    return part if part is None or isinstance(part, (int, float, str)) else None
