"""The AIE half of `out-of-bounds`."""

from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import ERROR, WARNING, Finding, Findings
from dmalens_parser.ir import Note
from dmalens_sim.aie.model.budgets import buffer_bytes
from dmalens_sim.aie.model.channels import MM2S, S2MM
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.design import declared, display_name
from dmalens_sim.aie.model.sweeps import Sweep, induction_at, runs_of, sweep_of
from dmalens_sim.aie.model.targets import WORD
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.patterns import Pattern


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    buffer = transfer.buffer
    if buffer is None or transfer.capacity is None:
        return None
    on_tile = buffer.is_result and buffer.owner.spec.name in ("aie.buffer", "aie.get_buffer")
    # A view may be only a way to name a place in a larger buffer.
    is_view = not on_tile and buffer.is_result and buffer.owner.spec.name != "aie.external_buffer"
    return None if is_view else _overrun(scope, transfer, transfer.capacity, on_tile)


def check_device_or_sequence(scope: Scope) -> Findings:
    yield from scope.of_fifo_ends(_of_layout) if scope.trace is None else []
    for op in scope.named("aiex.npu.rtp_write"):
        buffer, index = declared(op, "buffer"), op.integer("index")
        words = 0 if buffer is None or buffer.spec.name != "aie.buffer" else -(-buffer_bytes(buffer) // WORD)
        if buffer is not None and index is not None and words and not 0 <= index < words:
            message = f"this writes word {index} of {display_name(buffer)}, which has {words}"
            advice = "the index counts 32-bit words, and the write lands in whatever lies next in the tile's memory"
            yield Finding(ERROR, at(op, "index"), message, [Note(buffer.head_span(), "the buffer")], advice)


def _of_layout(scope: Scope, transfer: Transfer) -> Finding | None:
    reach, capacity = Pattern(0, transfer.dimensions or []).highest(), transfer.capacity
    if capacity is None or reach < capacity:
        return None
    message = f"the layout reaches element {reach} of an object that has {capacity}"
    return scope.rejected(at(transfer.op, transfer.layout_field), message, "sizes and strides count elements")


def _overrun(scope: Scope, transfer: Transfer, capacity: int, on_tile: bool) -> Finding | None:
    op = transfer.op
    if on_tile and transfer.moves_at_run_time() and op.get("len") is None:
        message = "without `len` this moves the whole buffer, so any offset from the scratchpad runs past its end"
        return scope.rejected_today(op.head_span(), message, "give it a `len`")
    walk = transfer.walk()
    if walk is not None and walk.highest() < capacity and walk.lowest() >= 0:
        return None
    # The compiler takes the dimensions of a descriptor at their word, however far it then goes.
    by_compiler = walk is not None and bool(transfer.sizes) and (on_tile or transfer.form is Form.STATIC)
    sweep = sweep_of(transfer, runs_of(transfer, scope.starts(transfer.holder)))
    indices = None if sweep is None else sweep.walk.first_outside(capacity)
    if indices is None and by_compiler and not transfer.iteration and walk is not None:
        sweep, indices = Sweep(walk, []), walk.first_outside(capacity)
    if sweep is None or indices is None:
        return None
    finding = _described(transfer, sweep, indices, capacity)
    reach = Pattern(0, transfer.dimensions or []).highest()
    if transfer.form is Form.STATIC and reach >= capacity:
        return scope.rejected(finding.span, finding.message, finding.advice, finding.notes)
    if on_tile:
        return scope.rejected_today(finding.span, finding.message, finding.advice, finding.notes)
    finding.advice = finding.advice or "this is safe only if the host passes a larger buffer than the type says"
    return finding


def _described(transfer: Transfer, sweep: Sweep, indices: list[int], capacity: int) -> Finding:
    op, buffer, walk = transfer.op, transfer.buffer, sweep.walk
    assert buffer is not None
    verb = "writes" if transfer.direction == S2MM else "reads" if transfer.direction == MM2S else "visits"
    element, loops = walk.element(indices), len(sweep.loops)
    message = f"this {verb} element {element} of `{buffer.definition.name}`, which has {capacity}"
    steps = indices[loops:]
    if len(steps) > 1 and any(steps):
        message += f", at index [{', '.join([str(index) for index in steps])}] of its pattern"
    if loops:
        message += f" when {' and '.join([induction_at(sweep.loops[level], indices[level]) for level in range(loops)])}"
    if walk.highest() > element >= 0:
        message += f", and goes on to {walk.highest()}"
    advice = ""
    if transfer.form is not Form.MEMCPY and op.get("len") is None and not transfer.sizes:
        advice = "without `len`, the length is that of the whole buffer, even from an offset"
    elif transfer.form is Form.MEMCPY and walk.offset >= capacity:
        advice = "each offset is multiplied by the stride of its dimension"
    if any(steps):
        span = at(op, "sizes" if transfer.sizes else "len")
    else:
        span = at(op, "offsets" if transfer.form is Form.MEMCPY else "offset")
    return Finding(WARNING, span, message, [Note(buffer.span(), "the buffer")], advice)
