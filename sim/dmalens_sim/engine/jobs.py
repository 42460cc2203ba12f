"""What a DMA channel is given to run."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import Stamp
from dmalens_sim.engine.locks import LockUse
from dmalens_sim.engine.memory import Memory
from dmalens_sim.engine.races import STILL_GOING, TimedAccess
from dmalens_sim.model.patterns import Pattern

ENDLESS: Final = -1


class Descriptor:
    """Take a lock, move `length` bytes, release a lock. The memory is None where it is not known."""

    def __init__(self, op: Op, memory: Memory | None, pattern: Pattern | None, length: int) -> None:
        self.op = op
        self.memory = memory
        self.pattern = pattern
        self.length = length
        self.times = 1  # the data is sent this often under the one lock
        self.acquire: LockUse | None = None
        self.release: LockUse | None = None
        self.packet: int | None = None
        self.own_header: int | None = None  # the id in its first word, where that is a constant
        self.slot: int | None = None  # its own number if it receives out of order, and else the one that it sends to
        self.iteration_size = 1
        self.iteration_stride = 0
        self.iteration = 0
        self.first_iteration = 0
        self.footprint: Pattern | None = None

    def state_key(self) -> object:
        """Returns all that decides what running it does, but for where in its memory that is."""
        uses = [None if use is None else (use.lock, use.value, use.exact) for use in (self.acquire, self.release)]
        return (self.length, self.times, self.packet, self.slot, uses[0], uses[1], self.iteration_size)


class Job:
    """One push: a chain of descriptors that runs `runs` times. With `ring_from`, its end leads back to that one."""

    def __init__(self, op: Op, name: str, chain: list[Descriptor], runs: int, ring_from: int | None = None) -> None:
        self.op = op
        self.name = name
        self.chain = chain
        self.runs = runs if ring_from is None else ENDLESS
        self.ring_from = ring_from or 0
        self.period = len(chain)  # Descriptors this far apart act alike, each on its own object of a pool.
        self.token = False
        self.is_out_of_order = False  # Each of its runs is one packet, which picks its descriptor.
        self.pushed: Stamp | None = None
        self.finished_tick = STILL_GOING
        self.state_key: object = op  # Whoever pushes several jobs gives those that act alike one key.
        self.accesses: list[TimedAccess] | None = None  # those that it has made, if someone keeps them
        self.is_checked = True  # for races

    def stand_for(self, op: Op, name: str, chain: list[Descriptor]) -> None:
        """Takes on the names and the addresses of a job that acts alike, as do the accesses that it has made."""
        by_footprint = {one.footprint: at for at, one in enumerate(self.chain)}
        for access in self.accesses or []:
            new = chain[by_footprint[access.footprint]]
            if new.pattern is not None:
                new.footprint = new.footprint or new.pattern.footprint(new.length)
            access.move(new.op, new.footprint)
        for at, descriptor in enumerate(chain):
            descriptor.iteration = self.chain[at].iteration
        self.op, self.name, self.chain = op, name, chain

    def total(self) -> int:
        return self.runs * sum([descriptor.length * descriptor.times for descriptor in self.chain])
