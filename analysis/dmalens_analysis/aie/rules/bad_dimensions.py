from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import oversized, with_relayout
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding
from dmalens_parser.attributes import IntAttr
from dmalens_sim.aie.model.descriptors import ADDRESS_DIMENSIONS, UNFILLED_SLOT, Form
from dmalens_sim.aie.model.design import items
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.hazards import counted


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    return _unpaired(scope, transfer) or _too_many(scope, transfer)


def _unpaired(scope: Scope, transfer: Transfer) -> Finding | None:
    op, sizes, strides = transfer.op, len(transfer.sizes), len(transfer.strides)
    for attr in transfer.size_attrs + transfer.stride_attrs:
        if isinstance(attr, IntAttr) and attr.value == UNFILLED_SLOT:
            return scope.rejected(op.span_of(attr), "this marks a place for an operand, and no operand fills it")
    if transfer.form is Form.MEMCPY:
        offsets = len(items(op, op.get("offsets")))
        if (offsets, sizes, strides) != (4, 4, 4):
            message = f"a memcpy takes 4 offsets, 4 sizes and 4 strides, not {offsets}, {sizes} and {strides}"
            return scope.rejected(at(op, "sizes"), message, "fill up with outer dimensions of size 1")
    if sizes != strides:
        message = f"{counted(sizes, 'size')}, but {counted(strides, 'stride')}"
        return scope.rejected(at(op, "strides" if strides else "sizes"), message, "each dimension needs both")
    return None


def _too_many(scope: Scope, transfer: Transfer) -> Finding | None:
    count, limits = len(transfer.sizes), transfer.limits
    if limits is None or count <= ADDRESS_DIMENSIONS:
        return None
    span = at(transfer.op, "sizes")
    if transfer.form is Form.STATIC:
        message = f"{count} dimensions, but a descriptor of {transfer.place()} has {limits.dimensions}"
        return with_relayout(scope, transfer, scope.rejected(span, message)) if count > limits.dimensions else None
    message = f"{count} dimensions, but a task has {ADDRESS_DIMENSIONS} and its iteration"
    if transfer.iteration:
        return scope.rejected(span, message, "the attribute `iteration` takes the place of the fourth")
    if count > ADDRESS_DIMENSIONS + 1 and scope.file.legacy:
        return with_relayout(scope, transfer, scope.rejected(span, message, "", scope.file.why_legacy()))
    return oversized(scope, transfer, span, message) if count > ADDRESS_DIMENSIONS + 1 and transfer.unit else None


RULE: Final = AieRule(
    code="bad-dimensions",
    summary="More dimensions than a descriptor has, or sizes and strides that do not pair up.",
    severity="error; info if the compiler divides it",
    explanation="""
A static descriptor has 3 dimensions, or 4 on a mem tile. A task has 3 on any tile, and a fourth that steps from one
run to the next; today's compiler divides a task with more. A memcpy always lists 4.
""",
    bad=examples.program(examples.descriptor("len = 128 sizes = [2, 4, 4, 4] strides = [512, 64, 4, 1]")),
    good=examples.program(examples.descriptor("len = 128 sizes = [2, 4, 16] strides = [512, 64, 1]")),
    on_transfer=check,
    also_of_fifos=True,
)
