"""Phrases that the messages about sequences share."""

from dmalens_analysis.findings import ERROR, WARNING
from dmalens_sim.aie.queues.events import Event


def when(event: Event) -> str:
    """Returns the condition under which a fault happens, as the end of a sentence."""
    if event.always:
        return ""
    return f" (when {event.inputs})" if event.inputs else " (on some paths)"


def error_if_always(event: Event) -> str:
    return ERROR if event.always else WARNING
