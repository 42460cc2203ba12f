"""What a simulation can find wrong."""

from enum import Enum

from dmalens_parser.ir import Note, Op, Value


class AnyKind(Enum):
    """A kind of hazard, whose value is the code of the rule that reports it. A family lists its own in a subclass."""


class Kind(AnyKind):
    """The kinds of hazard that several families have."""

    DEADLOCK = "deadlock"
    RACE = "buffer-race"
    UNFINISHED = "unfinished-transfer"
    TOKEN_LEFT = "token-left-over"
    OUT_OF_BOUNDS = "out-of-bounds"
    ASSERTION = "failed-assertion"
    UNWRITTEN = "unwritten-memory"


class Hazard:
    """A certain one happens in every run. Any other depends on timing, or does no harm to this run."""

    def __init__(
        self, kind: AnyKind, op: Op, message: str, certain: bool, notes: list[Note] | None = None, advice: str = ""
    ) -> None:
        self.kind = kind
        self.op = op
        self.message = message
        self.certain = certain
        self.notes = notes or []
        self.advice = advice
        self.blocked: list[tuple[str, Op, str]] = []  # of a hang: each agent, its op, and what it waits for
        self.closes_on: str | None = None  # the agent of `blocked` that its last one waits for, in a cycle
        self.held: tuple[str, str] | None = None  # for pictures: the site of what a stalled agent keeps, and its name
        self.cause: Op | None = None  # what is to be changed, if that is not the op where it shows
        self.values: dict[Value, int] = {}  # for pictures: the counters and arguments at the moment of an overrun
        self.may_be_meant = False
        self.repeats: list[tuple[str, Op]] = []  # quick findings, by code and op, that would say the same

    def severity(self) -> str:
        return "error" if self.certain else "info" if self.may_be_meant else "warning"


def remark(kind: AnyKind, op: Op, message: str, advice: str) -> Hazard:
    """Returns a hazard that may well be meant."""
    hazard = Hazard(kind, op, message, False, advice=advice)
    hazard.may_be_meant = True
    return hazard


def note(op: Op, message: str) -> Note:
    return Note(op.head_span(), message)


def words(count: int) -> str:
    return f"{count:,} bytes" if count % 4 else "1 word" if count == 4 else f"{count // 4:,} words"


def part_of(done: int, whole: int) -> str:
    return f"{done:,} of {whole:,} bytes" if done % 4 or whole % 4 else f"{done // 4:,} of {words(whole)}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def in_prose(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def with_copies(name: str, count: int) -> str:
    """Names one of so many that are alike."""
    return name if count < 2 else f"{name} and {counted(count - 1, 'copy', 'copies')}"
