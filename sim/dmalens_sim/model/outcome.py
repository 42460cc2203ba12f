"""What simulating one entry point gave."""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.run import Activity
from dmalens_sim.model.hazards import Hazard

COMPLETED: Final = "completed"
DEADLOCK: Final = "deadlock"
FAULT: Final = "fault"
UNDECIDED: Final = "undecided"


def shown(value: object) -> str:
    """As CIRCT's runner prints it."""
    if isinstance(value, tuple):
        return f"({', '.join([shown(element) for element in value])})"
    return "?" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


class Usage:
    """Of a channel or a core."""

    def __init__(self, name: str, busy: int, moved: int | None = None, peak_queue: int | None = None) -> None:
        self.name = name
        self.busy = busy
        self.moved = moved
        self.peak_queue = peak_queue


class Outcome:
    def __init__(self, entry: Op) -> None:
        self.entry = entry
        self.status = COMPLETED
        self.obstacle: UndecidedError | None = None
        self.hazards: list[Hazard] = []  # the first is the cause of a deadlock or a fault
        self.safe_pushes: set[Op] = set()  # proven never to meet a full queue
        self.fits = True  # whether each tile has the memory and descriptors for its fifos
        self.cycles: int | None = None
        self.usage: list[Usage] = []
        self.pools: list[tuple[str, int, int]] = []  # name, objects, and the most that were filled at once
        self.activities: list[Activity] = []
        self.outputs: list[list[object]] = []  # results, then memref arguments; None is unknown
        # Of a circuit. Where it hangs for want of room: full channels, and the tokens that each would have to hold.
        self.firings: dict[Op, int] = {}
        self.tokens_left: dict[Value, list[object]] = {}
        self.needed_room: list[tuple[Value, int]] = []

    def give_up(self, obstacle: UndecidedError) -> "Outcome":
        self.status, self.obstacle, self.cycles = UNDECIDED, obstacle, None
        self.hazards, self.safe_pushes = [], set()
        return self

    def culprit(self) -> Op | None:
        if self.obstacle is not None:
            return self.obstacle.op
        return None if self.status == COMPLETED else self.hazards[0].op

    def reason(self) -> str | None:
        if self.obstacle is not None:
            return self.obstacle.reason
        return None if self.status == COMPLETED else self.hazards[0].message
