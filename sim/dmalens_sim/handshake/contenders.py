"""The ops whose result can depend on timing: merges, and the ports of one memory.

They fire only when nothing else can, so every token that could contend has arrived by then.
"""

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.scalars import from_bytes, to_bytes
from dmalens_sim.handshake.channels import NOTHING, CircuitRun, Node, Wire
from dmalens_sim.model.hazards import Hazard, Kind


class Conflict:
    """Two tokens that nothing orders: at one merge, or addresses at two ports of a memory."""

    def __init__(self, first: Wire, second: Wire) -> None:
        self.first = first
        self.second = second


class Arbiter(Agent):
    """Lets the token that arrived first go first. With `reverse_order`, the last to arrive goes first."""

    def __init__(self, run: CircuitRun, op: Op, reverse_order: bool) -> None:
        super().__init__(run.schedule, "the arbiter", op)
        self.owner = run
        self.reverse_order = reverse_order
        self.runs_last = True
        self.had_choice = False
        self.conflicts: dict[Op, Conflict] = {}
        self._asking: list[Contender] = []

    def ask(self, node: "Contender") -> None:
        if node not in self._asking:
            self._asking.append(node)
        self._stand_by()

    def _stand_by(self) -> None:
        if not self.queued:
            self.owner.asked_at = self.schedule.steps
            self.wake()

    def run(self) -> None:
        bids = [channel for node in self._asking for channel in node.bids()]
        winner = bids[0]
        for channel in bids[1:]:
            self.had_choice = True
            if (channel.arrival() >= winner.arrival()) == self.reverse_order:
                winner = channel
        node = winner.consumer
        assert isinstance(node, Contender)
        for channel in bids:
            if channel is not winner and node.op not in self.conflicts and node.conflicts_with(channel):
                self.conflicts[node.op] = Conflict(winner, channel)
        self._asking.remove(node)
        node.granted = winner
        node.wake()
        if self._asking:
            self._stand_by()


class Contender(Node):
    def __init__(self, run: CircuitRun, op: Op, arbiter: Arbiter | None) -> None:
        """With no arbiter, it has no rival."""
        super().__init__(run, op)
        self.arbiter = arbiter
        self.granted: Wire | None = None

    def bids(self) -> list[Wire]:
        raise NotImplementedError

    def conflicts_with(self, other: Wire) -> bool:
        raise NotImplementedError

    def turn(self) -> Wire | None:
        if self.arbiter is None:
            return self.bids()[0]
        granted, self.granted = self.granted, None
        if granted is None:
            self.arbiter.ask(self)
        return granted


class Merge(Contender):
    def bids(self) -> list[Wire]:
        return [channel for channel in self.inputs if channel.tokens]

    def conflicts_with(self, other: Wire) -> bool:
        return other.consumer is self

    def begin(self) -> bool:
        if not self.bids():
            self.awaited = self.inputs
            for channel in self.inputs:
                channel.filled.block(self)
            return False
        chosen = self.turn()
        if chosen is None:
            return False
        self.offer(0, self.take(chosen))
        if len(self.outputs) > 1:
            position = self.inputs.index(chosen)
            # Integers are kept signed.
            bits = self.op.syntax.result_types[1].bits or 64
            self.offer(1, position - (1 << bits) if position >> (bits - 1) else position)
        return True


class MemoryPort(Contender):
    """A port of a memory has the address as its last input, after the data of a store."""

    def __init__(self, run: CircuitRun, op: Op, arbiter: Arbiter | None, view: View) -> None:
        super().__init__(run, op, arbiter)
        self.view = view
        self.holds = True
        self.is_strict = False
        self.latency = 1

    def stores(self) -> bool:
        return len(self.inputs) == 2

    def bids(self) -> list[Wire]:
        return self.inputs[-1:]

    def conflicts_with(self, other: Wire) -> bool:
        port, own, theirs = other.consumer, self.inputs[-1].tokens[0], other.tokens[0]
        if not isinstance(port, MemoryPort) or port.view is not self.view or not (self.stores() or port.stores()):
            return False
        return own is None or theirs is None or own == theirs

    def begin(self) -> bool:
        if not self.has(self.inputs) or self.turn() is None:
            return False
        view, address = self.view, self.take(self.inputs[-1])
        if isinstance(address, int) and view.shape[0] >= 0 and not 0 <= address < view.shape[0]:
            access = self.inputs[-1].producer.op
            message = f"the address is {address}, but {view.memory.name} has {view.shape[0]} elements"
            self.owner.fault = Hazard(Kind.OUT_OF_BOUNDS, access, message, True)
            return False
        at = address * view.unit if isinstance(address, int) and view.unit else None
        if not self.stores():
            self.offer(0, None if at is None else from_bytes(view.memory.read(at, view.unit), view.element))
        elif at is None:
            self.take(self.inputs[0])
            view.memory.clobber()
        else:
            view.memory.write(at, to_bytes(self.take(self.inputs[0]), view.element))
        self.offer(len(self.outputs) - 1, NOTHING)
        return True
