"""The access patterns of transfers with a token or a tag, on their source and on their destination."""

from math import prod

from dmalens_analysis.pictures.iterations import Given, drawn, iteration_notes
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.pictures.sides import Buffer, side_of, undrawn
from dmalens_parser.applied import subscripts, tag_and_sizes
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.views import Viewer, view_fields
from dmalens_sim.model.dataflow import view_source, views_behind
from dmalens_sim.model.folding import Iteration, all_known
from dmalens_sim.transfers.buffers import new_buffer
from dmalens_sim.transfers.dma_steps import strided_side

_UNKNOWN_SIZE = "Its size is only known at run time."


def _title(value: Value, writes: bool) -> str:
    found = memref_type(value)
    return f"{'Writes' if writes else 'Reads'} `{value.definition.name}`" + (f" : `{found.text}`" if found else "")


def _view_of(value: Value, iteration: Iteration) -> tuple[Value, View, View] | None:
    """Returns the buffer that the value is a view of, that buffer as a view, and the value as one."""
    makers: list[Op] = []
    for maker in views_behind(value):
        source = view_source(maker)
        # A buffer that is cut from a pool of bytes is drawn as a buffer of its own.
        if source is None or memref_type(source) is None or maker.spec.name == "memref.view":
            break
        makers.append(maker)
        value = source
    found = memref_type(value)
    if found is None or found.shape is None:
        return None
    whole = new_buffer(value, found, found.shape)
    view: View | None = whole
    for maker in makers[::-1]:
        numbers = [all_known(iteration.listed(maker, field)) for field in view_fields(maker)]
        view = Viewer(maker, counts_from_base=True).view(view, numbers)
    return None if view is None else (value, whole, view)


def _whole_side(value: Value, writes: bool, iteration: Iteration) -> Data:
    """Draws a value over the buffer that it is a view of."""
    found = _view_of(value, iteration)
    if found is None or DYNAMIC in found[2].shape or not found[2].unit:
        return undrawn(_title(value, writes), _UNKNOWN_SIZE)
    root, whole, view = found
    title, unit, size = _title(root, writes), view.unit, whole.memory.size
    if DYNAMIC in whole.shape[1:] and view is not whole:
        return undrawn(title, "The length of this buffer's rows is only known at run time.")
    shape = whole.shape if whole.is_dense() and not whole.offset else None if size is None else [size // unit]
    notes = [f"`{value.definition.name}` is this part of it."] * (root is not value)
    notes += ["It reaches outside the shape that it is taken from."] * view.strays
    notes += [] if view.offset is None else iteration_notes(iteration)
    dimensions = [(count, stride // unit) for count, stride in zip(view.shape, view.strides, strict=False)]
    return side_of(
        Buffer(title, shape, unit, writes), None if view.offset is None else view.offset // unit, dimensions, notes
    )


def _position(indices: list[int] | None, shape: list[int]) -> int | None:
    if indices is None or len(indices) != len(shape) or DYNAMIC in shape[1:]:
        return None
    return sum(index * prod(shape[at + 1 :]) for at, index in enumerate(indices))


def _tagged_side(op: Op, field: str, value: Value, iteration: Iteration) -> Data:
    """Its elements count in the row-major order of the memref that it names."""
    found, writes = memref_type(value), field == "target"
    title, strided = _title(value, writes), strided_side(op)
    sizes = iteration.values([op.operands[use.slot] for use in tag_and_sizes(op)[1]])
    if found is None or found.shape is None or not sizes:
        return undrawn(title, _UNKNOWN_SIZE)
    offset = _position(iteration.results(subscripts(op, field)), found.shape)
    notes, dimensions = [] if offset is None else iteration_notes(iteration), [(sizes[0], 1)]
    if len(sizes) == 3 and field == (strided or "source") and sizes[0] > sizes[2]:
        count, stride, chunk = sizes
        if chunk < 1:
            return undrawn(title, "Its chunk is below 1.")
        dimensions = [(count // chunk, stride), (chunk, 1)]
        notes += [f"A last, shorter chunk of {count % chunk:,} is not drawn."] * (count % chunk > 0)
        notes += ["Neither side is in slower memory, so the stride is taken to be the source's."] * (not strided)
    return side_of(Buffer(title, found.shape, found.element.size, writes), offset, dimensions, notes)


def function_pattern(op: Op, given: Given) -> Data | None:
    if op.effect() not in (Dma.TOKEN_START, Dma.TAGGED_START):
        return None
    values = {field: value for field in ("source", "target") if (value := op.operand(field)) is not None}

    def draw(iteration: Iteration) -> list[Data]:
        if op.effect() is Dma.TAGGED_START:
            return [_tagged_side(op, field, value, iteration) for field, value in values.items()]
        return [_whole_side(value, field == "target", iteration) for field, value in values.items()]

    sides = drawn(op, given, draw)
    return {"title": " → ".join(value.definition.name for value in values.values()), "sides": sides} if sides else None
