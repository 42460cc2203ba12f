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

_MAX_TIMED_ACCESSES: Final = 64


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
        return not later.writes and self.last_tick == STILL_GOING and self.agent.knows(agent.id, 1)

    def happen(self) -> None:
        """Checks the access and remembers it. A memory keeps its first race only."""
        if self.memory.race is not None:
            return
        rivals = rivals_of(self)
        if rivals:
            first = rivals[0]
            assert isinstance(first, TimedAccess)
            self.memory.race = (first, self)
            return
        own = self.alike()
        for index, old in enumerate(own):
            is_same_agent = isinstance(old, TimedAccess) and old.agent is self.agent
            if is_same_agent and old.footprint is self.footprint and old.at == self.at:
                own[index] = self
                return
        own.append(self)
        if len(own) > _MAX_TIMED_ACCESSES:
            own.pop(0)
