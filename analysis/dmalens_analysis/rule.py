"""A rule: its code, its checks, and the one text that explains it everywhere."""

from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

from dmalens_analysis.findings import ERROR, Finding, Findings
from dmalens_analysis.simulation import Simulated
from dmalens_analysis.subjects import File, Part
from dmalens_parser.ir import Op
from dmalens_sim.engine.run import CancelledError

Subject = TypeVar("Subject")


class Rule:
    """A family's part of a shared rule has that rule's code, and no summary or severity of its own."""

    def __init__(
        self,
        code: str,
        summary: str = "",
        severity: str = "",
        explanation: str = "",
        bad: str = "",
        good: str = "",
        on_file: Callable[[File], Findings] | None = None,
        on_part: Callable[[Part], Findings] | None = None,
        on_outcome: Callable[[Simulated], Findings] | None = None,
        may_be_settled: bool = False,
    ) -> None:
        self.code, self.summary, self.explanation = code, summary, explanation
        self.severity = severity  # in words, for the manual
        self.bad, self.good = bad, good
        self.on_file = on_file  # runs after every edit, so it must be cheap
        self.on_part = on_part  # runs for each unit that changed
        self.on_outcome = on_outcome  # follows the simulation of an entry point
        self.may_be_settled = may_be_settled  # A run may withdraw one of its quick findings.


def rules_in(package: str, modules: str) -> list[Rule]:
    """Returns the `RULE` of each of the package's modules that is named."""
    return [import_module(f"{package}.{name}").RULE for name in modules.split()]


def guarded(code: str, check: Callable[[Subject], Findings], subject: Subject, op: Op) -> list[Finding]:
    """Runs one check. If it raises, that is reported on the op, and the other rules still run."""
    try:
        findings = list(check(subject))
    except CancelledError:
        raise
    except Exception as error:
        return [internal_error(f"the rule `{code}`", error, op)]
    for finding in findings:
        finding.code = code
    return findings


def internal_error(culprit: str, error: Exception, op: Op) -> Finding:
    message = f"{culprit} failed: {type(error).__name__}: {error}"
    advice = "this is a bug in dmalens, not in the file; the other rules still ran"
    finding = Finding(ERROR, op.name_span(), message, advice=advice)
    finding.code = "internal-error"
    return finding
