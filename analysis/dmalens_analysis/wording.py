"""Phrases that several messages share."""

from dmalens_analysis.findings import ERROR, WARNING
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.queues.events import Event


def count_of(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def when(event: Event) -> str:
    """The condition under which a fault happens, as the end of a sentence."""
    if event.always:
        return ""
    return f" (when {event.inputs})" if event.inputs else " (on some paths)"


def error_if_always(event: Event) -> str:
    return ERROR if event.always else WARNING


def notes_at(ops: list[Op], message: str, but: Op | None = None, most: int = 4) -> list[Note]:
    """One note for each of the last few different ops."""
    different = [op for op in dict.fromkeys(ops) if op is not but]
    return [Note(op.head_span(), message) for op in different[-most:]]
