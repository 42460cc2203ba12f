from typing import Final

from dmalens_analysis.aie.fixes.descriptor_text import descriptor_edits
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Edit, Finding, Fix
from dmalens_parser.attributes import IntAttr
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.patterns import Pattern


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    visited, length = _visited(transfer), transfer.length
    if visited is None or length is None or length == visited or transfer.grows_at_run_time():
        return None
    # Working designs give a static descriptor a multiple, which runs its outermost dimension on.
    runs_on = transfer.form is not Form.TASK and length > visited and length % visited == 0
    return None if runs_on else _finding(scope, transfer, length, visited)


def _finding(scope: Scope, transfer: Transfer, length: int, visited: int) -> Finding:
    op, is_task, span = transfer.op, transfer.form is Form.TASK, at(transfer.op, "len")
    what = (
        "the padded sizes" if transfer.padding else "the three inner sizes" if transfer.outer_count() else "the sizes"
    )
    given = f"`len` is {length}" if op.get("len") else f"without `len`, the length is the whole buffer's {length}"
    message = f"{given} elements, but {what} make {visited}"
    if is_task and transfer.padding and length == Pattern(0, transfer.inner() or []).count():
        finding = Finding(WARNING, span, message, advice="the newest compilers count the padding, as the hardware does")
    elif is_task or (transfer.padding and visited > length):
        is_total = transfer.outer_count() and length == visited * Pattern(0, transfer.outer()).count()
        advice = "`len` counts one run; `repeat_count` makes the others" if is_total else ""
        finding = scope.rejected(span, message, advice)
    else:
        finding = Finding(
            WARNING, span, f"{message}, so the walk {'stops early' if length < visited else 'goes on past them'}"
        )
    finding.fixes = _fixes(transfer, visited)
    return finding


def _visited(transfer: Transfer) -> int | None:
    inner = transfer.inner()
    if transfer.form is Form.MEMCPY or not transfer.sizes or inner is None or transfer.outer_count() > 1:
        return None
    if any(size < 1 for size, _ in inner) or (transfer.padding and len(transfer.padding) != len(transfer.sizes)):
        return None
    for level, (before, after) in enumerate(transfer.padding[transfer.outer_count() :]):
        inner[level] = (before + inner[level][0] + after, 0)
    return Pattern(0, inner).count()


def _fixes(transfer: Transfer, visited: int) -> list[Fix]:
    """The fix is unsafe, as the sizes may be wrong. A length of 0 is an empty slice, and stays."""
    op, written, offset = transfer.op, transfer.op.get("len"), transfer.offset
    if transfer.length == 0:
        return []
    if isinstance(written, IntAttr):
        edits: list[Edit] | None = [Edit(op.span_of(written), str(visited))]
    else:
        edits = None if offset is None else descriptor_edits(op, offset, visited, transfer.dimensions or [])
    return [] if edits is None else [Fix(f"Set `len` to {visited}", edits, safe=False)]


RULE: Final = AieRule(
    code="length-mismatch",
    summary="A `len` that is not the product of the sizes.",
    severity="error in a task; warning in a static descriptor, where no compiler checks it",
    explanation="""
`len` is what one run moves, with its padding. In a task that is the product of the three inner sizes: a fourth
is the iteration, and does not count. In a static descriptor all sizes count, and `len` alone ends the walk; a
multiple of the product is taken as intended.
Without `len`, the length is that of the whole buffer, whatever the sizes say.
""",
    bad=examples.started("len = 4096 sizes = [32, 32] strides = [64, 1])"),
    good=examples.started("len = 1024 sizes = [32, 32] strides = [64, 1])"),
    on_transfer=check,
)
