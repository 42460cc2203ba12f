from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.handshake.rules._circuits import circuit, findings_for, flaws_of
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_sim.handshake.flaws import Topic
from dmalens_sim.handshake.graph import Circuit, is_circuit
from dmalens_sim.handshake.verify import circuit_flaws, placement_flaw


def check(part: Part) -> list[Finding]:
    flaws = [flaw for flaw in [placement_flaw(op) for op in part.unit.actors] if flaw is not None]
    for op in [op for op in part.unit.actors if is_circuit(op) and op.unit is not None and not op.unit.actors]:
        flaws += circuit_flaws(Circuit(op))  # it has no Handshake op at all, so no rule is asked about it
    return findings_for(flaws, Topic.STRUCTURE) + flaws_of(part, Topic.STRUCTURE)


_BODY: Final = circuit(
    "(%a: none, %b: none) -> none", "%both = handshake.join %a, %b : none, none", "return %both : none"
)

RULE: Final = Rule(
    code="malformed-circuit",
    summary="A Handshake op outside a circuit, or short of operands; a circuit that is not one block with a return.",
    severity="error",
    explanation="""
Handshake ops belong directly in a `handshake.func`, whose body is one block that ends with its `return`. A merge or
a mux needs a data operand, a fork a result, a load or a store an address, and a constant its `value`.
""",
    bad=_BODY.replace("handshake.func", "func.func"),
    good=_BODY,
    on_part=check,
)
