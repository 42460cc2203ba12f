"""What a function is unfolded into: tasks, the streams between them, and the lanes that they are drawn in."""

from enum import Enum
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.air.bundles import Bundle
from dmalens_sim.air.sides import AirSide
from dmalens_sim.engine.agents import Agent, Gauge, Schedule

_NEVER: Final = 1 << 60


class Act(Enum):
    JOIN = 0
    PUT = 1
    GET = 2
    COPY = 3
    WORK = 4


class Member:
    """One point of one run of a grid, inside the point `outer`."""

    def __init__(self, op: Op, run: object, ids: list[int], outer: "Member | None") -> None:
        self.op = op
        self.run = run
        self.ids = ids
        self.outer = outer
        self.depth: int = 0 if outer is None else outer.depth + 1


class AirLane(Agent):
    """A core, or one end of a slot or a copy. It takes its tasks one at a time, and the flow runs them."""

    def __init__(self, schedule: Schedule, name: str, op: Op, kind: object) -> None:
        super().__init__(schedule, name, op)
        self.kind = kind  # equal for copies
        self.moved = 0
        self.current = op
        self.first: AirTask | None = None
        self.last: AirTask | None = None

    def follow(self, task: "AirTask") -> None:
        """Puts the task after the others. In a rerun, the first comes after the last."""
        if self.last is None:
            self.first = task
        else:
            task.needs.append(self.last)
        self.last = task

    def run(self) -> None:
        pass

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        pass

    def place(self) -> Op:
        return self.current


class AirTask:
    """The tasks that it `needs` really hold it up. The text promises that it comes `after` others."""

    def __init__(self, act: Act, op: Op, serial: int, member: Member | None) -> None:
        self.act = act
        self.op = op
        self.serial = serial
        self.member = member
        self.needs: list[AirTask] = []
        self.after: list[AirTask] = []
        self.wraps_to: AirTask | None = None  # what it needs of the round before
        self.lane: AirLane | None = None
        self.is_host = False  # It runs once, however often the code on the chip runs again.
        self.is_awaited = False  # It writes the host's memory.
        self.ends_grid = False
        self.source: AirSide | None = None
        self.target: AirSide | None = None
        self.slots: list[Slot] = []
        self.size = 0  # the bytes that it moves, or the cycles that it works
        self.job: object = None  # with real data, what it computes
        self.proven: list[AirTask] = []  # rivals that it is known to come after
        self.turn = _NEVER  # how many tasks had ended when it first did
        self.rounds = 0  # that it has finished
        self.checked = 0  # how many of its needs are met in this round
        self.waiters: list[AirTask] = []
        self.start = 0
        self.end = 0
        self.ended_by: AirLane | None = None  # its own lane, or for a join, that of the last task in it


class Sent:
    """What one put has left in a slot."""

    def __init__(self, put: AirTask, data: list[int] | None) -> None:
        self.put = put
        self.start = put.start
        self.data = data
        self.taken = 0


class Slot:
    """The stream of bytes that arrives at one index of a channel."""

    def __init__(self, bundle: Bundle, indices: tuple[int, ...]) -> None:
        self.bundle = bundle
        self.indices = indices
        self.puts: list[AirTask] = []
        self.gets: list[AirTask] = []
        self.offered = 0  # by all the puts of one round
        self.wanted = 0
        self.is_constant = bundle.type == "npu_mmio"  # What is put is there for every get.
        self.is_outside = False  # Its other end is in another function, and is taken to keep up.
        self.held = 0
        self.sent: list[Sent] = []
        self.oldest = 0  # the first of those that is not used up
        self.waiters: list[AirTask] = []

    def title(self) -> str:
        return self.bundle.title(self.indices)

    def is_shared(self) -> bool:
        """Returns whether several senders or receivers take turns in an order that is open."""
        return len({put.lane for put in self.puts}) > 1 or self.has_several_receivers()

    def has_several_receivers(self) -> bool:
        return len({get.lane for get in self.gets}) > 1

    def is_balanced(self) -> bool:
        return self.offered == self.wanted or self.is_outside or (self.is_constant and bool(self.puts and self.gets))
