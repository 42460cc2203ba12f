"""Channels, and the protocol by which every op of a circuit fires."""

from enum import Enum
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.walks import name_of
from dmalens_sim.engine.agents import QUANTUM, Agent, Semaphore, Stamp
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.run import Run
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.hazards import Hazard

# What a token of type `none` holds.
NOTHING: Final = "none"

_STEPS_AFTER_THE_RETURN: Final = 5000
_TURNS_TO_SETTLE: Final = 10
_LONGEST_WAIT_FOR_A_TURN: Final = 20_000


class Room(Enum):
    """How much a channel holds."""

    WIRES = 0  # nothing: an op keeps its operands until its results are taken
    ONE = 1  # a token, as in CIRCT's runner
    AMPLE = 2


class CircuitRun(Run):
    def __init__(self, model: Model, limit: int) -> None:
        super().__init__(model, Choices([]), ordered=False, moves_data=True)
        self.limit = limit
        self.on_wires = False
        self.fault: Hazard | None = None
        self.missing = 0  # results that have yet to arrive
        self.asked_at = 0  # when the driver last had something to decide

    def is_spent(self) -> bool:
        driver, steps = self.driver, self.schedule.steps
        if driver is not None and driver.queued and steps > self.asked_at + _LONGEST_WAIT_FOR_A_TURN:
            self.driver_waits_for_rest = False  # a part that runs freely would starve the merges
        return self.fault is not None or steps > self.limit

    def expect(self, more: int) -> None:
        """Once no result is missing, a part that runs freely gets only a little longer."""
        self.missing += more
        if self.missing == 0:
            grace = _STEPS_AFTER_THE_RETURN + _TURNS_TO_SETTLE * len(self.schedule.agents)
            self.limit = min(self.limit, 2 * self.schedule.steps + grace)


class Wire:
    """A wire is one channel of the circuit in a run."""

    def __init__(self, value: Value | None, producer: "Node") -> None:
        self.value = value
        self.producer = producer
        self.consumer = producer
        self.tokens: list[object] = []
        self.filled = Semaphore()
        self.room = Semaphore()
        self.peak = 0
        self.is_endless = False  # made from sources alone
        self.is_steady = False  # and so is offered once, and never used up

    def name(self) -> str:
        return "an unnamed result" if self.value is None else f"`{name_of(self.value)}`"

    def put(self, token: object, stamp: Stamp | None) -> None:
        self.room.take(None, 1)
        self.tokens.append(token)
        self.peak = max(self.peak, len(self.tokens))
        self.filled.give(1, stamp)

    def arrival(self) -> int:
        stamp = self.filled.oldest()
        return 0 if stamp is None else stamp.time


class Node(Agent):
    """A firing reads the operands, offers each result as there is room for it, and only then takes the operands."""

    def __init__(self, run: CircuitRun, op: Op) -> None:
        name = f"{op.results[0].definition.name} = {op.syntax.name}" if op.results else op.syntax.name
        super().__init__(run.schedule, name, op)
        self.owner, self.track = run, "op"
        self.inputs: list[Wire] = []
        self.outputs: list[Wire] = []
        self.latency = 0
        self.holds = False  # has registers, so it lets go of its operands before its results are taken
        self.is_written = True  # and not a fork, sink or port that the text implies
        self.is_strict = True  # gives results only from operands that it takes
        self.firings = 0
        self.is_firing = False
        self.awaited: list[Wire] = []  # while blocked: empty inputs, or if it is firing, full outputs
        self._taken: list[Wire] = []
        self._unsent: list[tuple[Wire, object]] = []
        self._sent: list[Wire] = []
        self._next_cycle = 0
        self.wake()

    def begin(self) -> bool:
        """Take operands and offer results, or block and return False."""
        raise NotImplementedError

    def record_unfinished(self) -> None:
        self.busy.value = self.firings  # A firing is drawn as one cycle, and not all of them may have been recorded.

    def has(self, channels: list[Wire]) -> bool:
        for channel in channels:
            if not channel.tokens:
                self.awaited = [one for one in channels if not one.tokens]
                return channel.filled.block(self)
        return True

    def waits_on(self) -> list[Wire]:
        """It sleeps on the first of `awaited`, so it may not have noticed that others no longer hold it up."""
        if self.done:
            return []
        if self.is_firing:
            return [one for one in self.awaited if one.tokens]
        return [one for one in self.awaited if one in self.outputs or not one.tokens]

    def take(self, channel: Wire) -> object:
        self._wait_for(channel.filled)
        self._taken.append(channel)
        return channel.tokens[0]

    def _wait_for(self, semaphore: Semaphore) -> None:
        stamp = semaphore.oldest()
        if stamp is not None:
            self.learn(stamp)

    def offer(self, index: int, token: object) -> None:
        self._unsent.append((self.outputs[index], token))

    def run(self) -> None:
        for _ in range(QUANTUM):
            if not self.is_firing:
                if not self.begin():
                    return
                self.is_firing = True
                self.time = max(self.time, self._next_cycle)
                self.firings += 1
            if not (self._send() and self._is_taken()):
                return
            if not self._finish():
                self.done = True
                return
        self.wake()

    def _send(self) -> bool:
        unsent, self._unsent = self._unsent, []
        for channel, token in unsent:
            if channel.room.value > 0:
                self._wait_for(channel.room)
                channel.put(token, Stamp(self.id, 0, self.clock, self.time + self.latency))
                self._sent.append(channel)
            else:
                self._unsent.append((channel, token))
                channel.room.block(self)
        if self._unsent:
            self.awaited = [channel for channel, _ in self._unsent]
        return not self._unsent

    def _is_taken(self) -> bool:
        if self.holds or not self.owner.on_wires:
            return True
        for channel in self._sent:
            if channel.tokens and not channel.is_steady:
                self.awaited = [one for one in self._sent if one.tokens and not one.is_steady]
                return channel.room.block(self)
            self._wait_for(channel.room)
        return True

    def _finish(self) -> bool:
        """Returns False if the node would do the same for ever, to no effect."""
        goes_on = False
        for channel in self._taken:
            if not channel.is_steady:
                goes_on = True
                channel.tokens.pop(0)
                channel.filled.take(None, 1)
                channel.room.give(1, Stamp(self.id, 0, self.clock, self.time))
        for channel in self._sent:
            goes_on = goes_on or not channel.is_steady
        self._taken.clear()
        self._sent.clear()
        self.is_firing = False
        self._next_cycle = self.time + 1
        if self.owner.activities is not None and self.is_written:
            self.time += 1
            self.owner.record(self, self.op.syntax.name, self.time - 1)
            self.time -= 1
        return goes_on
