"""Runs the rules over a document, redoing only what its last edits made out of date."""

from collections.abc import Callable
from typing import Final, TypeVar

from dmalens_analysis.aie.recheck import Recheck
from dmalens_analysis.aie.scope import Scope, is_long
from dmalens_analysis.aie.survey import FollowedSequence, Survey, declarations_seen_from, outside_sequences, survey_of
from dmalens_analysis.config import Config
from dmalens_analysis.findings import ERROR, HINT, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules.registry import RULES
from dmalens_analysis.simulation import (
    Simulated,
    circuits_of,
    entry_points,
    file_of,
    is_design,
    is_sound,
    lint_entry,
    request_for,
    unreadable_part,
)
from dmalens_analysis.subjects import Part, Peers, Sequence
from dmalens_analysis.suppressions import is_suppressed, may_suppress
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Unit
from dmalens_parser.spec import Effect
from dmalens_sim.aie.queues.events import Fault, Trace
from dmalens_sim.aie.queues.paths import follow
from dmalens_sim.aie.queues.tracker import Setting
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.run import CancelledError
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.request import BadInputError, Request

Subject = TypeVar("Subject")

_SETTLED_BY_A_RUN: Final = ("queue-overflow", "bd-rewritten")


def analyze(
    document: Document, config: Config, simulate: bool = True, cancelled: Callable[[], bool] | None = None
) -> list[Finding]:
    """The findings that the settings and the file's comments let through, in the order of the text.

    Without `simulate`, only those of the quick rules. Raises CancelledError once `cancelled` says so.
    """
    analysis = Analysis(document, config, RULES)
    findings = analysis.run()
    if simulate and config.simulate:
        findings = analysis.with_simulation(findings, cancelled)
    return reported(findings, document, config)


def reported(findings: list[Finding], document: Document, config: Config) -> list[Finding]:
    """Those that are selected, and not silenced by a comment."""
    findings = [finding for finding in findings if config.reports(finding.code)]
    if findings and may_suppress(document.data):
        lines = document.lines()
        findings = [finding for finding in findings if not is_suppressed(finding, lines)]
    return findings


def _place(finding: Finding) -> tuple[int, str, str]:
    return finding.span.offsets()[0], finding.code, finding.message


class _Kept:
    def __init__(self, key: list[object], findings: list[Finding]) -> None:
        self.key = key
        self.findings = findings


class Analysis:
    def __init__(self, document: Document, config: Config, rules: list[Rule]) -> None:
        self.file = file_of(document, config)
        self.analyzed: list[Op] = []  # the units and sequences whose rules had to run
        self.outcomes: list[Outcome] = []  # of the entry points that were simulated
        self._rules = rules
        self._key: list[object] = [
            config,
            rules,
            self.file.legacy,
            self.file.has_legacy_syntax,
            self.file.newline,
        ]

    def run(self) -> list[Finding]:
        findings: list[Finding] = []
        for rule in self._rules:
            if rule.on_file is not None:
                findings += _guarded(rule.code, rule.on_file, self.file, self.file.units[0].op)
        by_container: dict[Op | None, list[FollowedSequence]] = {}
        alive: set[Op] = set()
        for unit in self.file.units:
            if unit.problems or unit.actors or unit.op.spec.effect is Aie.SEQUENCE:
                survey = survey_of(unit)
                findings += self._check_part(unit, survey)
                if survey.holds_tiles:
                    findings += self._check_device(unit.op)
                    alive.add(unit.op)
                for sequence in survey.sequences:
                    by_container.setdefault(sequence.op.parent, []).append(sequence)
                    alive.add(sequence.op)
        kept = self.file.document.kept
        for op in [op for op in kept if op not in alive]:
            del kept[op]
        for container, sequences in by_container.items():
            if container is not None:
                findings += self._check_sequences(container, sequences)
        findings.sort(key=_place)
        return _without_repeats(findings)

    def with_simulation(self, quick: list[Finding], cancelled: Callable[[], bool] | None) -> list[Finding]:
        file, findings = self.file, list(quick)
        wanted = [rule for rule in self._rules if rule.on_outcome is not None and file.config.reports(rule.code)]
        if not wanted and not any(finding.code in _SETTLED_BY_A_RUN for finding in quick):
            return quick
        request = request_for(file, cancelled)
        errors = {finding.span.op for finding in quick if finding.severity == ERROR}
        # What the compiler rejects never runs, and a hang that is known needs no second finding.
        faulty = {op.enclosing(Aie.SEQUENCE) or op.enclosing(Aie.DEVICE) for op in errors}
        for index, entry in enumerate(entry_points(file)):
            if entry in faulty or entry.parent in faulty or not is_design(entry) or file.target(entry) is None:
                continue
            if unreadable_part(file, entry) is None:
                findings = self._add_simulated(findings, index, entry, request)
        # A circuit's fault is reported once, and not again for each circuit that holds a copy of it.
        faulty = {op.enclosing(Effect.FUNCTION) for op in errors} | errors
        for index, entry in enumerate(circuits_of(file)):
            if is_sound(file, entry, faulty):
                known = len(findings)
                findings = self._add_simulated(findings, index, entry, request)
                faulty.update([entry for finding in findings[known:] if finding.severity != HINT])
        findings.sort(key=_place)
        return _without_repeats(findings)

    def _add_simulated(self, findings: list[Finding], index: int, entry: Op, request: Request) -> list[Finding]:
        try:
            outcome = lint_entry(self.file, entry, request)
        except BadInputError as refusal:  # compiled code gives each name one type
            outcome = Outcome(entry).give_up(UndecidedError(entry, str(refusal)))
        except CancelledError:
            raise
        except Exception as error:
            return [*findings, _internal_error("the simulator", error, entry)]
        self.outcomes.append(outcome)
        findings = [one for one in findings if (one.code, one.span.op) not in outcome.settled]
        simulated = Simulated(self.file, index, outcome, request)
        for rule in self._rules:
            if rule.on_outcome is not None and self.file.config.reports(rule.code):
                findings += _guarded(rule.code, rule.on_outcome, simulated, entry)
        return findings

    def _check_part(self, unit: Unit, survey: Survey) -> list[Finding]:
        key: list[object] = [*self._key, self.file.target(unit.op)]
        if survey.findings_key != key:
            self.analyzed.append(unit.op)
            part = Part(self.file, unit)
            survey.findings, survey.findings_key = [], key
            for rule in self._rules:
                if rule.on_part is not None:
                    survey.findings += _guarded(rule.code, rule.on_part, part, unit.op)
        return survey.findings

    def _check_device(self, device: Op) -> list[Finding]:
        entries = outside_sequences(device)
        key: list[object] = [*self._key, self.file.target(device), self.file.oldest, *declarations_seen_from(device)]
        key += [op.unit or op for op in entries]
        kept = self.file.document.kept.get(device)
        if not isinstance(kept, _Kept) or kept.key != key:
            ops = [inner for op in entries for inner in [op, *op.descendants()]]
            kept = self.file.document.kept[device] = _Kept(key, self._check_hardware(device, ops, None))
        return kept.findings

    def _check_transfers(self, sequence: FollowedSequence) -> list[Finding]:
        op, trace, recheck = sequence.op, sequence.trace, self.file.document.kept.get(sequence.op)
        if not isinstance(recheck, Recheck):
            return self._check_hardware(op, op.descendants(), trace)
        findings = self._check_hardware(op, recheck.doubtful(trace.starts), trace)
        recheck.blame(op, findings)
        return findings

    def _check_hardware(self, op: Op, ops: list[Op], trace: Trace | None) -> list[Finding]:
        target = self.file.target(op)
        if target is None:
            return []
        try:
            scope = Scope(self.file, op, target, ops, trace)
        except Exception as error:
            return [_internal_error("reading the transfers", error, op)]
        findings: list[Finding] = []
        for rule in self._rules:
            if rule.on_hardware is not None:
                findings += _guarded(rule.code, rule.on_hardware, scope, op)
        return findings

    def _check_sequences(self, container: Op, sequences: list[FollowedSequence]) -> list[Finding]:
        key: list[object] = [*self._key, self.file.target(container), *declarations_seen_from(container)]
        findings: list[Finding] = []
        peers = Peers()
        for sequence in sequences:
            own_key = key + sequence.foreign_declarations() if sequence.configures else key
            if sequence.trace_key != own_key:
                findings += self._follow(sequence, container, own_key)
            peers.awaited.update(sequence.trace.awaited)
            peers.left += [(sequence.op, event.channel) for event in sequence.trace.of(Fault.TOKEN_LEFT)]
        # Findings may point at the op that shows the file to be legacy.
        findings_key: list[object] = [self.file.oldest, *peers.fingerprint()]
        for sequence in sequences:
            if sequence.findings_key != findings_key:
                self.analyzed.append(sequence.op)
                subject = Sequence(self.file, sequence.op, sequence.actors, sequence.trace, peers)
                sequence.findings_key = findings_key
                sequence.findings = self._check_transfers(sequence)
                for rule in self._rules:
                    if rule.on_sequence is not None:
                        sequence.findings += _guarded(rule.code, rule.on_sequence, subject, sequence.op)
            findings += sequence.findings
        return findings

    def _follow(self, sequence: FollowedSequence, container: Op, key: list[object]) -> list[Finding]:
        op, kept, recheck = sequence.op, self.file.document.kept, self._recheck(sequence, key)
        sequence.trace, sequence.trace_key, sequence.findings_key = Trace(), None, None
        kept.pop(op, None)
        try:
            trace = None if recheck is None else recheck.trace
            sequence.trace = trace or follow(op, Setting(container, self.file.target(op), not self.file.legacy))
        except Exception as error:
            return [_internal_error("following a sequence", error, op)]
        sequence.trace_key = key
        if recheck is not None:
            recheck.trace, kept[op] = sequence.trace, recheck
        return []

    def _recheck(self, sequence: FollowedSequence, key: list[object]) -> Recheck | None:
        op, document = sequence.op, self.file.document
        if not is_long(op) or sequence.configures or document.outline_problems():
            return None
        kept = document.kept.get(op)
        recheck = kept if isinstance(kept, Recheck) and kept.key == key else Recheck(key)
        recheck.catch_up(op)
        return recheck


def _guarded(code: str, check: Callable[[Subject], list[Finding]], subject: Subject, op: Op) -> list[Finding]:
    try:
        findings = check(subject)
    except CancelledError:
        raise
    except Exception as error:
        return [_internal_error(f"the rule `{code}`", error, op)]
    for finding in findings:
        finding.code = code
    return findings


def _internal_error(culprit: str, error: Exception, op: Op) -> Finding:
    message = f"{culprit} failed: {type(error).__name__}: {error}"
    advice = "this is a bug in dmalens, not in the file; the other rules still ran"
    finding = Finding(ERROR, op.name_span(), message, advice=advice)
    finding.code = "internal-error"
    return finding


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """One internal error for each culprit, one syntax error for each op and each place, and nothing said twice."""
    kept: list[Finding] = []
    seen: set[object] = set()
    for finding in findings:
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
