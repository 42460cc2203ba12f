"""What a page shows: each run of a file, and each device or circuit that has none."""

from collections.abc import Callable

from dmalens.views.assets import page
from dmalens.views.patterns import all_patterns, arguments_of, pattern_at
from dmalens.views.runs import run_of
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.config import Config
from dmalens_analysis.findings import ERROR, SEVERITIES, WARNING, Finding
from dmalens_analysis.pictures.places import Data, place, place_of
from dmalens_analysis.simulation import entry_points, request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Value
from dmalens_parser.lines import decode
from dmalens_parser.symbols import symbol_name
from dmalens_parser.walks import holder_of, is_within
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, Outcome
from dmalens_sim.model.request import BadInputError, Request

_MOST_FINDINGS = 200
Retell = Callable[[Data], Data]  # puts the data in terms of the source that generated the IR


def _names(ops: list[Op]) -> list[str]:
    """Namesakes are told apart by their devices, or else by number: an edit does not change those."""
    own = [f"@{symbol_name(op) or 'main'}" for op in ops]
    names = [
        f"{name} of @{symbol_name(device)}" if own.count(name) > 1 and (device := holder_of(op)) else name
        for op, name in zip(ops, own, strict=True)
    ]
    return [
        name if names.count(name) == 1 else f"{own[at]} ({own[: at + 1].count(own[at])})"
        for at, name in enumerate(names)
    ]


def _first_shown(ops: list[Op], runs: dict[Op, Outcome], offset: int | None, own: list[list[Finding]]) -> int:
    """Returns the one around the cursor, or else the first that fails, has the worst finding, or completes."""
    around = [op for op in ops if offset is not None and op.start() <= offset <= op.end()]
    failed = [op for op, outcome in runs.items() if outcome.status in (DEADLOCK, FAULT)]
    for severity in (ERROR, WARNING):
        failed += [op for op, found in zip(ops, own, strict=True) if any(one.severity == severity for one in found)]
        failed += [op for op, outcome in runs.items() if any(one.severity() == severity for one in outcome.hazards)]
    completed = [op for op, outcome in runs.items() if outcome.status == COMPLETED]
    return ops.index((around + failed + completed + [*runs] + ops)[0]) if ops else 0


def _quick_findings(analysis: Analysis, outcomes: list[Outcome]) -> list[Finding]:
    """Returns those that the runs neither disprove nor repeat, the worst first."""
    analysis.outcomes = outcomes
    said = {(hazard.op, hazard.kind.value) for outcome in outcomes for hazard in outcome.hazards}
    found = [
        one for one in analysis.merged(analysis.findings(simulate=False), []) if (one.span.op, one.code) not in said
    ]
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def _bears_on(finding: Finding, op: Op, others: list[Op]) -> bool:
    """What is wrong in the rest of its device is wrong with a sequence too."""
    at = finding.span.op
    return is_within(at, op) or (is_within(at, holder_of(op) or op) and not any(is_within(at, one) for one in others))


def _data(file: File, outcomes: list[Outcome], offset: int | None, findings: list[Finding]) -> Data:
    lines = file.document.lines()
    runs = {outcome.entry: outcome for outcome in outcomes}
    data: Data = {"grids": []}
    drawn = [family.facts().draw(file, runs, data) for family in file.families]
    ops = sorted({*runs, *(op for by_op in drawn for op in by_op)}, key=Op.start)
    subjects = [place(op, lines) for op in ops]
    own = [[one for one in findings[:_MOST_FINDINGS] if _bears_on(one, op, ops)] for op in ops]
    for op, subject, name, found in zip(ops, subjects, _names(ops), own, strict=True):
        subject["name"], subject["findings"] = name, [findings.index(one) for one in found]
        if op in runs:
            subject["run"] = run_of(runs[op], name, lines)
        for by_op in drawn:
            subject.update(by_op.get(op, {}))
    data["findings"] = [
        {"severity": one.severity, "code": one.code, "text": one.message} | place_of(one.span, lines)
        for one in findings[:_MOST_FINDINGS]
    ]
    data["moreFindings"] = max(len(findings) - _MOST_FINDINGS, 0)
    return {"subjects": subjects, "subject": _first_shown(ops, runs, offset, own)} | data


def _page(analysis: Analysis, name: str, outcomes: list[Outcome], offset: int | None, request: Request) -> Data:
    file, findings = analysis.file, _quick_findings(analysis, outcomes)
    suspects = {one.span.op: dict[Value, int]() for one in findings}
    suspects |= {one.op: one.values for outcome in outcomes for one in outcome.hazards[::-1]}
    arguments = arguments_of(request, [outcome.entry for outcome in outcomes])
    return _data(file, outcomes, offset, findings) | {
        "name": name,
        "source": decode(file.document.data),
        "patterns": all_patterns(file, arguments, suspects),
        "pattern": None if offset is None else pattern_at(file.document, file.config, offset),
    }


def render(analysis: Analysis, name: str, outcomes: list[Outcome], request: Request) -> str:
    """Returns the page for runs that were traced."""
    return page(name, _page(analysis, name, outcomes, None, request) | {"linted": False})


def pictures(
    document: Document,
    config: Config,
    name: str,
    offset: int | None = None,
    cancelled: Callable[[], bool] | None = None,
    retell: Retell | None = None,
) -> str:
    """Simulates the file as the linter does, with no arguments, and gives the page."""
    analysis = Analysis(document, config, cancelled)
    file = analysis.file
    request = request_for(file, cancelled)
    request.traces = request.advises = True
    outcomes: list[Outcome] = []
    for entry in dict.fromkeys(entry_points(file)):
        try:
            outcomes.append(run_entry(file, entry, request, any_inputs=True))
        except BadInputError as error:
            outcomes.append(Outcome(entry).give_up(UndecidedError(entry, str(error))))
    data = _page(analysis, name, outcomes, offset, request) | {"linted": True}
    return page(name, data if retell is None else retell(data))
