"""What simulating one entry point gave."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.run import Activity
from dmalens_sim.model.coverage import Coverage
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.timing import Timing

COMPLETED: Final = "completed"
DEADLOCK: Final = "deadlock"
FAULT: Final = "fault"
UNDECIDED: Final = "undecided"


def shown(value: object) -> str:
    """Writes a value as CIRCT's runner prints it."""
    if isinstance(value, tuple):
        return f"({', '.join([shown(element) for element in value])})"
    return "?" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


class Usage:
    """Says how busy a channel or a core was."""

    def __init__(self, name: str, busy: int, moved: int | None = None, peak_queue: int | None = None) -> None:
        self.name = name
        self.busy = busy
        self.moved = moved
        self.peak_queue = peak_queue
        self.stalled: int | None = None  # the cycles that it waited for others, in a timed run
        self.cause: str | None = None  # the one that it waited for longest


class Outcome:
    def __init__(self, entry: Op) -> None:
        self.entry = entry
        self.status = COMPLETED
        self.obstacle: UndecidedError | None = None
        self.hazards: list[Hazard] = []  # the first is the cause of a deadlock or a fault
        # The quick findings, by code and op, that the run proves wrong or replaces with a hazard of its own.
        self.settled: set[tuple[str, Op]] = set()
        self.fits = True  # whether the target has the memory and other resources that the design needs
        self.assumptions: list[tuple[Op, str]] = []  # what the verdict rests on, and the file does not show
        self.unchecked: list[tuple[Op, str]] = []  # what a budget or an unknown kept from being checked, and why
        self.is_explained = False  # It is undecided because of a fault that a hazard reports.
        self.needs_buffering = False  # It is undecided because it completes only if the streams hold enough.
        self.coverage: list[Coverage] = []  # of each buffer that a sequence is given
        self.steps = 0  # of all its runs
        self.cycles: int | None = None
        self.timing: Timing | None = None
        self.usage: list[Usage] = []
        self.kinds: dict[str, object] = {}  # by the name of an agent or a pool; equal for those that are copies
        self.pools: list[tuple[str, int, int]] = []  # name, objects, and the most that were filled at once
        self.activities: list[Activity] = []
        self.outputs: list[list[object]] = []  # results, then memref arguments; None is unknown
        self.firings: dict[Op, int] = {}  # how often each op ran, where that is counted

    def give_up(self, obstacle: UndecidedError) -> "Outcome":
        self.status, self.obstacle, self.cycles = UNDECIDED, obstacle, None
        self.hazards, self.settled, self.coverage, self.timing = [], set(), [], None
        return self

    def duration(self) -> int | None:
        """Returns its cycles, unless those are only of the beginning of a run that never ends."""
        return None if self.timing is not None and self.timing.is_endless else self.cycles

    def culprit(self) -> Op | None:
        if self.obstacle is not None:
            return self.obstacle.op
        return None if self.status == COMPLETED else self.hazards[0].op

    def reason(self) -> str | None:
        if self.obstacle is not None:
            return self.obstacle.reason
        return None if self.status == COMPLETED else self.hazards[0].message
