"""Builds the agents of a circuit, with a private copy for each instance, and runs them once."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, IntAttr
from dmalens_parser.dialects.handshake.types import tuple_elements
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import resolve_type
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import resolve_alias, symbol_name
from dmalens_parser.types import Type
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.contents import new_view
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.run import Ending
from dmalens_sim.engine.scalars import constant_of, from_bytes, is_float
from dmalens_sim.handshake import nodes
from dmalens_sim.handshake.channels import NOTHING, CircuitRun, Node, Room, Wire
from dmalens_sim.handshake.contenders import Arbiter, MemoryPort, Merge
from dmalens_sim.handshake.cycles import strong_components
from dmalens_sim.handshake.graph import (
    MEMORIES,
    MERGES,
    Circuit,
    callee_of,
    is_circuit,
    is_memref,
    is_registered,
    kind_of,
    parts_of,
    port_counts,
    type_of,
)
from dmalens_sim.handshake.stimuli import Stimulus
from dmalens_sim.handshake.verify_ops import storage_type
from dmalens_sim.model.arithmetic import wrap
from dmalens_sim.model.request import Request

_MAX_BYTES_ZEROED: Final = 1 << 26
_AMPLE: Final = 1 << 30


class Bench:
    """What all the runs of one circuit share. `check_size` must have bounded its instances."""

    def __init__(self, entry: Op, circuits: dict[Op, Circuit], request: Request) -> None:
        self.circuit = circuits[entry]
        self.circuits = circuits
        self.request = request
        self.limit = 0  # of steps
        self.zeroes_memory = True

    def run(
        self, stimulus: Stimulus, room: Room = Room.WIRES, reverse_order: bool = False, traced: bool = False
    ) -> "NodeNetwork":
        network = NodeNetwork(self, stimulus, reverse_order)
        network.go(room, traced)
        return network


class NodeNetwork:
    def __init__(self, bench: Bench, stimulus: Stimulus, reverse_order: bool) -> None:
        self.run = CircuitRun(bench.request.model, bench.limit)
        self.run.cancelled = bench.request.cancelled
        self.arbiter = self.run.driver = Arbiter(self.run, bench.circuit.op, reverse_order)
        self.nodes: list[Node] = []
        self.channels: list[Wire] = []
        self.feeders: list[nodes.Feeder] = []
        self.collectors: list[nodes.Collector] = []
        self.views = stimulus.memories()
        self.is_at_rest = False
        self._bench = bench
        self._stimulus = stimulus
        self._build(bench.circuit, None, self.views)

    def go(self, room: Room, traced: bool) -> None:
        """Wires cannot be run where a cycle has no register, so each channel then holds a token."""
        self.run.on_wires = room is Room.WIRES and not self.cycles(True)
        self.run.activities = [] if traced else None
        self._mark_endless(room)
        for channel in self.channels:
            self._furnish(channel, room)
        for collector in self.collectors:
            if kind_of(collector.inputs[0].producer.op) == "never":
                collector.wanted = 0
        self.run.expect(sum([collector.wanted for collector in self.collectors]))
        self.is_at_rest = self.run.go() is Ending.AT_REST and self.run.fault is None

    def has_returned(self) -> bool:
        return self.run.missing == 0 and self.run.fault is None

    def obstacle(self) -> UndecidedError | None:
        return next((node.stuck for node in self.nodes if node.stuck is not None), None)

    def is_settled(self) -> bool:
        """Returns whether nothing more would ever happen."""
        return self.is_at_rest and self.obstacle() is None

    def cycles(self, combinational: bool) -> list[list[Node]]:
        numbers = {node: number for number, node in enumerate(self.nodes)}
        successors = [
            [] if combinational and node.latency else [numbers[channel.consumer] for channel in node.outputs]
            for node in self.nodes
        ]
        return [[self.nodes[number] for number in group] for group in strong_components(successors)]

    def _add(self, node: Node, is_written: bool = True) -> Node:
        node.is_written = node.is_written and is_written
        self.nodes.append(node)
        return node

    def _build(self, circuit: Circuit, instance: Op | None, views: dict[Value, View]) -> tuple[list[Node], list[Node]]:
        """Returns the nodes at its arguments and at its results, whose outer ends an instance must connect."""
        makers: list[tuple[Node, Value | None]] = []
        takers: list[tuple[Node, Value | None]] = []
        entries = [self._entry(circuit, value, instance) for value in circuit.arguments if value not in views]
        makers += zip(entries, [value for value in circuit.arguments if value not in views])  # noqa: B905
        exits: list[Node] = []
        for op in circuit.ops:
            kind, callee = kind_of(op), callee_of(op)
            if kind not in MEMORIES and (
                op.regions or any(is_memref(op, type_of(v)) for v in op.operands + op.results)
            ):
                raise UndecidedError(op, f"`{op.syntax.name}` is not simulated in a circuit")
            if kind == "return":
                exits = [self._exit(op, instance) for _ in op.operands]
                takers += zip(exits, op.operands)  # noqa: B905
            elif kind == "instance" and callee is not None and is_circuit(callee):
                first = len(self.nodes)
                inner_entries, inner_exits = self._build(self._bench.circuits[callee], op, {})
                name = (f"{op.results[0].definition.name} = " if op.results else "") + f"@{symbol_name(callee)}"
                for inner in self.nodes[first:]:
                    inner.site = f"{inner.site} in {name}" if inner.site else name
                takers += zip(inner_entries, op.operands)  # noqa: B905
                makers += [(node, _result(op, index)) for index, node in enumerate(inner_exits)]
            else:
                view = self._storage(op, views) if kind in MEMORIES else None
                for index, (inputs, outputs) in enumerate(parts_of(op)):
                    node = self._add(self._node(op, view), kind != "load" or index == 0)
                    takers += [(node, op.operands[slot]) for slot in inputs]
                    makers += [(node, _result(op, number)) for number in outputs]
        self._connect(makers, takers)
        return entries, exits

    def _entry(self, circuit: Circuit, argument: Value, instance: Op | None) -> Node:
        if instance is not None:
            return self._add(nodes.Strict(self.run, instance), False)
        self.feeders.append(nodes.Feeder(self.run, circuit.op, self._stimulus.tokens[argument]))
        self.feeders[-1].name = argument.definition.name
        return self._add(self.feeders[-1])

    def _exit(self, op: Op, instance: Op | None) -> Node:
        if instance is not None:
            return self._add(nodes.Strict(self.run, instance), False)
        self.collectors.append(nodes.Collector(self.run, op, self._stimulus.calls))
        return self._add(self.collectors[-1], len(self.collectors) == 1)

    def _storage(self, op: Op, views: dict[Value, View]) -> View:
        memref = op.operand("memref")
        view = views.get(memref) if memref is not None else new_view("this memory", storage_type(op))
        if view is None:
            raise UndecidedError(op, "the memref of this memory is no argument of the circuit that is run")
        size = view.memory.size or 0
        if memref is None:
            view.memory.name = "the memory"
            view.memory.zero(size if self._bench.zeroes_memory and size <= _MAX_BYTES_ZEROED else 0)
        return view

    def _node(self, op: Op, view: View | None) -> Node:
        kind, run = kind_of(op), self.run
        if view is not None:
            loads, stores = port_counts(op)
            return MemoryPort(run, op, self.arbiter if stores and loads + stores > 1 else None, view)
        if kind in MERGES:
            merge = Merge(run, op, self.arbiter if len(op.operands) > 1 else None)
            merge.is_strict = len(op.operands) == 1
            return merge
        if kind == "mux":
            selector = resolve_type(op, op.syntax.uses[0].type)
            return nodes.Mux(run, op, 64 if selector is None else selector.bits)
        if kind == "buffer":
            buffer = nodes.Buffer(run, op)
            buffer.holds, buffer.is_strict = True, op.get("initValues") is None
            buffer.latency = op.integer("slots") or 1 if is_registered(op) else 0
            return buffer
        if kind == "constant" or op.effect() is Effect.CONSTANT:
            return nodes.Constant(run, op, constant_of(op))
        return _simple_node(run, op, kind)

    def _connect(self, makers: list[tuple[Node, Value | None]], takers: list[tuple[Node, Value | None]]) -> None:
        """A value with several uses gets a fork, and one with none a sink."""
        counts: dict[Value | None, int] = {}
        for _, value in takers:
            counts[value] = counts.get(value, 0) + 1
        ends: dict[Value | None, list[Wire]] = {}
        for node, value in makers:
            channel, count = self._channel(value, node), counts.get(value, 0)
            ends[value] = [channel]
            if count != 1:
                implied = self._add(nodes.Fork(self.run, node.op) if count else nodes.Sink(self.run, node.op), False)
                implied.name = node.name
                _attach(channel, implied)
                ends[value] = [self._channel(value, implied) for _ in range(count)]
        for node, value in takers:
            if not ends.get(value):
                raise UndecidedError(node.op, "an operand of this op is no channel of its circuit")
            _attach(ends[value].pop(), node)

    def _channel(self, value: Value | None, producer: Node) -> Wire:
        self.channels.append(Wire(value, producer))
        producer.outputs.append(self.channels[-1])
        return self.channels[-1]

    def _mark_endless(self, room: Room) -> None:
        """What is made from sources alone is the same token for ever, and is computed once.

        Only a fork with several real users must really count its tokens, since it holds them to one rate.
        """
        order = [node for node in self.nodes if not node.inputs and node.is_strict]
        for node in order:
            for channel in node.outputs:
                channel.is_endless, user = True, channel.consumer
                if user.is_strict and all(one.is_endless for one in user.inputs):
                    order.append(user)
        idle: set[Node] = set()  # nothing that has an end depends on these
        for node in order[::-1]:
            if all(channel.consumer in idle for channel in node.outputs):
                idle.add(node)
        for node in order:
            couples = sum([channel.consumer not in idle for channel in node.outputs]) > 1 and room is not Room.AMPLE
            for channel in node.outputs:
                is_steady = all(one.is_steady for one in node.inputs)
                channel.is_steady = is_steady and (isinstance(node, nodes.Branch) or not couples)

    def _furnish(self, channel: Wire, room: Room) -> None:
        node, capacity = channel.producer, 1
        if isinstance(node, nodes.Buffer):
            # A full register takes a token in the cycle in which it gives one.
            capacity = (node.op.integer("slots") or 1) + int(node.latency > 0 or not self.run.on_wires)
        elif node.holds and self.run.on_wires:
            capacity = 2
        channel.room.give(_AMPLE if room is Room.AMPLE else capacity, None)
        if isinstance(node, nodes.Buffer):
            for token in _initial_tokens(node.op):
                channel.put(token, None)


def _result(op: Op, index: int) -> Value | None:
    return op.results[index] if index < len(op.results) else None


def _attach(channel: Wire, consumer: Node) -> None:
    channel.consumer = consumer
    consumer.inputs.append(channel)


def _simple_node(run: CircuitRun, op: Op, kind: str) -> Node:
    if kind == "fork":
        return nodes.Fork(run, op)
    if kind == "lazy_fork":
        return nodes.LazyFork(run, op)
    if kind == "cond_br":
        return nodes.Branch(run, op)
    if kind == "join" or kind == "source":
        return nodes.Constant(run, op, NOTHING)
    if kind == "sink":
        return nodes.Sink(run, op)
    if kind == "never":
        return nodes.Never(run, op)
    if kind == "pack":
        return nodes.Pack(run, op)
    if kind == "unpack":
        return nodes.Unpack(run, op)
    if kind == "store":
        return nodes.Store(run, op)
    if kind == "instance":
        return nodes.External(run, op)
    return nodes.Strict(run, op) if kind in ("br", "sync", "load") else nodes.Arithmetic(run, op)


def _initial_tokens(buffer: Op) -> list[object]:
    """The first value is in the slot at the input, so the last comes out first."""
    written = resolve_alias(buffer, buffer.get("initValues"))
    items = [resolve_alias(buffer, item) for item in written.items] if isinstance(written, ArrayAttr) else []
    carried = resolve_type(buffer, buffer.syntax.result_types[0])
    return [_from_bits(item.value, carried) for item in items[::-1] if isinstance(item, IntAttr)]


def _from_bits(number: int, carried: Type | None) -> object:
    if carried is None or tuple_elements(carried) is not None:
        return None
    if is_float(carried):
        return from_bytes([number >> shift & 0xFF for shift in range(0, carried.bits, 8)], carried)
    return wrap(number, carried.bits) if carried.bits else NOTHING
