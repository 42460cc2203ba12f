"""Edits of a circuit: forks, sinks and buffers on its channels."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.simulation import Simulated
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.handshake.ops import PREFIX
from dmalens_parser.ir import Op, Value
from dmalens_parser.walks import name_of
from dmalens_sim.handshake.graph import Circuit, initial_count, is_circuit, is_memref, kind_of, result_types
from dmalens_sim.handshake.hazards import CircuitOutcome
from dmalens_sim.model.hazards import counted

_MAX_CHANNELS_TRIED: Final = 3


def written_prefix(circuit: Circuit) -> str:
    """Returns what new ops begin with: the prefix, if the file writes it, or where MLIR does not imply it."""
    own = [op for op in circuit.ops if kind_of(op) not in ("", "return")]
    return PREFIX if circuit.op.syntax.generic or (own and all("." in op.syntax.name for op in own)) else ""


def unnamed_results(op: Op) -> int:
    return 0 if op.results else len(result_types(op))


class ChannelWriter:
    """Adds ops to a circuit, each after the op that makes its operand."""

    def __init__(self, editor: Editor, circuit: Circuit) -> None:
        self.editor = editor
        self.circuit = circuit
        self.names = editor.names(circuit.op)
        self.prefix = written_prefix(circuit)

    def take_edits(self) -> list[Edit]:
        return self.editor.take_edits(self.circuit.op)

    def _add(self, value: Value, head: str, tail: str = "") -> bool:
        """Adds an op that takes the value. False if that is no channel of a known type."""
        found = self.circuit.channel_type(value)
        if found is None:
            return False
        line = f"{head} {name_of(value)}{tail} : {found.text}"
        if value.is_result:
            self.editor.after(value.owner, [line])
        elif self.circuit.ops:
            self.editor.before(self.circuit.ops[0], [line])
        return True

    def fork(self, value: Value) -> None:
        uses, name = self.circuit.uses[value], self.names.fresh(name_of(value), "fork")
        if self._add(value, f"{name}:{len(uses)} = {self.prefix}fork [{len(uses)}]"):
            self.editor.make(*[Edit(op.span_of(use), f"{name}#{number}") for number, (op, use) in enumerate(uses)])

    def sink(self, value: Value) -> None:
        self._add(value, f"{self.prefix}sink")

    def sink_unnamed(self, op: Op) -> None:
        types, name = result_types(op), self.names.fresh("%unused")
        several = len(types) > 1
        head = f"{name}:{len(types)} = " if several else f"{name} = "
        self.editor.make(Edit(op.span(op.syntax.name_start, op.syntax.name_start), head))
        for number, found in enumerate(types):
            use = f"{name}#{number}" if several else name
            self.editor.after(op, [f"{self.prefix}sink {use} : {found.text}"])

    def buffer(self, value: Value, slots: int, kind: str, attributes: str = "") -> None:
        name = self.names.fresh(name_of(value), "buf")
        if self._add(value, f"{name} = {self.prefix}buffer [{slots}] {kind}", attributes):
            self.editor.make(*[Edit(op.span_of(use), name) for op, use in self.circuit.uses[value]])

    def materialize(self) -> None:
        for value in overused(self.circuit):
            self.fork(value)
        for value in unused(self.circuit):
            self.sink(value)
        for op in self.circuit.ops:
            if unnamed_results(op):
                self.sink_unnamed(op)


def _channels(circuit: Circuit) -> list[Value]:
    return [value for value in circuit.values if not is_memref(circuit.op, value.type())]


def overused(circuit: Circuit) -> list[Value]:
    return [value for value in _channels(circuit) if len(circuit.uses[value]) > 1]


def unused(circuit: Circuit) -> list[Value]:
    return [value for value in _channels(circuit) if not circuit.uses[value]]


def make_room(simulated: Simulated) -> list[Fix]:
    """Offers buffers for a hang that more room ends: on one channel, or else on all that were full."""
    outcome = simulated.outcome
    needed = sorted(dict(outcome.needed_room if isinstance(outcome, CircuitOutcome) else []).items(), key=_urgency)
    plans = [[one] for one in needed[:_MAX_CHANNELS_TRIED]] + ([needed] if len(needed) > 1 else [])
    for plan in plans:
        fix = _with_room(simulated.file, plan)
        if fix is not None and simulated.is_mended(after := simulated.try_fix(fix)) and not after.hazards:
            return [fix]
    return []


def _urgency(need: tuple[Value, int]) -> tuple[int, bool]:
    return -need[1], kind_of(need[0].owner) != "buffer"


def _with_room(file: File, plan: list[tuple[Value, int]]) -> Fix | None:
    block = plan[0][0].block
    if block is None or not is_circuit(block.region.owner) or any(value.block is not block for value, _ in plan):
        return None
    writer, title = ChannelWriter(Editor(file), Circuit(block.region.owner)), ""
    edits: list[Edit] = []
    for value, count in plan:
        op, size = value.owner, value.owner.get("slots")
        if kind_of(op) == "buffer" and size is not None and not initial_count(op):
            edits.append(Edit(op.span_of(size), str(max(count, op.integer("slots") or 0))))
            title = f"Give the buffer of `{name_of(value)}` {counted(count, 'slot')}"
        else:
            writer.buffer(value, count, "fifo")
            title = f"Add a buffer of {counted(count, 'slot')} on `{name_of(value)}`"
    return Fix(title if len(plan) == 1 else "Add room on the channels that are full", edits + writer.take_edits(), True)
