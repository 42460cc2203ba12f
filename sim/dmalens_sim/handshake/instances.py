"""The circuits that a circuit holds copies of."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.handshake.graph import callee_of, is_circuit, kind_of

_MAX_DEPTH: Final = 32


def _instances(circuit: Op) -> list[tuple[Op, Op]]:
    """Returns each instance that has a body, with its circuit."""
    named = [(op, callee_of(op)) for op in circuit.regions[0].entries if kind_of(op) == "instance"]
    return [(op, callee) for op, callee in named if callee is not None and is_circuit(callee)]


def instantiated(entry: Op) -> list[Op]:
    """Returns the circuit, and all inside it as deep as can be simulated."""
    found, level = {entry: None}, [entry]
    for _ in range(_MAX_DEPTH):
        fresh = {callee: None for circuit in level for _, callee in _instances(circuit) if callee not in found}
        found.update(fresh)
        level = list(fresh)
    return list(found)


def check_size(entry: Op, most: int) -> None:
    """Raises UndecidedError unless it has at most this many ops once its instances are expanded."""
    size = _measure(entry, [entry], {})[0]
    if size > most:
        raise UndecidedError(entry, f"with its instances expanded it has {size:,} ops, and at most {most:,} are run")


def _measure(circuit: Op, around: list[Op], known: dict[Op, tuple[int, int]]) -> tuple[int, int]:
    """Counts the circuit's ops, and the levels of instances in it."""
    size, depth = len(circuit.regions[0].entries), 0
    for op, callee in _instances(circuit):
        if callee in around:
            raise UndecidedError(op, "this instance recurses, so the circuit cannot be built")
        if callee not in known and len(around) <= _MAX_DEPTH:
            known[callee] = _measure(callee, [*around, callee], known)
        if callee not in known or len(around) + known[callee][1] > _MAX_DEPTH:
            raise UndecidedError(around[0], f"its instances nest more than {_MAX_DEPTH} deep")
        size, depth = size + known[callee][0], max(depth, known[callee][1] + 1)
    return size, depth
