"""Runs the rules for devices and for sequences, on those that an edit has made out of date."""

from functools import partial
from typing import Final

from dmalens_analysis.aie.recheck import Recheck
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.scope import Scope, is_long
from dmalens_analysis.aie.subjects import Peers, Sequence, target_in
from dmalens_analysis.aie.survey import (
    FollowedSequence,
    declarations_seen_from,
    outside_sequences,
    sequences_in,
    survey_of,
)
from dmalens_analysis.cache import Cache
from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule, guarded, internal_error
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.walks import with_inner
from dmalens_sim.aie.model.routes import ROUTING
from dmalens_sim.aie.queues.events import Fault, Trace
from dmalens_sim.aie.queues.paths import follow
from dmalens_sim.aie.queues.setting import Setting

_FINDINGS: Final[Cache[list[Finding]]] = Cache()  # of a device without its sequences, or of one sequence
_TRACES: Final[Cache[tuple[Trace, Recheck | None]]] = Cache()
_RECHECKS: Final[Cache[Recheck]] = Cache()


class Checker:
    def __init__(self, file: File, rules: list[Rule]) -> None:
        self._file = file
        self._rules = [rule for rule in rules if isinstance(rule, AieRule)]
        self._findings: list[Finding] = []

    def run(self) -> list[Finding]:
        by_container: dict[Op, list[FollowedSequence]] = {}
        for unit in self._file.units:
            survey = survey_of(unit)
            if survey.holds_tiles:
                self._check_device(unit.op)
            for sequence in survey.sequences:
                by_container.setdefault(sequence.op.parent or unit.op, []).append(sequence)
        for container, sequences in by_container.items():
            self._check_sequences(container, sequences)
        return self._findings

    def _seen_from(self, container: Op) -> list[object]:
        routing = [op.regions for region in container.regions for op in region.entries if op.spec.name in ROUTING]
        return [self._file.key, target_in(self._file, container), routing, *declarations_seen_from(container)]

    def _check_device(self, device: Op) -> None:
        entries = outside_sequences(device)
        key = [
            *self._seen_from(device),
            self._file.oldest,
            bool(sequences_in(device)),
            *[op.unit or op for op in entries],
        ]
        findings = _FINDINGS.get(device, key)
        if findings is None:
            findings = _FINDINGS.put(device, key, self._check_hardware(device, with_inner(entries), None))
        self._findings += findings

    def _check_hardware(self, op: Op, ops: list[Op], trace: Trace | None) -> list[Finding]:
        target = target_in(self._file, op)
        if target is None:
            return []
        try:
            scope = Scope(self._file, op, target, ops, trace)
        except Exception as error:
            return [internal_error("reading the transfers", error, op)]
        findings: list[Finding] = []
        for rule in self._rules:
            if rule.on_hardware is not None:
                findings += guarded(rule.code, rule.on_hardware, scope, op)
            if rule.on_transfer is not None and scope.transfers:
                findings += guarded(rule.code, scope.of_transfers, rule.on_transfer, op)
            if rule.on_transfer is not None and rule.also_of_fifos and trace is None:
                findings += guarded(rule.code, scope.of_fifo_ends, rule.on_transfer, op)
        return findings

    def _check_sequences(self, container: Op, sequences: list[FollowedSequence]) -> None:
        seen, peers = self._seen_from(container), Peers()
        followed = [self._follow(sequence, container, seen + sequence.foreign_declarations()) for sequence in sequences]
        for sequence in sequences:
            peers.awaited.update(sequence.trace.awaited)
            peers.left += [(sequence.op, event.channel) for event in sequence.trace.of(Fault.TOKEN_LEFT)]
        # Findings may point at the op that shows the file to be legacy.
        shared = [self._file.oldest, *peers.fingerprint()]
        for sequence, (trace, recheck) in zip(sequences, followed):  # noqa: B905
            key: list[object] = [sequence, trace, shared]
            findings = _FINDINGS.get(sequence.op, key)
            if findings is None:
                findings = _FINDINGS.put(sequence.op, key, self._check_sequence(sequence, recheck, peers))
            self._findings += findings

    def _check_sequence(self, sequence: FollowedSequence, recheck: Recheck | None, peers: Peers) -> list[Finding]:
        op, trace = sequence.op, sequence.trace
        self._file.rechecked.append(op)
        doubted = op.descendants() if recheck is None else recheck.doubtful(trace.starts)
        findings = self._check_hardware(op, doubted, trace)
        subject = Sequence(self._file, op, sequence.actors, doubted, trace, peers)
        for rule in self._rules:
            if rule.on_sequence is not None:
                findings += guarded(rule.code, rule.on_sequence, subject, op)
            if rule.on_ops is not None and op.spec.effect is Aie.SEQUENCE and op.unit is not None:
                findings += guarded(rule.code, partial(rule.on_ops, self._file, op), subject.doubted, op)
        if recheck is not None:
            recheck.blame(op, findings)
        return findings

    def _follow(self, sequence: FollowedSequence, container: Op, seen: list[object]) -> tuple[Trace, Recheck | None]:
        """Brings the sequence's trace up to date. A long one keeps it over an edit that cannot change it."""
        file, op, key = self._file, sequence.op, [sequence, seen]
        found = _TRACES.get(op, key)
        if found is not None:
            return found
        try:
            setting, recheck = Setting(container, target_in(file, op), not file.legacy), None
            if is_long(op) and not sequence.configures and not file.document.outline_problems():
                recheck = _RECHECKS.get(op, seen) or _RECHECKS.put(op, seen, Recheck(setting))
                recheck.catch_up(op)
            sequence.trace = follow(op, setting) if recheck is None else recheck.trace or follow(op, recheck.setting)
        except Exception as error:
            sequence.trace = Trace()
            self._findings.append(internal_error("following a sequence", error, op))
            return sequence.trace, None
        if recheck is not None:
            recheck.trace = sequence.trace
        return _TRACES.put(op, key, (sequence.trace, recheck))
