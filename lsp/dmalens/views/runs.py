"""The verdict of one run, with its timeline."""

from dmalens.views.places import Data, place
from dmalens.views.timeline import timeline_of
from dmalens_parser.lines import Lines
from dmalens_sim.outcome import DEADLOCK, FAULT, Outcome


def run_of(outcome: Outcome, name: str, lines: Lines) -> Data:
    culprit, failed = outcome.culprit(), outcome.status in (DEADLOCK, FAULT)
    chain = outcome.hazards[0].blocked if failed else []
    return {
        "entry": name,
        "status": outcome.status,
        "cycles": outcome.cycles,
        "reason": None if culprit is None else {"text": outcome.reason()} | place(culprit, lines),
        "advice": outcome.hazards[0].advice if failed else "",
        "chain": [{"agent": agent, "text": text} | place(op, lines) for agent, op, text in chain],
        "warnings": [{"text": hazard.message} | place(hazard.op, lines) for hazard in outcome.hazards[failed:]],
        "timeline": timeline_of(outcome, lines),
    }
