"""Judges a circuit for one stimulus: does it return, what does it leave behind, and does timing matter?"""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.contents import contents
from dmalens_sim.handshake import nodes
from dmalens_sim.handshake.channels import Room, Wire
from dmalens_sim.handshake.contenders import Conflict, MemoryPort
from dmalens_sim.handshake.explain import BlockedNodes
from dmalens_sim.handshake.hazards import CircuitKind
from dmalens_sim.handshake.network import Bench, NodeNetwork
from dmalens_sim.handshake.stimuli import Stimulus, is_called
from dmalens_sim.model.hazards import Hazard, Kind, counted, note
from dmalens_sim.model.outcome import shown

_MAX_CALLS_OFFERED: Final = 300
# The runs that look into the first get this many times its steps, and these besides.
_EFFORT: Final = 10
_LEAST_STEPS: Final = 20_000


class Verdict:
    """With `is_open`, the caller may do what the stimulus does not say: send more tokens, or fewer."""

    def __init__(self, bench: Bench, stimulus: Stimulus, is_open: bool, limit: int) -> None:
        self._bench = bench
        bench.limit = limit
        self._stimulus = stimulus
        self._is_open = is_open
        self._is_called = is_called(bench.circuit.op)
        self.network = network = bench.run(stimulus, traced=bench.request.traces)
        bench.limit = min(bench.limit, _EFFORT * network.run.schedule.steps + _LEAST_STEPS)
        self.hazards: list[Hazard] = []
        self.hangs = False
        self.needed_room: list[tuple[Wire, int]] = []  # full channels, and how much each would have to hold
        self.conflicts = list(network.arbiter.conflicts.values())
        if network.run.fault is not None:
            self.hazards = [network.run.fault]
        elif network.has_returned():
            self.hazards = self._races() or self._final_checks()
        elif network.is_settled():
            self.hazards = self._hang()
            self.hangs = bool(self.hazards)

    def is_decided(self) -> bool:
        return bool(self.hazards) or self.network.has_returned() or self.network.is_settled()

    def _hang(self) -> list[Hazard]:
        bench, stimulus, network = self._bench, self._stimulus, self.network
        chain, is_sure = BlockedNodes(network), True
        if self._is_open:
            if isinstance(chain.last, nodes.Feeder) and not self._is_called:
                return []
            # Offer it more calls than it can hold. A circuit of streams takes them, or answers.
            capacity = sum([len(channel.tokens) + channel.room.value for channel in network.channels])
            longer = bench.run(stimulus.repeated(min(capacity + 2, _MAX_CALLS_OFFERED)))
            answers = all(one.received or not one.wanted for one in longer.collectors)
            is_sure = not answers and longer.is_settled() and any(one.is_firing for one in longer.feeders)
            if not is_sure and (not self._is_called or chain.sends_elsewhere()):
                return []
        done = len(chain.collector.received)
        hazard = chain.hazard("the circuit never returns" if stimulus.calls == 1 else f"call {done + 1} never returns")
        roomy = bench.run(stimulus, Room.AMPLE)
        if network.arbiter.had_choice and bench.run(stimulus, reverse_order=True).has_returned():
            hazard.advice = "it does return if the tokens at a merge or a memory come in another order"
        elif roomy.has_returned():
            hazard.advice = "it returns with more room on these channels: add a `buffer`, or make one larger"
            peaks = [
                (channel, roomy.channels[network.channels.index(channel)].peak) for channel in chain.full_channels()
            ]
            self.needed_room = peaks
        else:
            hazard.certain = is_sure and roomy.is_settled()
            hazard.advice = "no buffer helps: an op fires only when it has a token on each input that it needs"
        return [hazard]

    def _races(self) -> list[Hazard]:
        if not self.network.arbiter.had_choice:
            return []
        other = self._bench.run(self._stimulus, reverse_order=True)
        self.conflicts += other.arbiter.conflicts.values()
        blamed = [conflict for conflict in self.conflicts if not self._is_callers_choice(conflict)]
        if not blamed:
            return []
        if not other.has_returned():
            return [_race(blamed[0], "in one order the circuit never returns")] if other.is_settled() else []
        # A run that was cut short has only got through its first results.
        whole = self.network.is_at_rest and other.is_at_rest
        for (name, ours), (_, theirs) in zip(_observed(self.network, whole), _observed(other, whole)):  # noqa: B905
            if ours != theirs:
                return [_race(blamed[0], _difference(name, ours, theirs))]
        return []

    def _is_callers_choice(self, conflict: Conflict) -> bool:
        is_streamed = self._is_open and not self._is_called
        return is_streamed and _is_argument(conflict.first) and _is_argument(conflict.second)

    def _final_checks(self) -> list[Hazard]:
        """Tokens are counted against those of a circuit that was never called, whose tokens are its state."""
        bench, stimulus = self._bench, self._stimulus
        if not self.network.is_settled() or _counts(self.network) == _counts(bench.run(stimulus.repeated(0))):
            return []
        idle, once, twice = [bench.run(stimulus.repeated(times * stimulus.calls), Room.AMPLE) for times in range(3)]
        left: dict[Op, Hazard] = {}
        if idle.is_settled() and once.is_settled() and once.has_returned():
            piles_up = self._is_called and twice.is_settled() and sum(_counts(twice)) > sum(_counts(once))
            rings = {node: number for number, ring in enumerate(once.cycles(False)) for node in ring}
            for channel, before, after in zip(once.channels, _counts(idle), _counts(once)):  # noqa: B905
                may_be_state = rings.get(channel.producer, -1) == rings.get(channel.consumer, -2) and not piles_up
                may_be_unsent = self._is_open and not self._is_called and _is_argument(channel)
                if after > before and not may_be_state and not may_be_unsent:
                    left.setdefault(channel.consumer.op, _left_behind(channel, after - before))
        return list(left.values()) or self._next_call()

    def _next_call(self) -> list[Hazard]:
        if not (self._is_open and self._is_called):
            return []
        again = self._bench.run(self._stimulus.repeated(2 * self._stimulus.calls))
        if again.has_returned() or not again.is_settled():
            return []
        hazard = BlockedNodes(again).hazard("the first call returns, but the next never does")
        hazard.advice = "a call must put back the initial tokens that it uses up"
        return [hazard]


def _counts(network: NodeNetwork) -> list[int]:
    return [0 if channel.is_endless else len(channel.tokens) for channel in network.channels]


def _is_argument(channel: Wire) -> bool:
    """It may also be about what becomes of one argument alone."""
    seen: set[Wire] = set()
    while len(channel.producer.inputs) == 1 and len(channel.producer.outputs) == 1 and channel not in seen:
        seen.add(channel)
        channel = channel.producer.inputs[0]
    return isinstance(channel.producer, nodes.Feeder)


def _left_behind(channel: Wire, count: int) -> Hazard:
    user = channel.consumer
    missing = user.waits_on()
    message = f"the circuit returns with {counted(count, 'token')} left on {channel.name()}"
    if isinstance(user, nodes.Mux) and channel is not user.inputs[0]:
        why = "which this `mux` did not select"
        advice = (
            "a mux takes only the selected input; steer the other to a `sink` with a `cond_br`, or use `arith.select`"
        )
    else:
        why = f"as this `{user.op.syntax.name}` gets no more on {missing[0].name()}" if missing else "untaken"
        advice = "the next call would take it for its own; each input of an op must get as many tokens as the others"
    notes = [] if channel.producer.op.regions else [note(channel.producer.op, "it comes from here")]
    return Hazard(Kind.TOKEN_LEFT, user.op, f"{message}, {why}", False, notes, advice)


def _observed(network: NodeNetwork, whole: bool) -> list[tuple[str, list[str]]]:
    results = [(one.inputs[0].name(), one.received if whole else one.outcome()) for one in network.collectors]
    memories = [(view.memory.name, contents(view)) for view in network.views.values() if whole]
    return [(name, [shown(token) for token in tokens]) for name, tokens in results + memories]


def _difference(name: str, ours: list[str], theirs: list[str]) -> str:
    at = next((at for at, (one, other) in enumerate(zip(ours, theirs)) if one != other), None)  # noqa: B905
    if at is None:
        return f"{name} gets {len(ours)} or {len(theirs)} tokens"
    either = " or ".join([text.replace("?", "an unknown value") for text in (ours[at], theirs[at])])
    return f"{name} is {either}" if len(ours) == 1 else f"value {at + 1} of {name} is {either}"


def _race(conflict: Conflict, consequence: str) -> Hazard:
    first, second = conflict.first, conflict.second
    node, other = first.consumer, second.consumer
    if isinstance(node, MemoryPort) and isinstance(other, MemoryPort):
        if node.stores() and not other.stores():
            first, second = second, first
        access, store = first.producer.op, second.producer.op
        message = f"nothing orders this `{access.syntax.name}` and a store to the same address, so {consequence}"
        notes = [note(store, "the store"), note(node.op, "the memory, whose ports fire on their own")]
        advice = "join the done token of the earlier access into the control of the later one"
        return Hazard(Kind.RACE, access, message, False, notes, advice)
    if node.inputs.index(first) > node.inputs.index(second):
        first, second = second, first
    both = f"{first.name()} and {second.name()} can both hold a token"
    notes = [note(one.producer.op, f"{one.name()} comes from here") for one in (first, second)]
    advice = "a `mux`, whose selector says which input is next, keeps the order"
    message = f"{both}, and either may go first, so {consequence}"
    return Hazard(CircuitKind.MERGE_RACE, node.op, message, False, notes, advice)
