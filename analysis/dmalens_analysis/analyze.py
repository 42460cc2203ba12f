"""Runs the rules over a document, redoing only what its last edits made out of date."""

from collections.abc import Callable
from typing import Final, cast

from dmalens_analysis.cache import Cache
from dmalens_analysis.config import Config
from dmalens_analysis.family import Family
from dmalens_analysis.findings import ERROR, WARNING, Finding
from dmalens_analysis.rule import Rule, guarded, internal_error
from dmalens_analysis.rules.registry import SHARED
from dmalens_analysis.rules.suppression_comments import Complaint, complaints
from dmalens_analysis.rules.syntax_error import of_colour_codes
from dmalens_analysis.simulation import Simulated, designs_of, request_for, run_entry, unreadable_part
from dmalens_analysis.subjects import File, Part
from dmalens_analysis.suppressions import lines_of, may_suppress, suppressions_in
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Span, Unit
from dmalens_parser.lines import CHARACTERS
from dmalens_parser.navigation import op_at
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.run import CancelledError
from dmalens_sim.model.outcome import COMPLETED, UNDECIDED, Outcome
from dmalens_sim.model.request import BadInputError, Request

_OF_NAMES: Final = ("undefined-value", "undefined-symbol", "undefined-block", "redefined-name", "internal-error")
_OF_TYPES: Final = ("type-mismatch", "invalid-op", "redefined-name")
_OF_UNITS: Final[Cache[list[Finding]]] = Cache()


def analyze(
    document: Document, config: Config, simulate: bool = True, cancelled: Callable[[], bool] | None = None
) -> list[Finding]:
    """Returns the findings that the settings and the file's comments let through, in the order of the text.

    Without `simulate`, only those of the quick rules. Raises CancelledError once `cancelled` says so.
    """
    return Analysis(document, config, cancelled).findings(simulate)


def visible(findings: list[Finding], document: Document, config: Config) -> list[Finding]:
    """Returns the findings that are selected, and not silenced by a comment."""
    findings = [finding for finding in findings if config.reports(finding.code)]
    if findings and may_suppress(document.data):
        lines = document.lines()
        comments = suppressions_in(lines)
        findings = [finding for finding in findings if not comments.silence(finding.code, lines_of(finding, lines))]
    silences = config.silences
    return findings if silences is None else [finding for finding in findings if not silences(finding)]


def silenced_errors(findings: list[Finding], document: Document, config: Config) -> list[Finding]:
    errors = [finding for finding in findings if finding.severity == ERROR]
    shown = set(visible(errors, document, config))
    return [finding for finding in errors if finding not in shown]


def reported(findings: list[Finding], document: Document, config: Config) -> list[Finding]:
    """Returns the visible findings, each with the severity that the settings give it."""
    return [_regraded(finding, config) for finding in visible(findings, document, config)]


def _regraded(finding: Finding, config: Config) -> Finding:
    """The finding itself may be cached, and the choice of what to simulate goes by its own severity."""
    severity = config.severities.get(finding.code, finding.severity)
    if severity == finding.severity:
        return finding
    copy = Finding(severity, finding.span, finding.message, finding.notes, finding.advice)
    copy.code, copy.fixes, copy.cause = finding.code, finding.fixes, finding.cause
    copy.was_search_cut, copy.needs_run = finding.was_search_cut, finding.needs_run
    return copy


def _on_comment(complaint: Complaint, document: Document) -> Finding:
    at, lines = complaint.at, document.lines()
    start, end = lines.offset(at.line, at.start, CHARACTERS), lines.offset(at.line, at.end, CHARACTERS)
    chunk = op_at(document, start).chunk()
    span = Span(chunk, start - chunk.start(), end - chunk.start())
    finding = Finding(complaint.severity, span, complaint.message, advice=complaint.advice)
    finding.code = complaint.code
    return finding


def _place(finding: Finding) -> tuple[int, str, str]:
    return finding.span.offsets()[0], finding.code, finding.message


class Analysis:
    def __init__(self, document: Document, config: Config, cancelled: Callable[[], bool] | None = None) -> None:
        self.file = File(document, config)
        self.file.cancelled = cancelled
        self.outcomes: list[Outcome] = []  # of the entry points that were simulated
        self.silenced: list[Finding] = []  # the errors that `findings` last left out
        self.rules = SHARED + [rule for family in self.file.families for rule in family.rules()]

    def findings(self, simulate: bool = True) -> list[Finding]:
        findings = self.run()
        if simulate and self.file.config.simulate:
            findings = self.with_simulation(findings)
        self.silenced = silenced_errors(findings, self.file.document, self.file.config)
        shown, idle = reported(findings, self.file.document, self.file.config), self.on_suppressions(findings)
        return sorted(shown + idle, key=_place) if idle else shown

    def on_suppressions(self, findings: list[Finding]) -> list[Finding]:
        """Returns what is reported of the comments that silence none of these findings."""
        document, config = self.file.document, self.file.config
        if not may_suppress(document.data):
            return []
        lines = document.lines()
        comments = suppressions_in(lines)
        for finding in findings:
            comments.silence(finding.code, lines_of(finding, lines))
        found = [_on_comment(one, document) for one in complaints(comments, self.rules, self.was_sought)]
        return [_regraded(finding, config) for finding in found if config.reports(finding.code)]

    def was_sought(self, code: str | None) -> bool:
        """Returns whether all findings of the rule, or with None of every rule, have been looked for."""
        file, config = self.file, self.file.config
        is_selected = config.select is None and not config.ignore if code is None else config.reports(code)
        if not is_selected or file.has_deferred or file.document.problems():
            return False
        rules = [rule for rule in self.rules if code is None or rule.code == code]
        if not any(rule.on_outcome is not None or rule.may_be_settled for rule in rules):
            return True
        decided = {outcome.entry for outcome in self.outcomes if outcome.status != UNDECIDED}
        return config.simulate and all(decided.issuperset(family.linted(file)) for family in file.families)

    def run(self) -> list[Finding]:
        """Returns the findings of the quick rules, whether they are reported or not."""
        file = self.file
        findings: list[Finding] = []
        for rule in self.rules:
            if rule.on_file is not None:
                findings += guarded(rule.code, rule.on_file, file, file.units[0].op)
        findings += self._check_parts()
        for family in file.families:
            findings += family.check(file, self.rules)
        findings = _in_order(findings)
        coloured = of_colour_codes(findings, file)
        return findings if coloured is None else [coloured]

    def _check_parts(self) -> list[Finding]:
        """Most units have no finding and no context. A set of those spares an edit the look into each one's cache."""
        file, findings = self.file, list[Finding]()
        key, was_clean = cast("tuple[object, set[Unit]]", file.document.cache.get(_OF_UNITS, (None, set())))
        was_clean, clean = was_clean if key == file.key else set(), set[Unit]()
        for unit in file.units:
            contexts = [family.context(file, unit) for family in file.families]
            stands_alone = contexts.count(None) == len(contexts)
            is_known = stands_alone and unit in was_clean
            found = (
                []
                if is_known or not (unit.problems or unit.actors or unit.doubted or unit.op.spec.needs_end)
                else self._check_part(unit, contexts)
            )
            findings += found
            if stands_alone and not found:
                clean.add(unit)
        file.document.cache[_OF_UNITS] = (file.key, clean)
        return findings

    def _check_part(self, unit: Unit, contexts: list[object]) -> list[Finding]:
        file = self.file
        key = [unit, file.key, *contexts]
        findings = _OF_UNITS.get(unit.op, key)
        if findings is None:
            file.rechecked.append(unit.op)
            part, findings = Part(file, unit), _OF_UNITS.put(unit.op, key, [])
            for rule in self.rules:
                if rule.on_part is not None:
                    findings += guarded(rule.code, rule.on_part, part, unit.op)
        return findings

    def with_simulation(self, quick: list[Finding]) -> list[Finding]:
        """Adds what the runs find to the quick findings, and takes away those that a run proves wrong."""
        file, findings = self.file, list[Finding]()
        shown = visible(quick, file.document, file.config)
        if not self._on_outcome() and self.unsettled_codes().isdisjoint([finding.code for finding in shown]):
            return quick
        request = request_for(file, file.cancelled)
        request.times = file.config.wants_times
        # What the compiler rejects never runs, and a hang that is known needs no second finding.
        # But an error that the user does not see must not hide what a run would show.
        errors = {finding.span.op for finding in shown if finding.severity == ERROR}
        for family in file.families:
            spoiled = {program for op in errors for program in family.spoiled_by(op)}
            for index, entry in enumerate(family.linted(file)):
                if spoiled.isdisjoint(family.depends_on(entry)) and unreadable_part(file, entry) is None:
                    added = self._simulate(family, index, entry, request)
                    findings += added
                    # A fault is reported once, and not again for each program that holds a copy of this one.
                    spoiled.update([entry for finding in added if finding.severity in (ERROR, WARNING)])
        return self.merged(quick, findings)

    def proofs(self) -> tuple[int, int]:
        """Returns how many of the file's designs were run to their end, and how many were not."""
        file = self.file
        linted = {entry for family in file.families for entry in family.linted(file)}
        designs = linted.intersection(designs_of(file))
        proved = {outcome.entry for outcome in self.outcomes if outcome.status == COMPLETED} & designs
        return len(proved), len(designs - proved)

    def error_in(self, entry: Op, shown: list[Finding]) -> Finding | None:
        """Returns the first of those errors that keeps the entry point from being compiled, or from running right."""
        for finding in [finding for finding in shown if finding.severity == ERROR]:
            for family in self.file.families:
                if not set(family.spoiled_by(finding.span.op)).isdisjoint(family.depends_on(entry)):
                    return finding
        return None

    def merged(self, quick: list[Finding], added: list[Finding]) -> list[Finding]:
        settled = {one for outcome in self.outcomes for one in outcome.settled}
        kept = [one for one in quick if (one.code, one.span.op) not in settled]
        said = {(one.code, one.span.op) for one in kept if self.file.config.reports(one.code)}
        return _in_order(kept + [one for one in added if said.isdisjoint(one.repeats)])

    def unsettled_codes(self) -> set[str]:
        """Returns the rules whose quick findings a run may withdraw."""
        return {rule.code for rule in self.rules if rule.may_be_settled}

    def _on_outcome(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.on_outcome is not None and self.file.config.reports(rule.code)]

    def _simulate(self, family: Family, index: int, entry: Op, request: Request) -> list[Finding]:
        self.file.running = entry
        try:
            outcome = run_entry(self.file, entry, request, any_inputs=True)
        except BadInputError as refusal:  # Compiled code gives each name one type.
            outcome = Outcome(entry).give_up(UndecidedError(entry, str(refusal)))
        except CancelledError:
            raise
        except Exception as error:
            return [internal_error("the simulator", error, entry)]
        self.outcomes.append(outcome)
        simulated = Simulated(self.file, family, index, outcome, request)
        findings: list[Finding] = []
        for rule in self._on_outcome():
            if rule.on_outcome is not None:
                findings += guarded(rule.code, rule.on_outcome, simulated, entry)
        return findings


def _in_order(findings: list[Finding]) -> list[Finding]:
    """Sorts them, and leaves out those that follow from others or may rest on a clause that is not known.

    One internal error stays for each culprit, and one syntax error for each op and each place.
    """
    kept: list[Finding] = []
    seen: set[object] = set()
    blamed = {finding.span.op for finding in findings if finding.code in _OF_TYPES}
    for finding in sorted(findings, key=_place):
        is_unsure = finding.span.op.syntax.clause is not None and finding.severity in (ERROR, WARNING)
        is_secondary = finding.follows in blamed and finding.follows is not finding.span.op
        if is_secondary or (is_unsure and finding.code not in _OF_NAMES):
            continue
        keys: list[object] = []
        if finding.code == "internal-error":
            keys = [finding.message.partition(" failed")[0]]
        elif finding.code == "syntax-error":
            op = finding.span.op
            keys = [finding.span.offsets()[0], finding if op.parent is None else op]
        else:
            keys = [(finding.span.op, finding.span.offsets(), finding.code, finding.message)]
        if seen.isdisjoint(keys):
            kept.append(finding)
        seen.update(keys)
    return kept
