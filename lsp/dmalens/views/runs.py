"""The verdict of one run, with its timeline."""

from math import ceil

from dmalens.reports.simulation import outputs_of, shortened_output
from dmalens.reports.timing import (
    MOST_CHANGES,
    bottleneck_text,
    change_text,
    costs_text,
    remark_text,
    share,
    speed_text,
)
from dmalens.views.timeline import timeline_of
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.wording import plain
from dmalens_parser.lines import Lines
from dmalens_sim.model.coverage import Coverage
from dmalens_sim.model.outcome import DEADLOCK, FAULT, Outcome

_PARTS = 128  # of a buffer's bar


def headline(reason: str, causes: list[str]) -> str:
    """Returns the reason of a hang, without the causes that its chain lists anyway."""
    quoted = [(reason.find(cause), reason.rfind(cause) + len(cause)) for cause in causes if cause in reason]
    if len(causes) < 2 or not quoted:
        return reason
    first, last = min(start for start, _ in quoted), max(end for _, end in quoted)
    return reason[:first].removesuffix(": ") + reason[last:] or reason


def _coverage(coverage: Coverage) -> list[Data]:
    elements, name = coverage.size // coverage.unit, plain(coverage.name)
    rows: list[Data] = [
        {
            "name": name,
            "text": f"{tally.count() // coverage.unit:,} of {elements:,} elements {verb}",
            "shares": [ceil(share * 99) if share < 1 else 100 for share in tally.shares(_PARTS)],
        }
        for verb, tally in coverage.uses()
    ]
    text = f"not known: {coverage.doubt}" if coverage.doubt else "unused"
    return rows or [{"name": name, "text": text, "shares": []}]


def _timing(outcome: Outcome, lines: Lines) -> Data | None:
    timing = outcome.timing
    if timing is None:
        return None
    path = [
        {"text": plain(one.name), "share": share(one.cycles, outcome), "cycles": one.cycles} | place(one.op, lines)
        for one in timing.path
        if share(one.cycles, outcome) != "0%"
    ]
    changes = [{"text": change_text(one, outcome)} | place(one.op, lines) for one in timing.changes[:MOST_CHANGES]]
    notes = [remark_text(timing), speed_text(timing), *costs_text(timing)]
    return {"bottleneck": bottleneck_text(outcome), "path": path, "changes": changes, "notes": [*filter(None, notes)]}


def run_of(outcome: Outcome, name: str, lines: Lines) -> Data:
    culprit, failed = outcome.culprit(), outcome.status in (DEADLOCK, FAULT)
    chain = outcome.hazards[0].blocked if failed else []
    reason = headline(outcome.reason() or "", [text for _, _, text in chain])
    warnings = outcome.hazards[failed:]
    return {
        "entry": name,
        "status": outcome.status,
        "cycles": outcome.cycles,
        "reason": None if culprit is None else {"text": reason} | place(culprit, lines),
        "code": outcome.hazards[0].kind.value if failed else None,
        "advice": outcome.hazards[0].advice if failed else "",
        "held": outcome.hazards[0].held if failed else None,
        "chain": [{"agent": agent, "text": text} | place(op, lines) for agent, op, text in chain],
        "closesOn": next((at + 1 for at, step in enumerate(chain) if step[0] == outcome.hazards[0].closes_on), None),
        "outputs": [shortened_output(output) for output in outputs_of(outcome)],
        "warnings": [
            {"text": hazard.message, "severity": hazard.severity(), "code": hazard.kind.value} | place(hazard.op, lines)
            for hazard in warnings
        ],
        "coverage": [row for one in outcome.coverage for row in _coverage(one)],
        "notes": [{"text": f"this assumes that {text}"} | place(op, lines) for op, text in outcome.assumptions]
        + [{"text": f"not checked: {text}"} | place(op, lines) for op, text in outcome.unchecked],
        "timing": _timing(outcome, lines),
        "timeline": timeline_of(outcome, lines),
    }
