"""The kinds of hazard that only AIR has."""

from dmalens_parser.ir import Op
from dmalens_sim.model.hazards import AnyKind, Hazard


class AirKind(AnyKind):
    IMBALANCE = "channel-imbalance"
    NO_SLOT = "no-such-slot"
    UNEQUAL = "unequal-copy"
    CAPACITY = "level-over-capacity"
    UNORDERED = "missing-dependency"


class AirHazard(Hazard):
    """It names the ops whose tokens a fix may change."""

    earlier: Op | None = None  # what the op should wait for
    is_carried: bool = False  # That is in an earlier iteration.
    gaps: int = 1  # the pairs of ops that it stands for
    waiters: tuple[Op, ...] = ()  # of a cycle
