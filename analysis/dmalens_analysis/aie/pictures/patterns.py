"""The access patterns of AIE descriptors, memcpys and fifos."""

from math import prod

from dmalens_analysis.pictures.iterations import Given, drawn, iteration_notes
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.pictures.sides import Buffer, side_of, undrawn
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import MM2S, S2MM, channel_symbol
from dmalens_sim.aie.model.descriptors import Form, has_ambiguous_offsets
from dmalens_sim.aie.model.design import Design, stored
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.transfers import Transfer, transfer_at
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.folding import Iteration, all_known
from dmalens_sim.model.patterns import Dimensions

_VERBS = {MM2S: "Reads", S2MM: "Writes"}


def _padding_note(padding: list[tuple[int, int]]) -> list[str]:
    amounts = ", ".join(f"{before} + {after}" for before, after in padding)
    return [f"The stream also gets padding (before + after: {amounts})."] if any(map(any, padding)) else []


def _buffer_name(transfer: Transfer) -> str:
    return "its buffer" if transfer.buffer is None else transfer.buffer.definition.name


def _offset(transfer: Transfer, iteration: Iteration) -> int | None:
    op = transfer.op
    if transfer.moves_at_run_time() or has_ambiguous_offsets(op):
        return None
    if transfer.offset is not None:
        return transfer.offset
    is_memcpy = transfer.form is Form.MEMCPY
    offsets = iteration.listed(op, "offsets" if is_memcpy else "offset")
    weights = transfer.strides if is_memcpy else [1]
    terms = [at * by for at, by in zip(offsets, weights, strict=False) if at is not None and by is not None]
    return sum(terms) if len(terms) == len(offsets) == len(weights) else None


def _dimensions(transfer: Transfer, iteration: Iteration) -> tuple[Dimensions, Dimensions | None]:
    """Returns those that its runs step through, and those of one run. A given argument may be a size or a stride."""
    op, inner = transfer.op, transfer.inner()
    if inner is not None:
        return transfer.outer(), inner
    sizes, strides = all_known(iteration.listed(op, "sizes")), all_known(iteration.listed(op, "strides"))
    if sizes and strides and len(sizes) == len(strides):
        whole = list(zip(sizes, strides, strict=True))
        return whole[: transfer.outer_count()], whole[transfer.outer_count() :]
    length = None if transfer.sizes else iteration.field(op, "len")
    return transfer.outer(), None if length is None else [(length, 1)]


def _side(transfer: Transfer, iteration: Iteration) -> Data:
    shaped, (outer, inner) = transfer.type, _dimensions(transfer, iteration)
    title = f"{_VERBS.get(transfer.direction or '', 'Walks')} `{_buffer_name(transfer)}`"
    title += "" if shaped is None else f" : `{shaped.text}`"
    if inner is None:
        return undrawn(title, "Its sizes or strides are only known at run time.")
    notes = _padding_note(transfer.padding)
    run = prod(size for size, _ in inner)
    if transfer.length not in (None, run) and not notes:
        notes.append(f"Its length is {transfer.length:,}, though these sizes make {run:,} a run.")
    if transfer.grows_at_run_time():
        notes.append("A parameter adds to its length at run time.")
    offset = _offset(transfer, iteration)
    buffer = Buffer(title, None if shaped is None else shaped.shape, transfer.unit, transfer.direction == S2MM)
    return side_of(buffer, offset, outer + inner, notes + ([] if offset is None else iteration_notes(iteration)))


def _fifo_sides(fifo: Fifo) -> list[Data]:
    """Consumers that write alike share a picture."""
    alike: dict[tuple[bool, tuple[tuple[int, int], ...]], list[int]] = {}
    for end in range(len(fifo.tiles)):
        if fifo.layout(end):
            alike.setdefault((end != PRODUCER, tuple(fifo.layout(end))), []).append(end)
    sides: list[Data] = []
    for (writes, layout), ends in alike.items():
        shaped, tiles = fifo.type_at(ends[0]), ", ".join(fifo.tiles[end].name for end in ends)
        title = f"{'Writes' if writes else 'Reads'} each `{shaped.text}` on {tiles}"
        notes = [] if writes else _padding_note(fifo.padding)
        sides.append(side_of(Buffer(title, shaped.shape, stored(shaped.element).size, writes), 0, list(layout), notes))
    return sides


def _has_layout(fifo: Op) -> bool:
    return fifo.get("dimensionsToStream") is not None or fifo.get("dimensionsFromStreamPerConsumer") is not None


def aie_pattern(op: Op, target: Target | None, given: Given) -> Data | None:
    if target is None:
        return None
    if op.effect() is Aie.FIFO and op.parent is not None and _has_layout(op):
        try:
            fifo = Fifo(Design(op.parent, target, to_run=False), op)
        except UndecidedError:
            return None
        sides = _fifo_sides(fifo)
        return {"title": f"@{op.string('sym_name')}", "sides": sides} if sides else None
    transfer = transfer_at(op, target) if op.effect() in (Aie.DESCRIPTOR, Aie.MEMCPY) else None
    if transfer is None:
        return None
    symbol, name = channel_symbol(transfer.holder), _buffer_name(transfer)
    channel = (
        f"@{symbol.name}" if symbol else "" if transfer.channel is None else f"{transfer.direction} {transfer.channel}"
    )
    ends = [channel, name] if transfer.direction == S2MM else [name, channel]
    return {
        "title": " → ".join(filter(None, ends)),
        "sides": drawn(op, given, lambda iteration: [_side(transfer, iteration)]),
    }
