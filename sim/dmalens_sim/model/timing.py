"""What the clock says of a run that completes: where its time goes, and what would shorten it."""

from dmalens_parser.ir import Op


class Stage:
    """Agents that are copies of each other, or the two ends of such fifos, with their time on the critical path."""

    def __init__(self, name: str, op: Op) -> None:
        self.name = name
        self.op = op
        self.cycles = 0
        self.is_sequence = False


class Change:
    """Something that the user could do, and the cycles that a run with it took less."""

    def __init__(self, text: str, op: Op, gain: int, is_bound: bool = False) -> None:
        self.is_bound = is_bound  # It can gain no more than that.
        self.text = text
        self.op = op
        self.gain = gain


class Timing:
    def __init__(self) -> None:
        self.remark = ""  # why the figures are not those of one whole run
        self.is_endless = False
        self.path: list[Stage] = []  # the longest first
        self.bottleneck: str | None = None  # the channel or core with the most of the path
        self.critical: list[tuple[str, int, int]] = []  # each stretch of the path on a timeline, with its agent
        self.microseconds = 0.0  # with the dispatches
        self.read = self.written = 0  # bytes of host memory
        self.is_memory_shared = False  # Host memory slows the shims down.
        self.kernels: dict[str, int] = {}  # the cycles of each that was called
        self.assumed: list[str] = []  # those that nobody has given a cost
        self.costs: dict[str, tuple[int, bool]] = {}  # each other setting that the time rests on, and if it was given
        # These are worked out only for a request that asks for advice.
        self.bound: int | None = None  # the cycles if the assumed kernels took none
        self.break_even: int | None = None  # the cost of those above which they are the limit
        self.changes: list[Change] = []  # the greatest gain first
        self.one_more: dict[str, tuple[Op, str]] = {}  # by pool: its fifo, and what one more object would bring
