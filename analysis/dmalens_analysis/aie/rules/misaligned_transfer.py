from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import amount, dimension_name, number_span
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding
from dmalens_parser.attributes import IntAttr
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.targets import AIE1, WORD
from dmalens_sim.aie.model.transfers import Transfer

_ADVICE: Final = "a DMA moves whole 32-bit words"


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    if not transfer.unit or (transfer.form is Form.MEMCPY and scope.target.architecture is AIE1):
        return None
    if transfer.unit == WORD:
        return _start(scope, transfer)
    return _start(scope, transfer) or _dimensions(scope, transfer) or _length(scope, transfer)


def _start(scope: Scope, transfer: Transfer) -> Finding | None:
    buffer, op = transfer.buffer, transfer.op
    address = (buffer.owner.integer("address") or 0) if buffer is not None and buffer.is_result else 0
    start = address + (transfer.offset or 0) * transfer.unit
    if start % WORD == 0 or (address % WORD and transfer.offset is None):
        return None
    where = f"at address {start}" if address % WORD else f"{start - address} bytes into its buffer"
    span = at(op, "offsets" if transfer.form is Form.MEMCPY else "offset")
    finding = scope.rejected(span, f"the transfer starts {where}, which is not a multiple of {WORD}", _ADVICE)
    if transfer.form is Form.TASK and (start - address) % WORD == 0:  # of a task, the compiler checks only the offset
        finding.severity = WARNING
    return finding


def _length(scope: Scope, transfer: Transfer) -> Finding | None:
    length = transfer.length
    if length is None or length * transfer.unit % WORD == 0:
        return None
    message = f"the length is {amount(length, transfer.unit)}, which is not a multiple of {WORD} bytes"
    return scope.rejected(at(transfer.op, "len"), message, _ADVICE)


def _dimensions(scope: Scope, transfer: Transfer) -> Finding | None:
    sizes, strides, unit = transfer.sizes, transfer.strides, transfer.unit
    if not sizes or len(sizes) != len(strides):
        return None
    last, is_static = len(sizes) - 1, transfer.form is Form.STATIC
    if (strides[last] or 1) != 1 and (is_static or sizes[last] != 1):
        message = f"the stride of dimension 0 is {strides[last]}, but with {unit}-byte elements it must be 1"
        span = number_span(transfer, transfer.stride_attrs, last)
        is_old = unit < WORD if is_static else (strides[last] or 0) * unit % WORD
        return scope.rejected(span, message, _ADVICE) if is_old else scope.rejected_today(span, message, _ADVICE)
    # A static descriptor's dimensions of size 1 do not count. The check of the others is newer than that of a task's.
    levels = [level for level in range(len(sizes)) if not is_static or sizes[level] != 1]
    for level in levels[::-1]:
        is_size = level == levels[-1]
        number = sizes[level] if is_size else strides[level]
        if number is None or number * unit % WORD == 0:
            continue
        what = f"the {'size' if is_size else 'stride'} of {dimension_name(transfer, level)}"
        message = f"{what} is {amount(number, unit)}, which is not a multiple of {WORD} bytes"
        span = number_span(transfer, transfer.size_attrs if is_size else transfer.stride_attrs, level)
        finding = scope.rejected_today(span, message, _ADVICE) if is_static else scope.rejected(span, message, _ADVICE)
        if not is_size and sizes[level] == 1 and isinstance(transfer.stride_attrs[level], IntAttr):
            finding.advice = "the compiler checks it even where the size is 1"
        return finding
    return None


RULE: Final = AieRule(
    code="misaligned-transfer",
    summary="An offset, length, size or stride that is not a whole number of words.",
    severity="error; warning where an older compiler rounds it without a word",
    explanation="""
The IR counts elements and the hardware counts 32-bit words. So the start, the length, the innermost size and every
outer stride must come to a multiple of 4 bytes. With elements of any other width than 4 bytes, the innermost
stride must be 1: a DMA cannot pick bytes out of a word, and so cannot transpose them.
""",
    bad=examples.memcpy("[0, 0, 0, 0][1, 1, 8, 30][0, 0, 64, 1]", "memref<512xi8>"),
    good=examples.memcpy("[0, 0, 0, 0][1, 1, 8, 32][0, 0, 64, 1]", "memref<512xi8>"),
    on_transfer=check,
    also_of_fifos=True,
)
