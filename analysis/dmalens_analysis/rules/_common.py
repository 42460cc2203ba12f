"""What several rules share: reporting the binder's problems and the simulator's hazards."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.simulation import Simulated
from dmalens_parser.ir import Problem
from dmalens_sim.model.hazards import AnyKind

_SEARCH_FURTHER: Final = "in a design this large, only `--fix`, `--diff` or the editor's action searches for a fix"


def findings_of(problems: list[Problem], code: str, advice: str = "") -> list[Finding]:
    return [Finding(ERROR, found.span, found.message, found.notes, advice) for found in problems if found.code == code]


def reporter(kind: AnyKind) -> Callable[[Simulated], list[Finding]]:
    """Returns a check that reports the run's hazards of this kind, with the fixes that their family has."""

    def check(simulated: Simulated) -> list[Finding]:
        findings: list[Finding] = []
        for hazard in simulated.outcome.hazards:
            if hazard.kind is kind:
                finding = Finding(hazard.severity(), hazard.op.head_span(), hazard.message, hazard.notes, hazard.advice)
                finding.repeats, finding.cause = hazard.repeats, hazard.cause
                simulated.was_cut_short = False
                finding.fixes = simulated.family.fixes(simulated, hazard)
                finding.was_search_cut = simulated.was_cut_short and not finding.fixes
                if finding.was_search_cut and not simulated.file.config.wants_fixes:
                    finding.advice = "; ".join([part for part in (hazard.advice, _SEARCH_FURTHER) if part])
                findings.append(finding)
        return findings

    return check
