"""What the verifier can find wrong with a circuit."""

from enum import Enum

from dmalens_parser.ir import Note, Span


class Topic(Enum):
    STRUCTURE = "malformed-circuit"
    TYPE = "channel-type-mismatch"
    SIGNATURE = "circuit-signature-mismatch"
    SELECTOR = "invalid-selector"
    BUFFER = "invalid-circuit-buffer"
    MEMORY = "invalid-circuit-memory"


class Flaw:
    def __init__(self, topic: Topic, span: Span, message: str, advice: str = "", note: Note | None = None) -> None:
        self.topic = topic
        self.span = span
        self.message = message
        self.advice = advice
        self.notes = [] if note is None else [note]
        self.is_rejected = True  # by upstream's verifier, and not only by what comes after it
