"""What the rules on a pattern's fields share: naming a dimension, and judging what the compiler makes of it."""

from typing import Final

from dmalens_analysis.aie.fixes.relayout import relayout
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding
from dmalens_parser.attributes import Attr
from dmalens_parser.dialects.aie.changes import DIVIDED_PATTERNS
from dmalens_parser.history import Revision
from dmalens_parser.ir import Span
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.layouts import Fields
from dmalens_sim.aie.model.programs import lock_uses_in
from dmalens_sim.aie.model.targets import AIE1, WORD
from dmalens_sim.aie.model.tasks import descriptors_of, runtime_control_around
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.patterns import Pattern

_MOST_TASK_PIECES: Final = 1024


def dimension_name(transfer: Transfer, level: int) -> str:
    if level < transfer.outer_count():
        return "the iteration dimension"
    return f"dimension {len(transfer.sizes) - 1 - level}"


def number_span(transfer: Transfer, attrs: list[Attr], level: int) -> Span:
    """Returns the span of one size or stride, unless the list is in an alias or the number is implied."""
    op, attr = transfer.op, attrs[level]
    whole = op.get(transfer.layout_field or ("sizes" if attrs is transfer.size_attrs else "strides"))
    is_here = whole is not None and whole.start <= attr.start < attr.end <= whole.end
    return op.span_of(attr) if is_here else at(op, transfer.layout_field or "sizes")


def amount(elements: int, unit: int) -> str:
    """Writes a count of elements, with what it comes to in the hardware's unit."""
    if unit == WORD:
        return _plain(elements, "word")
    size = elements * unit
    scaled = _plain(size, "byte") if size % WORD else _plain(size // WORD, "word")
    return f"{_plain(elements, 'element')} ({scaled})"


def _plain(count: int, one: str) -> str:
    """A number that the IR holds is written as it is there, so that it can be searched for."""
    return counted(count, one).replace(",", "")


def beyond_repair(scope: Scope, transfer: Transfer) -> str | None:
    """Returns why today's compiler cannot divide a pattern whose sizes are too large. None if it can."""
    op, walk, limits = transfer.op, transfer.walk(), transfer.limits
    if transfer.form is Form.STATIC or scope.target.architecture is AIE1:
        return "the compiler never divides a static descriptor" if transfer.form is Form.STATIC else ""
    if transfer.dimensions is None or transfer.length is None or transfer.grows_at_run_time():
        return "the compiler divides only a constant pattern"
    walk, most = walk or Pattern(0, transfer.dimensions), _MOST_TASK_PIECES
    if transfer.form is Form.MEMCPY:
        most = limits.descriptors if limits else most
        if Pattern(0, transfer.inner() or []).is_contiguous():
            return "the compiler does not divide a contiguous memcpy"
    elif transfer.padding or len(descriptors_of(transfer.holder)) > 1 or (op.block and lock_uses_in(op.block)):
        return "the compiler divides only a task of one descriptor, with no locks or padding"
    elif op.get("out_of_order_id") is not None or runtime_control_around(transfer.holder) is not None:
        most = 1
    if limits and Fields(limits, transfer.unit, False, limits.max_iterations()).divide(walk, most) is None:
        return f"the compiler cannot lay it out in {'one descriptor' if most == 1 else f'{most} pieces'}"
    return None


def oversized(
    scope: Scope, transfer: Transfer, span: Span, message: str, since: Revision = DIVIDED_PATTERNS
) -> Finding:
    """Returns the finding for a breach that compilers may repair `since` a change."""
    reason = beyond_repair(scope, transfer)
    finding = scope.rejected(span, message, reason or "")
    return with_relayout(
        scope, transfer, scope.repaired_since(since, finding, "divide it") if reason is None else finding
    )


def with_relayout(scope: Scope, transfer: Transfer, finding: Finding) -> Finding:
    fix = None if transfer.layout_field else relayout(scope, transfer)
    finding.fixes = [] if fix is None else [fix]
    return finding
