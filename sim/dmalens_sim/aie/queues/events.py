"""What following a sequence can bring to light."""

from enum import Enum

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import Channel
from dmalens_sim.aie.queues.queue import QueuedLease


class Fault(Enum):
    NO_TOKEN = 0  # others: pushes that issue none; or else `cause` took the last one
    OLDER_TOKEN = 1  # others: the pushes whose tokens come first
    TOKEN_LEFT = 2  # others: the pushes that issued them
    QUEUE_FULL = 3  # others: the pushes before it
    QUEUE_OVERRUN = 4  # the same, with one more: the running task cannot make room
    STARTED_AFTER_FREE = 5  # cause: the free
    FREED_TWICE = 6  # cause: the first free
    # These are on a configure.
    IDS_EXHAUSTED = 7  # count: the ids that its channel may use; others: static descriptors; leases: one for each id
    ID_TAKEN = 8  # count: the id; others: the descriptor; cause: the holder
    ID_REUSED = 9  # count and others likewise; leases: the transfer that may still need it; cause: its free


class Event:
    def __init__(self, fault: Fault, op: Op, channel: Channel, others: list[Op], count: int) -> None:
        self.fault = fault
        self.op = op
        self.channel = channel
        self.others = others
        self.count = count  # of tokens or pushes; `others` may list fewer
        self.cause: Op | None = None
        self.leases: list[QueuedLease] = []
        self.harmless = False  # of an older token: the waits that follow at once make up for it
        self.in_step = False  # of a missing token: had the last of `others` issued one, this wait would get it
        self.inputs = ""  # the run-time values that lead here, in words
        self.guessed = False
        self.exact = True  # no input was sampled on the way here
        self.runs = 1
        self.always = False  # it happens for all inputs
        self.count_varies = False


class Trace:
    """What all the runs of one sequence showed."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.awaited: dict[object, Channel] = {}  # by channel key
        self.peak: dict[object, int] = {}  # by channel key: the most pushes that are outstanding at once
        self.started: dict[Op, list[Op]] = {}  # by start: the configures of the tasks it started
        self.starts: dict[Op, list[Op]] = {}  # the same, by configure
        self.token_pushes: dict[object, dict[Op, None]] = {}  # by channel key, in the order first seen
        self.occupancy: dict[Op, int] = {}  # by push: the most that are outstanding on its channel just after it
        self.finished_by: dict[Op, dict[Op, None]] = {}  # by wait: the pushes that it is the first to prove finished
        self.ids: dict[Op, dict[int, None]] = {}  # by descriptor of a task: the ids that it gets
        self.unreleased: dict[Op, QueuedLease] = {}  # by configure: a task that holds its ids when some run ends
        self.frees_tasks = False
        self.opaque = False  # something in it has unknown effects

    def of(self, fault: Fault) -> list[Event]:
        return [event for event in self.events if event.fault is fault]

    def on(self, fault: Fault, channel: Channel) -> list[Event]:
        return [event for event in self.of(fault) if event.channel.key() == channel.key()]
