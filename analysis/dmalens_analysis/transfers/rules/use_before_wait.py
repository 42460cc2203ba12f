from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.transfers.rules._examples import VECTOR, start, wait, with_tokens
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.transfers.hazards import TransferKind

_ZERO: Final = "%c0 = arith.constant 0 : index"
_LOAD: Final = f"%x = memref.load %b[%c0] : {VECTOR}"


RULE: Final[Rule] = Rule(
    code="use-before-wait",
    summary="A buffer that is read or written while a transfer or kernel may still be using it.",
    severity="warning",
    explanation="""
Until its wait, a transfer may or may not have written any element of its destination, or read any of its source. So
the destination must be left alone, and the source must not be written. The same holds for the buffers of a Snitch
kernel until the next `microkernel_fence`, and between the two cores of a specialised function until a barrier.

Buffers are compared element by element, through subviews, views, casts and reshapes. Two arguments are taken not to
overlap. An external function is taken to read some part of each buffer that it is given.
""",
    bad=with_tokens(_ZERO, start("%t", "%a", "%b"), _LOAD, wait("%t")),
    good=with_tokens(_ZERO, start("%t", "%a", "%b"), wait("%t"), _LOAD),
    on_file=follower(TransferKind.EARLY_USE),
)
