from typing import Final

from dmalens_analysis.handshake.rules._circuits import circuit
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.handshake.hazards import CircuitKind


def _example(split: str) -> str:
    signature = "(%x: i32, %negate: i1, %go: none) -> (i32, none)"
    ops = ["%tick = source", "%zero = constant %tick {value = 0 : i32} : i32", "%minus = arith.subi %zero, %a : i32"]
    return circuit(signature, split, *ops, "%r = merge %minus, %b : i32", "return %r, %go : i32, none")


RULE: Final = Rule(
    code="merge-race",
    summary="A merge whose result depends on timing.",
    severity="warning",
    explanation="""
A `merge` or `control_merge` passes on whichever token it has, so it is only safe while at most one input holds one.
The simulator runs the circuit twice, letting the earliest token win and then the latest. It reports the merge if two
tokens met there and the runs gave different results. In a circuit of streams, a merge of its own arguments is an
arbiter, and is left alone. A circuit in the form of a function is also offered a slow call and a quick one at once,
which must return in order.
""",
    bad=_example("%a, %b = fork [2] %x : i32\n  sink %negate : i1"),
    good=_example("%a, %b = cond_br %negate, %x : i32"),
    on_outcome=reporter(CircuitKind.MERGE_RACE),
)
