from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.transfers.rules._examples import VECTOR, start, wait, with_tokens
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.transfers.hazards import TransferKind

_ALLOC: Final = f"%own = memref.alloc() : {VECTOR}"
_FREE: Final = f"memref.dealloc %own : {VECTOR}"


RULE: Final = Rule(
    code="freed-in-flight",
    summary="A buffer or tag that is freed while a transfer may still be using it.",
    severity="warning",
    explanation="""
The transfer goes on into memory that the next allocation may get. An `alloca` is freed when its function returns, so
the token of a transfer that uses one cannot be left to the caller. Allocas in Snitch's L1 are static, and stay.
""",
    bad=with_tokens(_ALLOC, start("%t", "%a", "%own"), _FREE, wait("%t")),
    good=with_tokens(_ALLOC, start("%t", "%a", "%own"), wait("%t"), _FREE),
    on_file=follower(TransferKind.FREED),
)
