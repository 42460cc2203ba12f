"""A few words on how a sequence, function or file fares."""

from collections.abc import Sequence

from dmalens.model import Finding
from dmalens.server.snapshots import Ending, Snapshot
from dmalens_analysis.findings import ERROR, WARNING
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, UNDECIDED

_WORST_FIRST = (DEADLOCK, FAULT, UNDECIDED, COMPLETED)


def verdict(findings: Sequence[Snapshot | Finding], runs: list[Ending], is_pending: bool = False) -> str:
    run = min(runs, key=lambda run: _WORST_FIRST.index(run.status), default=None)
    if run is not None and run.status in (DEADLOCK, FAULT):
        return run.status
    severities = [finding.severity for finding in findings]
    parts = [counted(severities.count(one), one) for one in (ERROR, WARNING) if one in severities]
    parts += ["a clause unchecked"] if any(finding.code == "unknown-clause" for finding in findings) else []
    if run is None or ERROR in severities:
        return ", ".join(parts) or ("simulating" if is_pending else "no problems")
    if run.status == UNDECIDED:
        return ", ".join([run.status, *parts])
    estimate = f" in about {run.cycles:,} cycles" if len(runs) == 1 and run.cycles else ""
    return ", ".join([f"completes{estimate}", *parts])
