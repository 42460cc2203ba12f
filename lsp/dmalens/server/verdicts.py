"""A few words on how a sequence, function or file fares. They never claim more than was checked."""

from collections.abc import Sequence
from typing import NamedTuple

from dmalens.model import Finding
from dmalens.server.snapshots import Ending, Snapshot
from dmalens_analysis.findings import ERROR, HINT, WARNING
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, UNDECIDED

SIMULATING = "simulating"
CLEAR = "clear"
UNKNOWN = "unknown"

_WORST_FIRST = (DEADLOCK, FAULT, UNDECIDED, COMPLETED)


class Verdict(NamedTuple):
    text: str
    level: str  # for an icon: `error`, `warning`, `unknown` or `clear`


def verdict(
    findings: Sequence[Snapshot | Finding], runs: list[Ending], gap: str = "", hides_error: bool = False
) -> Verdict:
    """`gap` says why something was not run, if that is so."""
    run = min(runs, key=lambda run: _WORST_FIRST.index(run.status), default=None)
    severities = [finding.severity for finding in findings]
    found = [one for one in (ERROR, WARNING) if one in severities]
    if run is not None and run.status in (DEADLOCK, FAULT) and gap != SIMULATING:
        return Verdict(run.status, found[0]) if found else Verdict(f"{run.status}, not reported", WARNING)
    parts = [counted(severities.count(one), one) for one in found]
    parts += ["a clause unchecked"] if any(finding.code == "unknown-clause" for finding in findings) else []
    if ERROR in found:
        return Verdict(", ".join(parts), ERROR)
    if gap or (run is not None and run.status == UNDECIDED):
        return Verdict(", ".join([gap or UNDECIDED, *parts]), WARNING if found else UNKNOWN)
    parts += ["not all checked"] * any(one.severity == HINT and one.code != "unknown-clause" for one in findings)
    level = WARNING if found else UNKNOWN if parts else CLEAR
    if run is None and hides_error:
        return Verdict(", ".join(["an error, not reported", *parts]), WARNING)
    if run is None:
        return Verdict(", ".join(parts) or "no problems", level)
    estimate = f" in about {counted(run.cycles, 'cycle')}" if len(runs) == 1 and run.cycles else ""
    return Verdict(", ".join([f"completes{estimate}", *parts]), level)
