"""What a simulation can find wrong."""

from enum import Enum

from dmalens_parser.ir import Note, Op


class Kind(Enum):
    DEADLOCK = "deadlock"
    DROPPED_PUSH = "dropped-push"
    REWRITTEN = "bd-rewritten"
    RACE = "buffer-race"
    UNFINISHED = "unfinished-transfer"
    VOLUME = "volume-mismatch"
    LOCK_RANGE = "lock-out-of-range"
    TOKEN_LEFT = "token-left-over"
    MERGE_RACE = "merge-race"
    SELECTOR = "invalid-selector"
    OUT_OF_BOUNDS = "out-of-bounds"
    EARLY_USE = "use-before-wait"
    FREED = "freed-in-flight"
    NO_START = "wait-without-start"
    TAG_IN_USE = "tag-in-use"
    TOKEN_DROPPED = "token-dropped"
    ORDER = "relies-on-order"
    MISMATCH = "transfer-mismatch"
    BARRIER = "unmatched-barrier"
    ASSERTION = "failed-assertion"


class Hazard:
    """A certain one happens in every run. Any other depends on timing, or does no harm to this run."""

    def __init__(
        self, kind: Kind, op: Op, message: str, certain: bool, notes: list[Note] | None = None, advice: str = ""
    ) -> None:
        self.kind = kind
        self.op = op
        self.message = message
        self.certain = certain
        self.notes = notes or []
        self.advice = advice
        # Of a hang: where more objects might help, as (fifo, end, objects now), and starts that come too late.
        self.tight_pools: list[tuple[Op, int, int]] = []
        self.late_starts: list[Op] = []
        self.blocked: list[tuple[str, Op, str]] = []  # agent, op, and what it waits for
        # Of a transfer between buffers: its start, the wait that comes too late, and the op that it must precede.
        self.start: Op | None = None
        self.wait: Op | None = None
        self.early: Op | None = None
        self.is_ever_awaited = False  # some transfer of that start is
        self.harmless_in_order = False


def note(op: Op, message: str) -> Note:
    return Note(op.head_span(), message)


def words(count: int) -> str:
    return f"{count} bytes" if count % 4 else "1 word" if count == 4 else f"{count // 4} words"


def part_of(done: int, whole: int) -> str:
    return f"{done} of {whole} bytes" if done % 4 or whole % 4 else f"{done // 4} of {words(whole)}"
