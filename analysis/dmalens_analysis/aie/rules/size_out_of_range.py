from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import amount, dimension_name, number_span, oversized, with_relayout
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import Finding
from dmalens_parser.dialects.aie.changes import LINEAR_PATTERNS
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.targets import AIE1, WORD, TileKind, TileLimits
from dmalens_sim.aie.model.transfers import Transfer


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    if not transfer.sizes or transfer.limits is None or not transfer.unit:
        return None
    return _empty(scope, transfer) or _too_large(scope, transfer, transfer.limits)


def _empty(scope: Scope, transfer: Transfer) -> Finding | None:
    for level, size in enumerate(transfer.sizes):
        if size is not None and size < (0 if transfer.grows_at_run_time() else 1):
            message = f"the size of {dimension_name(transfer, level)} is {size}, and must be at least 1"
            advice = "a dimension that is not used has size 1"
            return scope.rejected_today(number_span(transfer, transfer.size_attrs, level), message, advice)
    return None


def _too_large(scope: Scope, transfer: Transfer, limits: TileLimits) -> Finding | None:
    sizes, is_static = transfer.sizes, transfer.form is Form.STATIC
    if len(sizes) != len(transfer.strides) or (transfer.form is Form.MEMCPY and scope.target.architecture is AIE1):
        return None
    most = limits.max_size()
    for level in range(len(sizes) - 1, -1 if is_static else max(len(sizes) - 3, -1), -1):
        size, in_words = sizes[level] or 0, level == len(sizes) - 1 and not is_static
        if (size * transfer.unit // WORD if in_words else size) <= most or _is_linear(scope, transfer):
            continue
        written, limit = (amount(size, transfer.unit), f"{most} words") if in_words else (str(size), str(most))
        message = f"the size of {dimension_name(transfer, level)} is {written}, above the {limit} of {transfer.place()}"
        span = number_span(transfer, transfer.size_attrs, level)
        if transfer.kind is TileKind.SHIM and _is_contiguous(transfer):
            finding = scope.repaired_since(LINEAR_PATTERNS, scope.rejected(span, message), "make it linear")
            return with_relayout(scope, transfer, finding)
        return oversized(scope, transfer, span, message)
    return _too_many_runs(scope, transfer, limits) if transfer.outer_count() == 1 else None


def _is_contiguous(transfer: Transfer) -> bool:
    """Returns whether the transfer is contiguous, as far as its numbers are constants."""
    expected: int | None = 1
    for level in range(len(transfer.sizes) - 1, transfer.outer_count() - 1, -1):
        size, stride = transfer.sizes[level], transfer.strides[level]
        if size != 1 and expected is not None and stride is not None and stride != expected:
            return False
        expected = None if size is None or expected is None else expected * size
    return True


def _is_linear(scope: Scope, transfer: Transfer) -> bool:
    """A linear transfer has a length and no sizes."""
    if transfer.padding or not _is_contiguous(transfer):
        return False
    is_one_run = all(size == 1 for size in transfer.sizes[transfer.outer_count() : -1])
    if transfer.kind is not TileKind.SHIM:
        return is_one_run and transfer.form is not Form.STATIC
    return is_one_run or transfer.form is Form.STATIC or scope.file.compilers.have(LINEAR_PATTERNS) is not False


def _too_many_runs(scope: Scope, transfer: Transfer, limits: TileLimits) -> Finding | None:
    size, stride, most = transfer.sizes[0] or 0, transfer.strides[0], limits.max_iterations()
    # With stride 0 it is only a repeat count, which compilers since the last change of syntax know.
    is_repeat = stride == 0 and not scope.file.legacy
    most = scope.target.architecture.max_repeat + 1 if is_repeat else most
    if size <= most or stride is None or scope.target.architecture is AIE1:
        return None
    message = f"the size of the iteration dimension is {size}, above the {most} of {transfer.place()}"
    return oversized(scope, transfer, number_span(transfer, transfer.size_attrs, 0), message)


RULE: Final = AieRule(
    code="size-out-of-range",
    summary="A dimension whose size does not fit its field.",
    severity="error; info if the compiler divides it; warning if only some that read the file do",
    explanation="""
Sizes are written outermost first, and dimension 0 is the innermost. The two innermost hold at most 1023 on a shim
or mem tile and 255 on a core tile. In a task or memcpy, dimension 0 counts words, dimension 2 has no limit of its
own, and the iteration dimension holds 64, or 256 with stride 0. A static descriptor has the limit on every
dimension, in elements. A linear transfer has none.

Today's compiler makes a contiguous pattern on a shim linear, and divides a constant one that is too large, except
in a static descriptor. Older ones reject both.

The fix merges or factors dimensions, or splits the transfer. It is offered only once the new pattern is shown to
visit the same elements in the same order. A split is unsafe, as it takes more descriptors and places in the queue.
""",
    bad=examples.program(examples.descriptor("len = 2048 sizes = [1024, 2] strides = [4, 1]")),
    good=examples.program(examples.descriptor("len = 2048 sizes = [8, 128, 2] strides = [512, 4, 1]")),
    on_transfer=check,
    also_of_fifos=True,
)
