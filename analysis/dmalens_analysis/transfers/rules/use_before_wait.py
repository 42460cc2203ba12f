from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_analysis.transfers.rules._examples import VECTOR, start, wait, with_tokens
from dmalens_analysis.transfers.rules._following import followed
from dmalens_sim.transfers.hazards import TransferKind


def check(file: File) -> list[Finding]:
    """Reports an op whose access overlaps a transfer or kernel in flight, where one of the two writes.

    The function is run on sampled inputs. `Ledger.access` makes the test at each load, store, copy and call.
    """
    return [finding for hazard, finding in followed(file) if hazard.kind is TransferKind.EARLY_USE]


_ZERO: Final = "%c0 = arith.constant 0 : index"
_LOAD: Final = f"%x = memref.load %b[%c0] : {VECTOR}"


RULE: Final = Rule(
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
    on_file=check,
)
