"""The access patterns of puts, gets and copies, each over the flat buffer that it names."""

from dmalens_analysis.pictures.iterations import Given, drawn, iteration_notes
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.pictures.sides import Buffer, side_of, undrawn
from dmalens_parser.dialects.air.effects import L3, level_of, lists_of, sides_of
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import element_size, layout_of, memref_type
from dmalens_sim.air.sides import padding_of, walk_of
from dmalens_sim.model.folding import Iteration, all_known


def _side(op: Op, field: str, value: Value, iteration: Iteration) -> Data:
    found, writes = memref_type(value), field == "target"
    title = f"{'Writes' if writes else 'Reads'} `{value.name()}`" + (f" : `{found.text}`" if found else "")
    offsets, sizes, strides = (all_known(iteration.listed(op, one)) for one in lists_of(field))
    if found is not None and sizes == [] and (count := found.element_count()) is not None:
        offsets, sizes, strides = [], [count], [1]
    if found is None or not sizes or not strides or len(sizes) != len(strides):
        return undrawn(title, "Its sizes or strides are only known at run time.")
    first, dimensions = walk_of(offsets, sizes, strides, level_of(value) == L3)
    notes = [] if first is None else iteration_notes(iteration)
    notes += ["The stream also gets padding."] * any(map(any, padding_of(op, field)))
    # The strides are those of the buffer behind a view, so the view's own shape does not bound them.
    is_bounded = layout_of(op, found).is_identity or not op.items(f"{field}_sizes")
    return side_of(
        Buffer(title, found.shape if is_bounded else None, element_size(op, found), writes), first, dimensions, notes
    )


def air_pattern(op: Op, given: Given) -> Data | None:
    values = {field: value for field in sides_of(op) if (value := op.operand(field)) is not None}
    if not values:
        return None
    sides = drawn(op, given, lambda iteration: [_side(op, field, value, iteration) for field, value in values.items()])
    channel = op.symbol("channel")
    ends = [
        values[field].name() if field in values else f"@{channel.name}" if channel else "?"
        for field in ("source", "target")
    ]
    return {"title": " → ".join(ends), "sides": sides}
