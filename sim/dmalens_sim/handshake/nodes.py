"""The firing rule of each op whose result does not depend on timing, and the world around a circuit."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.scalars import evaluate
from dmalens_sim.handshake.channels import NOTHING, CircuitRun, Node, Wire
from dmalens_sim.handshake.hazards import CircuitKind
from dmalens_sim.model.hazards import Hazard

_MAX_SURPLUS: Final = 1000
_TRUNCATED: Final = "CIRCT's runner stops here; its hardware looks at the low bits alone"


def steering(node: Node, channel: Wire) -> int:
    token = channel.tokens[0]
    if not isinstance(token, int):
        raise UndecidedError(node.op, f"this `{node.op.syntax.name}` depends on a value that is only known at run time")
    return token


class Strict(Node):
    """Needs a token on every input, and gives one on every output. This one passes them straight through."""

    def results(self, tokens: list[object]) -> list[object]:
        return tokens

    def begin(self) -> bool:
        if not self.has(self.inputs):
            return False
        results = self.results([self.take(channel) for channel in self.inputs])
        for index in range(len(self.outputs)):
            self.offer(index, results[index])
        return True


class Sink(Strict):
    pass


class Buffer(Strict):
    """Its slots are the room of its output."""


class Fork(Strict):
    def results(self, tokens: list[object]) -> list[object]:
        return tokens * len(self.outputs)


class LazyFork(Fork):
    def begin(self) -> bool:
        if not self.has(self.inputs):
            return False
        unready = [channel for channel in self.outputs if channel.room.value == 0]
        obstacles = self._obstacles() if self.owner.on_wires else []
        for channel, needs_token in [(channel, False) for channel in unready] + [(c, n) for _, c, n in obstacles]:
            (channel.filled if needs_token else channel.room).block(self)
        self.awaited = unready + [output for output, _, _ in obstacles]
        return not self.awaited and super().begin()

    def _obstacles(self) -> list[tuple[Wire, Wire, bool]]:
        """Returns each output that is not ready, the channel to blame, and whether that lacks a token or room.

        Whatever could get a token within the same cycle is taken to get one.
        """
        coming = list(self.outputs)
        for channel in coming:
            if channel.consumer.latency == 0:
                coming += [output for output in channel.consumer.outputs if output not in coming]
        found: list[tuple[Wire, Wire, bool]] = []
        for output in self.outputs:
            path = [output]
            for channel in path:
                node = channel.consumer
                if isinstance(node, Buffer):
                    found += [(output, full, False) for full in node.outputs if full.room.value == 0]
                elif isinstance(node, (Strict, Branch)):
                    found += [(output, one, True) for one in node.inputs if not one.tokens and one not in coming]
                    # An eager fork hands out copies while some of its outputs wait.
                    path += [one for one in node.outputs if len(node.outputs) == 1 and one not in path]
        return found


class Constant(Strict):
    """This also serves as a join, and with no inputs as a source."""

    def __init__(self, run: CircuitRun, op: Op, token: object) -> None:
        super().__init__(run, op)
        self.token = token

    def results(self, tokens: list[object]) -> list[object]:
        return [self.token]


class Arithmetic(Strict):
    """An op that dmalens cannot compute gives unknown results, at the same rate."""

    def results(self, tokens: list[object]) -> list[object]:
        if self.op.effect() is Effect.COMPUTE:
            return [evaluate(self.op, tokens)] * len(self.outputs)
        return [None for _ in self.outputs]


class Pack(Strict):
    def results(self, tokens: list[object]) -> list[object]:
        return [tuple(tokens)]


class Unpack(Strict):
    def results(self, tokens: list[object]) -> list[object]:
        whole = tokens[0]
        return list(whole) if isinstance(whole, tuple) else [None for _ in self.outputs]


class Store(Strict):
    def results(self, tokens: list[object]) -> list[object]:
        return [tokens[-2], *tokens[:-2]]


class Branch(Node):
    def __init__(self, run: CircuitRun, op: Op) -> None:
        super().__init__(run, op)
        self.last_output: Wire | None = None

    def begin(self) -> bool:
        if not self.has(self.inputs):
            return False
        side = 0 if steering(self, self.inputs[0]) else 1
        self.take(self.inputs[0])
        self.offer(side, self.take(self.inputs[1]))
        self.last_output = self.outputs[side]
        return True


class Mux(Node):
    def __init__(self, run: CircuitRun, op: Op, bits: int) -> None:
        super().__init__(run, op)
        self.mask = (1 << bits) - 1

    def begin(self) -> bool:
        if not self.has(self.inputs[:1]):
            return False
        selected, count = steering(self, self.inputs[0]), len(self.inputs) - 1
        # CIRCT's lowering widens a true `i1` with `index_cast`, which its runner and hardware read as 1.
        position = 1 if selected == -1 and count == 2 else selected & self.mask
        if position >= count:
            message = (
                f"the selector {self.inputs[0].name()} is {selected}, but the inputs are numbered 0 to {count - 1}"
            )
            self.owner.fault = Hazard(CircuitKind.SELECTOR, self.op, message, False, advice=_TRUNCATED)
            return False
        if not self.has([self.inputs[position + 1]]):
            return False
        self.take(self.inputs[0])
        self.offer(0, self.take(self.inputs[position + 1]))
        return True


class Never(Node):
    def __init__(self, run: CircuitRun, op: Op) -> None:
        super().__init__(run, op)
        self.is_strict = False

    def begin(self) -> bool:
        return False


class Feeder(Never):
    """The caller's end of an argument."""

    def __init__(self, run: CircuitRun, op: Op, tokens: list[object]) -> None:
        super().__init__(run, op)
        self.tokens = tokens
        self.is_written = False

    def begin(self) -> bool:
        if self.firings < len(self.tokens):
            self.offer(0, self.tokens[self.firings])
        return self.firings < len(self.tokens)


class Collector(Node):
    """The caller's end of a result. It is always ready, unless the tokens have no end."""

    def __init__(self, run: CircuitRun, op: Op, wanted: int) -> None:
        super().__init__(run, op)
        self.wanted = wanted
        self.received: list[object] = []
        self.last_cycle = 0
        self.is_strict = False

    def begin(self) -> bool:
        channel = self.inputs[0]
        if len(self.received) >= self.wanted + (0 if channel.is_endless else _MAX_SURPLUS) or not self.has(self.inputs):
            return False
        token = self.take(channel)
        for _ in range(self.wanted if channel.is_steady else 1):
            self.received.append(token)
            if len(self.received) <= self.wanted:
                self.last_cycle = max(self.time, self.last_cycle + int(len(self.received) > 1))
                self.owner.expect(-1)
        return True

    def outcome(self) -> list[object]:
        return self.received[: self.wanted]


class External(Strict):
    """An instance of a circuit that is defined elsewhere. It answers each call."""

    def __init__(self, run: CircuitRun, op: Op) -> None:
        super().__init__(run, op)
        self.holds = True
        self.latency = 1

    def results(self, tokens: list[object]) -> list[object]:
        return [NOTHING if found.text == "none" else None for found in self.op.syntax.result_types]
