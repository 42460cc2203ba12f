"""The one race detector. Two accesses race if they are sure to share a byte, one writes, and nothing orders them.

What orders them is up to the kind of access: vector clocks here, and a wait or a barrier in a function.
"""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.memory import Memory
from dmalens_sim.engine.regularity import SAME_SIGN, Decisions
from dmalens_sim.model.patterns import Pattern, shared_byte

STILL_GOING: Final = 1 << 60

_COMPARISONS_PER_STEP: Final = 4


class Access:
    """A read or a write. With no `footprint` it touches some part of the memory, but who knows which."""

    def __init__(self, memory: Memory, writes: bool, footprint: Pattern | None = None, at: int = 0) -> None:
        self.memory = memory
        self.writes = writes
        self.footprint = footprint
        self.at = at  # how far the footprint is moved
        self.is_empty = False

    def precedes(self, later: "Access") -> bool:
        """Returns whether this is over before the other begins, in every schedule."""
        raise NotImplementedError

    def covers(self, other: "Access") -> bool:
        """Returns whether this is sure to touch whatever the other does, wherever that is."""
        size, footprint = self.memory.size, self.footprint
        return other.footprint is None and footprint is not None and size is not None and footprint.unit >= size

    def start(self) -> int:
        return self.at if self.footprint is None else self.at + self.footprint.offset

    def end(self) -> int:
        return self.at if self.footprint is None else self.start() + self.footprint.extents()[0]

    def alike(self) -> "list[Access]":
        """Returns the memory's list of reads or of writes, whichever this belongs in."""
        return self.memory.writes if self.writes else self.memory.reads


def overlap(a: Access, b: Access, decisions: Decisions | None = None) -> int | None:
    """Returns a byte that both are sure to touch, or 0 if there is one but it cannot be named."""
    if a.memory is not b.memory:
        return None
    if decisions is not None:
        decisions.note(SAME_SIGN, a.start() - b.end())
        decisions.note(SAME_SIGN, b.start() - a.end())
    if a.is_empty or b.is_empty:
        return None
    if a.footprint is not None and b.footprint is not None and a.start() < b.end() and b.start() < a.end():
        byte = shared_byte(a.footprint, a.at, b.footprint, b.at)
        if byte is not None:
            return byte
    return 0 if a.covers(b) or b.covers(a) else None


def rivals_of(access: Access, decisions: Decisions | None = None) -> list[Access]:
    """Returns the earlier accesses that this one races with, the writes first."""
    memory = access.memory
    earlier = memory.writes + memory.reads if access.writes else memory.writes
    return [one for one in earlier if not one.precedes(access) and overlap(access, one, decisions) is not None]


class TimedAccess(Access):
    """An access that the clocks of the agents order."""

    def __init__(self, agent: Agent, op: Op, memory: Memory, writes: bool, footprint: Pattern | None, at: int) -> None:
        super().__init__(memory, writes, footprint, at)
        self.agent = agent
        self.op = op
        self.first_tick = agent.tick + 1
        self.last_tick = agent.tick + 1
        self.streams = False  # It is a transfer, which another may follow word by word.
        self.is_for_all = False  # It is a write that any kernel which is given the buffer would read.

    def covers(self, other: Access) -> bool:
        if self.is_for_all and not other.writes and isinstance(other, TimedAccess) and other.op.get("callee"):
            return True
        return super().covers(other)

    def precedes(self, later: Access) -> bool:
        assert isinstance(later, TimedAccess)
        agent = later.agent
        if agent.knows(self.agent.id, self.last_tick):
            return True
        if not (self.streams and later.streams):
            return False
        # Results may be streamed back over the input that they come from.
        if not self.writes and agent.knows(self.agent.id, self.first_tick):
            return True
        # So may the next part of that input be read. How far the results have come is not tracked.
        return (
            not later.writes
            and self.last_tick == STILL_GOING
            and self.agent.knows(agent.id, agent.schedule.first_tick + 1)
        )

    def happen(self) -> None:
        """Checks the access and remembers it. A memory keeps its first race only."""
        memory, agent = self.memory, self.agent
        if memory.race is not None:
            return
        own: Trail | None = None
        for history in memory.histories:
            if history.agent is agent:
                own = history if history.writes == self.writes else own
            elif agent.runs_last and history.writes:
                continue  # A core sets the defaults of its parameters when it is loaded, long before a dispatch.
            elif (self.writes or history.writes) and not agent.knows(history.agent.id, history.last.last_tick):
                rival = history.rival_of(self)
                if rival is not None:
                    memory.race = (rival.as_it_is(), self.as_it_is())
                    return
        if own is None:
            memory.histories.insert(0 if self.writes else len(memory.histories), Trail(self))
        else:
            own.add(self)

    def as_it_is(self) -> "TimedAccess":
        """Returns a copy to report, since a skip may later make this one stand for another."""
        copy = TimedAccess(self.agent, self.op, self.memory, self.writes, self.footprint, self.at)
        copy.is_for_all = self.is_for_all
        return copy

    def move(self, op: Op, footprint: Pattern | None) -> None:
        self.op, self.footprint = op, footprint
        for history in self.memory.histories:
            if history.agent is self.agent:
                history.widen(self)

    def forget(self) -> None:
        self.is_empty = True


class Trail:
    """The reads or the writes of one agent in one memory, oldest first.

    Whoever knows that one is over knows that of all before it, so a check looks only at the newest few.
    """

    def __init__(self, first: TimedAccess) -> None:
        self.agent = first.agent
        self.writes = first.writes
        self.last = first
        self.accesses = [first]
        self._start = first.start()
        self._end = first.end()
        self._has_unknown = first.footprint is None
        self._next_tidying = 16

    def add(self, access: TimedAccess) -> None:
        last, self.last = self.last, access
        if last.footprint is access.footprint and last.at == access.at:
            self.accesses[-1] = access
            return
        self.accesses.append(access)
        self.widen(access)
        if len(self.accesses) >= self._next_tidying:  # A later access to the same bytes stands for the earlier.
            latest = {(one.footprint, one.at): one for one in self.accesses if not one.is_empty}
            self.accesses = [one for one in self.accesses if latest.get((one.footprint, one.at)) is one]
            self._next_tidying = 2 * len(self.accesses) + 16

    def widen(self, access: TimedAccess) -> None:
        self._start, self._end = min(self._start, access.start()), max(self._end, access.end())
        self._has_unknown = self._has_unknown or access.footprint is None

    def rival_of(self, access: TimedAccess) -> TimedAccess | None:
        """Returns the oldest of these that races with the access."""
        is_apart = access.start() >= self._end or access.end() <= self._start
        if is_apart and not self._has_unknown and access.footprint is not None:
            return None
        rival, index = None, len(self.accesses) - 1
        while index >= 0 and not access.agent.knows(self.agent.id, self.accesses[index].last_tick):
            earlier = self.accesses[index]
            if not earlier.precedes(access) and overlap(access, earlier) is not None:
                rival = earlier
            index -= 1
        access.agent.schedule.steps += (len(self.accesses) - index) // _COMPARISONS_PER_STEP
        return rival
