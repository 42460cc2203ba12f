"""The verdict of one run, with its timeline."""

from dmalens.views.timeline import timeline_of
from dmalens_analysis.pictures.places import Data, place
from dmalens_parser.lines import Lines
from dmalens_sim.model.outcome import DEADLOCK, FAULT, Outcome


def headline(reason: str, causes: list[str]) -> str:
    """Returns the reason of a hang, without the causes that its chain lists anyway."""
    quoted = [(reason.find(cause), reason.rfind(cause) + len(cause)) for cause in causes if cause in reason]
    if len(causes) < 2 or not quoted:
        return reason
    first, last = min(start for start, _ in quoted), max(end for _, end in quoted)
    return reason[:first].removesuffix(": ") + reason[last:] or reason


def run_of(outcome: Outcome, name: str, lines: Lines) -> Data:
    culprit, failed = outcome.culprit(), outcome.status in (DEADLOCK, FAULT)
    chain = outcome.hazards[0].blocked if failed else []
    reason = headline(outcome.reason() or "", [text for _, _, text in chain])
    return {
        "entry": name,
        "status": outcome.status,
        "cycles": outcome.cycles,
        "reason": None if culprit is None else {"text": reason} | place(culprit, lines),
        "advice": outcome.hazards[0].advice if failed else "",
        "chain": [{"agent": agent, "text": text} | place(op, lines) for agent, op, text in chain],
        "warnings": [{"text": hazard.message} | place(hazard.op, lines) for hazard in outcome.hazards[failed:]],
        "timeline": timeline_of(outcome, lines),
    }
