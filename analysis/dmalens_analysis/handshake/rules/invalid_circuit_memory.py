from functools import partial
from typing import Final

from dmalens_analysis.handshake.rules._circuits import circuit, flaws_of
from dmalens_analysis.rule import Rule
from dmalens_sim.handshake.flaws import Topic

_BODY: Final = circuit(
    "(%at: index) -> none",
    "%r:2 = memory[ld = 1, st = 0] (%at) {id = 0 : i32, lsq = false} : memref<8xi32>, (index) -> (i32, none)",
    "sink %r#0 : i32",
    "return %r#1 : none",
)

RULE: Final = Rule(
    code="invalid-circuit-memory",
    summary="A Handshake memory whose ports do not match its counts or its type; a memref argument with no memory.",
    severity="error; warning for the ports of an `extmemory`, which CIRCT's verifier does not look at",
    explanation="""
A `memory` holds a static memref of one dimension, and needs `id` and `lsq`. Its operands are the data and the address
of each store, then the address of each load. Its results are the data of each load, then a `none` for each store,
then one for each load. Each memref argument of a circuit must be used by an `extmemory`.
""",
    bad=_BODY.replace("ld = 1, st = 0", "ld = 0, st = 1"),
    good=_BODY,
    on_part=partial(flaws_of, topic=Topic.MEMORY),
)
