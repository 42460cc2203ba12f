"""What a sequence has asked of the array, kept so that a stretch of it can be recognised when it comes again."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.ids import Lease
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.jobs import Descriptor, Job
from dmalens_sim.engine.memory import Memory
from dmalens_sim.engine.races import STILL_GOING, Access
from dmalens_sim.model.patterns import Pattern

MAX_COMMANDS: Final = 50_000
_MAX_UNFINISHED: Final = 256


class Task(Lease):
    """What one execution of a configure, a memcpy or a raw push gives a channel to run."""

    def __init__(self, op: Op, name: str, channel: DmaChannel, chain: list[Descriptor], ring_from: int | None) -> None:
        super().__init__(op)
        self.name = name
        self.channel = channel
        self.chain = chain
        self.ring_from = ring_from
        self.repeat = 0
        self.last_job: Job | None = None
        self.freed = False
        self.number = -1  # of the first command that names it


class Rewrite:
    """A descriptor was written while a job may have needed it. That was pushed so many commands `back`."""

    def __init__(self, what: str, job: Job, back: int | None, state: str, certain: bool) -> None:
        self.what = what
        self.job = job
        self.back = back
        self.state = state
        self.certain = certain


_NO_WRITES: Final[dict[int, Rewrite | None]] = {}


class Command:
    """One thing that the sequence did to the array. Two with equal keys differ only in names and host addresses."""

    def __init__(self, number: int, op: Op, key: object, task: Task | None) -> None:
        self.number = number
        self.op = op
        self.key = key
        self.task = task
        self.task_number = -1 if task is None else task.number
        self.writes: dict[int, Rewrite | None] = _NO_WRITES  # by place in the chain: how writing a descriptor went
        self.store: tuple[Memory, int, list[int]] | None = None  # a write to a tile's buffer, at that byte


class PushCommand(Command):
    def __init__(self, number: int, job: Job, key: object, task: Task) -> None:
        super().__init__(number, job.op, key, task)
        self.job = job  # After a skip, it stands for a later push.
        self.channel = task.channel
        self.name = job.name
        self.chain = job.chain
        self.runs = job.runs
        self.beside: list[int] = []  # the earlier pushes that may run at the same time, and conflict if they overlap
        self._accesses: list[Access] | None = None

    def accesses(self) -> list[Access]:
        """Returns all that each descriptor may touch in all of its runs."""
        if self._accesses is None:
            writes, chain = self.channel.port is not None, self.chain
            self._accesses = [Access(one.memory, writes, _reach(one)) for one in chain if one.memory and one.pattern]
        return self._accesses

    def conflicts_with(self, other: "PushCommand") -> bool:
        if other.channel is self.channel or (self.channel.port is None and other.channel.port is None):
            return False
        for own in self.chain:
            for descriptor in other.chain:
                if descriptor.memory is own.memory and own.memory is not None and own.memory.checked:
                    return True
        return False


def _reach(descriptor: Descriptor) -> Pattern:
    assert descriptor.pattern is not None
    once = descriptor.footprint = descriptor.footprint or descriptor.pattern.footprint(descriptor.length)
    if descriptor.iteration_size == 1:
        return once
    rounds = Pattern(
        once.offset, [(descriptor.iteration_size, descriptor.iteration_stride), *once.dimensions], once.unit
    )
    return rounds.footprint(rounds.count() * once.unit)


class Journal:
    def __init__(self, host: Agent) -> None:
        self.count = 0
        self.unfinished: list[PushCommand] = []  # as far as the sequence knows
        self.lost_track_at = -1  # the last command after which `unfinished` was too long to keep whole
        self._host = host
        self._kept: list[Command] = []

    def has(self, number: int) -> bool:
        return self.count - len(self._kept) <= number

    def at(self, number: int) -> Command:
        return self._kept[number - self.count]

    def push_at(self, number: int) -> PushCommand | None:
        """Returns that push, if it is unfinished or recent enough to have been kept."""
        found = self.at(number) if self.has(number) else None
        return (
            found
            if isinstance(found, PushCommand)
            else next((one for one in self.unfinished if one.number == number), None)
        )

    def add(self, op: Op, key: object, task: Task | None = None) -> Command:
        if task is not None and task.number < 0:
            task.number = self.count
        return self._keep(Command(self.count, op, key, task))

    def add_push(self, task: Task, job: Job, guarded: bool, is_real: bool) -> PushCommand:
        task.number = self.count if task.number < 0 else task.number
        job.state_key = (job.runs, job.ring_from, tuple([descriptor.state_key() for descriptor in job.chain]))
        places = tuple([_place(descriptor) for descriptor in job.chain])
        push = PushCommand(self.count, job, (task.channel, job.state_key, job.token, guarded, places), task)
        if is_real:
            job.accesses = []
            push.beside = [one.number for one in self.catch_up() if push.conflicts_with(one)]
            self.unfinished.append(push)
            if len(self.unfinished) > _MAX_UNFINISHED:
                self.unfinished.pop(0).job.accesses = None
                self.lost_track_at = self.count
        self._keep(push)
        return push

    def catch_up(self) -> list[PushCommand]:
        """Drops the pushes that are now known to have finished, and returns the rest."""
        self.unfinished = [one for one in self.unfinished if not self.has_finished(one.job, one.channel)]
        return self.unfinished

    def has_finished(self, job: Job, channel: DmaChannel) -> bool:
        """Returns whether the sequence knows that it has. A run without clocks goes by whether it really has."""
        tick = job.finished_tick
        return self._host.knows(channel.id, tick) if self._host.schedule.ordered else tick != STILL_GOING

    def _keep(self, command: Command) -> Command:
        self._kept.append(command)
        self.count += 1
        return command

    def take_back(self, count: int) -> None:
        """Forgets the commands from that number on."""
        del self._kept[len(self._kept) - (self.count - count) :]
        self.count = count

    def trim(self) -> None:
        if len(self._kept) > MAX_COMMANDS:
            del self._kept[: -MAX_COMMANDS // 2]


def _place(descriptor: Descriptor) -> object:
    """A tile's buffer is shared with agents that a skip does not look at, so there the address must repeat too."""
    memory, pattern = descriptor.memory, descriptor.pattern
    if memory is None or pattern is None:
        return memory
    start = None if memory.is_argument else pattern.offset
    return (memory, start, pattern.dimensions, pattern.unit, descriptor.iteration_stride)
