"""The hazards that only a circuit can have, and what else its run leaves to be shown."""

from dmalens_parser.ir import Op, Value
from dmalens_sim.model.hazards import AnyKind
from dmalens_sim.model.outcome import Outcome


class CircuitKind(AnyKind):
    """The kinds of hazard that merges and multiplexers add."""

    MERGE_RACE = "merge-race"
    SELECTOR = "invalid-selector"


class CircuitOutcome(Outcome):
    """An outcome, with the state of the circuit's channels at the end."""

    def __init__(self, entry: Op) -> None:
        super().__init__(entry)
        self.tokens_left: dict[Value, list[object]] = {}
        # Where it hangs for want of room, these are the full channels and the tokens that each would have to hold.
        self.needed_room: list[tuple[Value, int]] = []
