"""The passes that take ops out of a circuit: `canonicalize`, and the two that undo materializing and buffering."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, offered
from dmalens_analysis.handshake.passes.netlist import Netlist
from dmalens_analysis.handshake.passes.running import rewrite_circuits
from dmalens_parser.ir import Op, Value
from dmalens_sim.handshake.graph import FORKS, MERGES, Circuit, initial_count, is_circuit

_ONLY_FOR_THEIR_RESULTS: Final = ("fork", "lazy_fork", "constant", "source", "buffer", "br")


def _simplify(net: Netlist, op: Op) -> bool:
    kind, operands, results = net.kinds[op], net.operands(op), net.results[op]
    used = [value for value in results if net.users[value]]
    if kind in _ONLY_FOR_THEIR_RESULTS and not used:
        net.remove(op)
        return True
    if kind in FORKS:
        return _simplify_fork(net, op, operands[0], used)
    if kind == "control_merge" and results and results[1] not in used:
        net.kinds[op], net.results[op] = "merge", results[:1]
        return True
    if kind == "br" or (kind == "merge" and len(operands) == 1):
        return net.bypass(op, operands[0])
    return kind == "mux" and _simplify_mux(net, op, operands[1:])


def _simplify_fork(net: Netlist, op: Op, operand: Value, used: list[Value]) -> bool:
    if len(used) < len(net.results[op]):
        net.results[op] = used
        return True
    if len(used) == 1:
        return net.bypass(op, operand)
    outer = net.owners.get(operand)
    if outer is None or outer is op or not net.kinds[op] == net.maker(operand) == "fork" or len(net.users[operand]) > 1:
        return False
    net.remove(op)
    net.results[outer] = [value for value in net.results[outer] if value is not operand] + used
    net.owners.update(dict.fromkeys(used, outer))
    return True


def _simplify_mux(net: Netlist, op: Op, inputs: list[Value]) -> bool:
    if len(inputs) == 1:
        return not _is_endless(net, inputs[0]) and net.bypass(op, inputs[0])
    branch = net.owners.get(inputs[0])
    if (
        branch is None
        or net.maker(inputs[0]) != "cond_br"
        or len(inputs) != 2
        or set(inputs) != set(net.results[branch])
    ):
        return False
    data = net.operands(branch)[1]
    if _is_endless(net, data) or not net.bypass(op, data):
        return False
    if not any(net.users[value] for value in inputs):
        net.remove(branch)
    return True


def _is_endless(net: Netlist, first: Value) -> bool:
    """Returns whether it comes from sources alone, so that only the mux says how many tokens there are."""
    seen, pending = {first}, [first]
    while pending:
        op = net.owners.get(pending.pop())
        if op is None or (net.kinds[op] in MERGES and len(op.operands) > 1):
            return False
        fresh = [value for value in net.operands(op) if value not in seen]
        seen.update(fresh)
        pending += fresh
    return True


def _canonicalize(editor: Editor, circuit: Circuit) -> None:
    net, changed = Netlist(circuit), True
    while changed:
        changed = False
        for op in circuit.ops[::-1]:
            while op in net.kinds and _simplify(net, op):
                changed = True
    net.write(editor)


def _dematerialize(editor: Editor, circuit: Circuit) -> None:
    net = Netlist(circuit)
    net.keeps_sinks = False
    for op in [op for op, kind in net.kinds.items() if kind == "fork"]:
        net.bypass(op, net.operands(op)[0])
    net.write(editor)


def _remove_buffers(editor: Editor, circuit: Circuit) -> None:
    net = Netlist(circuit)
    for op in [op for op, kind in net.kinds.items() if kind == "buffer" and not initial_count(op)]:
        net.bypass(op, net.operands(op)[0])
    net.write(editor)


def _run_canonicalize(call: PassCall) -> PassResult:
    return rewrite_circuits(call, _canonicalize)


def _run_dematerialize(call: PassCall) -> PassResult:
    return rewrite_circuits(call, _dematerialize)


def _run_remove_buffers(call: PassCall) -> PassResult:
    return rewrite_circuits(call, _remove_buffers)


CANONICALIZE: Final[Pass] = Pass(
    "canonicalize",
    "Remove the ops of a circuit that only pass tokens on, or whose tokens are dropped, and fuse its forks.",
    _run_canonicalize,
    title_at=offered("Simplify this circuit", is_circuit),
)

DEMATERIALIZE: Final[Pass] = Pass(
    "dematerialize-forks-sinks", "Remove the eager forks and the sinks of a circuit.", _run_dematerialize
)

REMOVE_BUFFERS: Final[Pass] = Pass(
    "remove-buffers", "Remove the buffers of a circuit, but for those with initial tokens.", _run_remove_buffers
)
