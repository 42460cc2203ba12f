"""Offers a circuit a slow call and a quick one at once, and compares the results with those of each call alone."""

from dmalens_sim.handshake.contenders import MemoryPort, Merge
from dmalens_sim.handshake.hazards import CircuitKind
from dmalens_sim.handshake.network import Bench, NodeNetwork
from dmalens_sim.handshake.stimuli import Stimulus, is_called, is_control
from dmalens_sim.model.hazards import Hazard, note
from dmalens_sim.model.outcome import shown


def _steps(run: tuple[Stimulus, NodeNetwork]) -> int:
    return sum([node.firings for node in run[1].nodes])


def _results(network: NodeNetwork) -> list[list[str]]:
    return [[shown(token) for token in one.outcome()] for one in network.collectors]


def overlapping_calls(bench: Bench, alone: list[tuple[Stimulus, NodeNetwork]]) -> list[Hazard]:
    """`alone` are single calls that returned. A circuit that keeps state in memory owes other results to a second."""
    if len(alone) < 2 or not is_called(bench.circuit.op) or alone[0][0].calls != 1:
        return []
    nodes = alone[0][1].nodes
    if any(isinstance(node, MemoryPort) and node.stores() for node in nodes):
        return []
    slow, first = max(alone, key=_steps)
    quick, second = min([one for one in alone if _results(one[1]) != _results(first)] or alone, key=_steps)
    texts = {value: text + quick.texts[value] if value in slow.tokens else text for value, text in slow.texts.items()}
    has_memory = len(slow.tokens) < len(slow.texts)
    both = bench.run(Stimulus(slow.circuit, texts, 2))
    merges = [one for one in both.arbiter.conflicts.values() if isinstance(one.first.consumer, Merge)]
    # A caller can wait for a control token that goes round with the data, as CIRCT's lowering expects it to.
    has_control = any(is_control(slow.circuit.op, one.first.consumer.op.results[0].type()) for one in merges)
    if slow is quick or not merges or has_control or not both.is_settled():
        return []
    owed = [one + other for one, other in zip(_results(first), _results(second))]  # noqa: B905
    got = _results(both) if both.has_returned() else None
    swapped = [at for at, one in enumerate(got or []) if one != owed[at] and one == owed[at][::-1]]
    if got is not None and (not swapped or has_memory):
        return []
    outcome = "the two never both return"
    if got is not None:
        outcome = f"their results leave in the wrong order: {', '.join(got[swapped[0]])}"
    message = f"this lets a call in while the last is still under way, and {outcome}"
    message += f"{slow.condition(False)[:-1]}, and then {quick.condition(False).removeprefix(' (when ')}"
    advice = "a `mux` whose selector admits a call only after the last has left keeps them apart"
    wires = [merges[0].first, merges[0].second]
    notes = [note(one.producer.op, f"{one.name()} comes from here") for one in wires if not one.producer.op.regions]
    return [Hazard(CircuitKind.MERGE_RACE, merges[0].first.consumer.op, message, False, notes, advice)]
