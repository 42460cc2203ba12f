"""Decides which points of a grid must be run, from what its ids are used for."""

from enum import Enum
from typing import Final

from dmalens_parser.affine import CONSTANT, PRODUCT, SUM, Expr
from dmalens_parser.applied import map_of
from dmalens_parser.attributes import Use
from dmalens_parser.dialects.air.effects import Air, is_channel_op
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_sim.air.bundles import declaration_of
from dmalens_sim.model.dataflow import sources

_ALWAYS_RUN: Final = 64  # points, which is more than any array has cores
_PLACING: Final = ("offsets", "byte_shift", "source_offsets", "target_offsets", "source", "target", "memref", "args")
_STRAIGHT: Final = ("arith.addi", "arith.subi", "arith.muli", "arith.index_cast", "affine.apply")


class Reach(Enum):
    """How far the ids of a grid reach."""

    LINEAR = 0  # They only move addresses, by a sum of multiples, so the corners reach furthest.
    BENT = 1  # They only move addresses.
    STEERING = 2


def _is_linear(expr: Expr) -> bool:
    is_scaled = expr.kind == PRODUCT and any(part.kind == CONSTANT for part in expr.parts)
    return not expr.parts or ((expr.kind == SUM or is_scaled) and all(_is_linear(part) for part in expr.parts))


def _bends(op: Op, moved: int) -> bool:
    found = map_of(op, "map") if op.spec.name == "affine.apply" else None
    is_curved = found is not None and not all(_is_linear(result) for result in found.results)
    return op.spec.name not in _STRAIGHT or is_curved or (op.spec.name == "arith.muli" and moved > 1)


def _moving(grid: Op, inside: list[Op]) -> dict[Value, bool]:
    """Returns the values that move with the ids, and for each whether it bends."""
    moving = dict.fromkeys(grid.regions[0].blocks[0].arguments()[: len(grid.items("upper"))], False)
    arguments = [value for op in inside for region in op.regions for one in region.blocks for value in one.arguments()]
    values, has_grown = [value for op in inside for value in op.results] + arguments, True
    while has_grown:
        has_grown = False
        for value in values:
            op, copied = value.owner, sources(value)
            inputs = list(copied or [])
            if value.is_result and type(op.effect()) is not Air:
                inputs += op.operands
            moved = [moving[one] for one in inputs if one is not None and one in moving]
            is_plain = op.spec.passes_in or op.spec.hands_on or op.spec.role is Role.VIEW or not value.is_result
            bends = True in moved or not (is_plain or not _bends(op, len(moved)))
            if moved and (value not in moving or (bends and not moving[value])):
                moving[value], has_grown = bends, True
    return moving


def reach_of(grid: Op, eventful: set[Op], everything: list[Op]) -> Reach:
    """`eventful` are the ops that are or hold transfers, and `everything` is all that the entry point runs."""
    inside = grid.descendants()
    channels, own = {declaration_of(op) for op in inside if is_channel_op(op)}, set(inside)
    shares = any(is_channel_op(op) and op not in own and declaration_of(op) in channels for op in everything)
    if shares or (channels and grid.effect() is not Air.LAUNCH):
        return Reach.STEERING
    moving, reach = _moving(grid, inside), Reach.LINEAR
    for op in [op for op in inside if op in eventful or op.spec.role in (Role.VIEW, Role.ALLOCATE)]:
        placing = {item.slot for field in _PLACING for item in op.items(field) if isinstance(item, Use)}
        slots = [slot for slot, value in enumerate(op.operands) if value is not None and value in moving]
        if op.effect() is Effect.CALL or not placing.issuperset(slots):
            return Reach.STEERING
        if not op.spec.passes_in and op in eventful and any(moving.get(one) for one in op.operands if one is not None):
            reach = Reach.BENT
    return reach


def points_to_run(grid: Op, reach: Reach, ranges: list[range], count: int) -> list[range | list[int]]:
    """Returns the ids to run in each dimension. Neighbours are tried where the points run side by side."""
    is_launch = grid.effect() is Air.LAUNCH
    if reach is Reach.STEERING or (count <= _ALWAYS_RUN and not (is_launch and reach is Reach.LINEAR)):
        return list(ranges)
    return [list(dict.fromkeys([*ids[: 1 if is_launch else 2], *ids[-1:]])) for ids in ranges]
