"""The hazards that only an AIE design can have."""

from dmalens_parser.ir import Op
from dmalens_sim.model.hazards import AnyKind, Hazard


class AieKind(AnyKind):
    """The kinds of hazard that descriptors, queues and locks add."""

    DROPPED_PUSH = "dropped-push"
    REWRITTEN = "bd-rewritten"
    VOLUME = "volume-mismatch"
    LOCK_RANGE = "lock-out-of-range"
    LEFT_BEHIND = "left-behind"
    RUNS_ONCE = "runs-once"
    SHARED_LOCK = "shared-lock"
    UNSERVED = "unserved-fifo"
    PACKET_ORDER = "unexpected-packet"
    KEEP_APART = "flows-must-part"
    COVERAGE = "buffer-coverage"
    OVERLAP = "overlapping-write"


class Hang(Hazard):
    """A wait or a transfer that never ends, with what a fix could change."""

    def __init__(self, kind: AnyKind, op: Op, message: str) -> None:
        super().__init__(kind, op, message, True)
        self.opening = message  # what never ends, without why
        self.tight_pools: list[tuple[Op, int, int]] = []  # where more objects might help: fifo, end, objects now
        self.late_starts: list[Op] = []
        self.amsels: list[Op] = []  # those of which one could move to another arbiter
        self.lengths: list[tuple[Op, int]] = []  # a descriptor, and the bytes by which a fix could change what it moves
        self.trips: list[tuple[Op, int]] = []  # a loop, and how often it runs in the other copies of its core
        self.explained_by: list[tuple[str, Op]] = []  # the quick findings, by code and op, whose fault it leads with
