"""`materialize-forks-sinks` and `insert-buffers`: the fixes of the token rules, made all over a circuit."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import Option, Pass, PassCall, PassResult, RefusedError, offered
from dmalens_analysis.handshake.fixes.circuits import ChannelWriter
from dmalens_analysis.handshake.passes.running import rewrite_circuits
from dmalens_sim.handshake.cycles import buffer_places, combinational
from dmalens_sim.handshake.graph import Circuit, is_circuit

_MAX_SLOTS: Final = 2**31 - 1


def _materialize(editor: Editor, circuit: Circuit) -> None:
    ChannelWriter(editor, circuit).materialize()


def _run_materialize(call: PassCall) -> PassResult:
    return rewrite_circuits(call, _materialize)


def _run_buffers(call: PassCall) -> PassResult:
    strategy, slots = call.options["strategy"], call.options["buffer-size"]

    def insert(editor: Editor, circuit: Circuit) -> None:
        if not isinstance(slots, int) or not 1 <= slots <= _MAX_SLOTS:
            raise RefusedError(circuit.op, f"`buffer-size` must be from 1 to {_MAX_SLOTS}, not {slots}")
        bare = [] if strategy == "cycles" else [value for value in circuit.values if circuit.is_bare(value)]
        kinds = dict.fromkeys(bare, "seq" if strategy == "all" else "fifo")
        for places in buffer_places(circuit, combinational(circuit, bare if strategy == "all" else []).tangles()):
            kinds.update(dict.fromkeys(places, "seq"))
        changes = ChannelWriter(editor, circuit)
        for value, kind in kinds.items():
            changes.buffer(value, slots, kind)

    return rewrite_circuits(call, insert)


MATERIALIZE: Final[Pass] = Pass(
    "materialize-forks-sinks",
    "Give each channel of a circuit one use: a fork where it has several, and a sink where it has none.",
    _run_materialize,
    title_at=offered("Insert forks and sinks", is_circuit),
)

INSERT_BUFFERS: Final[Pass] = Pass(
    "insert-buffers",
    "Put buffers on every channel of a circuit, or on its cycles.",
    _run_buffers,
    [Option("strategy", "all", ["all", "cycles", "allFIFO"]), Option("buffer-size", 2)],
    offered("Insert a buffer on every channel", is_circuit),
)
