"""Runs a circuit on the values that were given, or examines it for faults when none were."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.contents import contents
from dmalens_sim.handshake.graph import Circuit, is_circuit, kind_of, signature_of
from dmalens_sim.handshake.hazards import CircuitOutcome
from dmalens_sim.handshake.instances import check_size, instantiated
from dmalens_sim.handshake.network import Bench, NodeNetwork
from dmalens_sim.handshake.overlap import overlapping_calls
from dmalens_sim.handshake.stimuli import Stimulus, given_stimulus, is_called, is_control, samples
from dmalens_sim.handshake.verdicts import Verdict
from dmalens_sim.handshake.verify import circuit_flaws, instance_flaw
from dmalens_sim.model.hazards import AnyKind, Kind
from dmalens_sim.model.outcome import DEADLOCK, FAULT, Outcome
from dmalens_sim.model.request import Request

_MULTIPLE_WITH_DATA: Final = 10
# The parts of `max-steps` that the linter gives a run, since it makes many.
_SHARE_OF_FIRST_RUN: Final = 10
_SHARE_OF_SAMPLE: Final = 100
_STEPS_PER_OP: Final = 10  # a circuit that would get fewer is not built
_MAX_ARGUMENTS_RULED_OUT: Final = 8


def _bench(entry: Op, request: Request, steps: int) -> Bench:
    if not is_circuit(entry):
        raise UndecidedError(entry, "this circuit has no body")
    check_size(entry, steps // _STEPS_PER_OP)
    circuits = {function: Circuit(function) for function in instantiated(entry)}
    for circuit in circuits.values():
        calls = [instance_flaw(op) for op in circuit.ops if kind_of(op) == "instance"]
        for flaw in circuit_flaws(circuit) + [flaw for flaw in calls if flaw is not None]:
            raise UndecidedError(flaw.span.op, f"the file has an error: {flaw.message}")
    return Bench(entry, circuits, request)


def run_circuit(entry: Op, request: Request) -> Outcome:
    """The caller sends exactly the given tokens, and memories begin as zeros."""
    try:
        bench = _bench(entry, request, request.model.max_steps)
        stimulus = given_stimulus(bench.circuit, request)
        return _outcome(entry, Verdict(bench, stimulus, False, _MULTIPLE_WITH_DATA * request.model.max_steps))
    except UndecidedError as obstacle:
        return Outcome(entry).give_up(obstacle)


def examine_circuit(entry: Op, request: Request) -> Outcome:
    """First with unknown arguments, which speaks for all inputs. If those steer it, with a few real ones."""
    try:
        steps = request.model.max_steps // _SHARE_OF_FIRST_RUN
        bench = _bench(entry, request, steps)
        bench.zeroes_memory = False
        given = given_stimulus(bench.circuit, request)
        verdict = Verdict(bench, given, True, steps)
        if verdict.hazards or (verdict.network.obstacle() is None and not verdict.conflicts):
            return _outcome(entry, verdict)
        return _outcome(entry, _try_samples(bench, given, verdict))
    except UndecidedError as obstacle:
        return Outcome(entry).give_up(obstacle)


def _judge(bench: Bench, sample: Stimulus) -> Verdict:
    return Verdict(bench, sample, True, bench.request.model.max_steps // _SHARE_OF_SAMPLE)


def _try_samples(bench: Bench, given: Stimulus, fallback: Verdict) -> Verdict:
    returned: list[tuple[Stimulus, NodeNetwork]] = []
    for sample in samples(given):
        verdict = _judge(bench, sample)
        if verdict.network.run.fault is not None:
            continue  # an address or a selector out of range may be an input that no caller gives
        if verdict.hazards:
            return _qualified(bench, sample, verdict)
        if verdict.is_decided() and not fallback.is_decided():
            fallback = verdict
        returned += [(sample, verdict.network)] if verdict.network.has_returned() else []
    fallback.hazards = fallback.hazards or overlapping_calls(bench, returned)
    return fallback


def _faults(verdict: Verdict) -> list[tuple[AnyKind, Op]]:
    return [(hazard.kind, hazard.op) for hazard in verdict.hazards]


def _qualified(bench: Bench, sample: Stimulus, verdict: Verdict) -> Verdict:
    """Its messages name the arguments that its faults depend on. A call that hangs for all of them is certain to."""
    for value in sample.sampled[:_MAX_ARGUMENTS_RULED_OUT]:
        vaguer = sample.with_values({value: ["?"]})
        if _faults(_judge(bench, vaguer)) == _faults(verdict):
            sample = vaguer
    others = [_judge(bench, other) for other in sample.other_flags()]
    is_universal = bool(others) and all(_faults(other) == _faults(verdict) for other in others)
    is_certain = is_universal and is_called(bench.circuit.op) and all(other.hazards[0].certain for other in others)
    for hazard in verdict.hazards:
        hazard.certain = hazard.certain and is_certain
        hazard.message += sample.condition(is_universal)
    return verdict


def _outcome(entry: Op, verdict: Verdict) -> Outcome:
    outcome, network = CircuitOutcome(entry), verdict.network
    outcome.activities = network.run.activities or []
    for node in network.nodes:
        if node.is_written:
            outcome.firings[node.op] = outcome.firings.get(node.op, 0) + node.firings
        elif kind_of(node.op) == "instance":
            outcome.firings.setdefault(node.op, node.firings)
    for channel in network.channels:
        if channel.value is not None and channel.tokens and not channel.is_endless:
            outcome.tokens_left.setdefault(channel.value, channel.tokens)
    if not verdict.is_decided():
        reason = f"it has not returned within {network.run.limit:,} steps (see `max-steps`)"
        return outcome.give_up(network.obstacle() or UndecidedError(entry, reason))
    outcome.hazards = verdict.hazards
    outcome.needed_room = [(channel.value, count) for channel, count in verdict.needed_room if channel.value]
    if verdict.hangs or network.run.fault is not None:
        outcome.status = DEADLOCK if verdict.hazards[0].kind is Kind.DEADLOCK else FAULT
    else:
        outcome.cycles = 1 + max([collector.last_cycle for collector in network.collectors], default=0)
    signature, collectors = signature_of(entry), network.collectors
    if signature is not None and signature.results and is_control(entry, signature.results[-1]):
        collectors = collectors[:-1]
    outcome.outputs = [one.outcome() + [None] * (one.wanted - len(one.outcome())) for one in collectors]
    outcome.outputs += [contents(view) for view in network.views.values()]
    return outcome
