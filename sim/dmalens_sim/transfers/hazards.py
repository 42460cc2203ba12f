"""The hazards that only transfers with a token or a tag can have."""

from dmalens_parser.ir import Note, Op
from dmalens_sim.model.hazards import AnyKind, Hazard


class TransferKind(AnyKind):
    """The kinds of hazard that tokens, tags and barriers add."""

    EARLY_USE = "use-before-wait"
    FREED = "freed-in-flight"
    NO_START = "wait-without-start"
    TAG_IN_USE = "tag-in-use"
    TOKEN_DROPPED = "token-dropped"
    ORDER = "relies-on-order"
    MISMATCH = "transfer-mismatch"
    BARRIER = "unmatched-barrier"
    UNCHECKED = "unchecked"


class TransferHazard(Hazard):
    """A hazard, with what a fix needs to know of the transfer that is to blame."""

    def __init__(
        self, kind: AnyKind, op: Op, message: str, certain: bool, notes: list[Note] | None = None, advice: str = ""
    ) -> None:
        super().__init__(kind, op, message, certain, notes, advice)
        self.start: Op | None = None
        self.wait: Op | None = None  # the one that comes too late
        self.early: Op | None = None  # the op that the wait must precede
        self.is_ever_awaited = False  # some transfer of that start is
        self.harmless_in_order = False
