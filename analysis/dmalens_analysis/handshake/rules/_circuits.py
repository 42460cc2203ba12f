"""What the rules for circuits share: the verified graph of a unit, and the frame of their examples."""

from typing import Final

from dmalens_analysis.cache import Cache
from dmalens_analysis.findings import ERROR, WARNING, Finding
from dmalens_analysis.subjects import Part
from dmalens_parser.ir import Note, Unit, Value
from dmalens_parser.walks import name_of
from dmalens_sim.handshake.cycles import starved
from dmalens_sim.handshake.flaws import Flaw, Topic
from dmalens_sim.handshake.graph import Circuit, is_circuit
from dmalens_sim.handshake.verify import circuit_flaws

_MAX_NAMES: Final = 6


class Verified:
    def __init__(self, unit: Unit) -> None:
        self.circuit = Circuit(unit.op)
        self.flaws = circuit_flaws(self.circuit)
        # While the text is broken, what seems unused or on a cycle may not be.
        self.is_valid = self.circuit.is_readable and not self.flaws and not unit.problems
        self.starved = starved(self.circuit) if self.is_valid else []


_VERIFIED: Final[Cache[Verified]] = Cache()


def verified(part: Part) -> Verified | None:
    return _VERIFIED.of_unit(part.unit, Verified) if is_circuit(part.unit.op) else None


def valid(part: Part) -> Verified | None:
    found = verified(part)
    return found if found is not None and found.is_valid else None


def findings_for(flaws: list[Flaw], topic: Topic) -> list[Finding]:
    chosen = [flaw for flaw in flaws if flaw.topic is topic]
    return [
        Finding(ERROR if one.is_rejected else WARNING, one.span, one.message, one.notes, one.advice) for one in chosen
    ]


def flaws_of(part: Part, topic: Topic) -> list[Finding]:
    found = verified(part)
    return [] if found is None else findings_for(found.flaws, topic)


def route(cycle: list[Value]) -> str:
    names = [f"`{name_of(value)}`" for value in cycle]
    return " -> ".join([*(names if len(names) <= _MAX_NAMES else [*names[: _MAX_NAMES - 1], "..."]), names[0]])


def route_notes(cycle: list[Value]) -> list[Note]:
    return [Note(value.span(), "on the cycle") for value in cycle[1 : 2 * _MAX_NAMES]]


def circuit(signature: str, *ops: str) -> str:
    return "\n  ".join([f"handshake.func @f{signature} {{", *ops]) + "\n}"


def accumulator(*back_edge: str) -> str:
    """Adds up its inputs. The ops lead from `%sums#1` to `%total`."""
    ops = ["%sum = arith.addi %x, %total : i32", "%sums:2 = fork [2] %sum : i32", *back_edge]
    return circuit("(%x: i32) -> i32", *ops, "return %sums#0 : i32")
