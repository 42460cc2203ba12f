"""What a tile has, and which memories it reaches."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import Channel
from dmalens_sim.aie.model.design import Tile, tile_behind
from dmalens_sim.aie.model.targets import AIE1, Target, TileKind

# A mem tile's channels from this one on reach only its own memory and locks.
FIRST_LOCAL_CHANNEL: Final = 4


def tile_of(op: Op, target: Target, field: str = "tile") -> Tile | None:
    return tile_behind(op.operand(field), target)


def tile_at(op: Op, column: int | None, row: int | None, target: Target) -> Tile | None:
    """Returns the tile of an op that gives coordinates."""
    return None if column is None or row is None else Tile(op, column, row, target.kind_of_row(row))


def tile_of_channel(op: Op, channel: Channel, target: Target) -> Tile | None:
    owner = channel.owner
    if owner is not None and owner.spec.effect is Aie.TILE:
        return tile_behind(owner.results[0], target) if owner.results else None
    if owner is not None and owner.spec.effect is Aie.FIFO:
        ends = [tile_behind(end, target) for end in [owner.operand("producer"), *owner.operand_list("consumers")]]
        shims = [end for end in ends if end is not None and end.kind is TileKind.SHIM]
        return shims[0] if len(shims) == 1 else None
    return tile_at(op, channel.column, channel.row, target)


def is_on_device(tile: Tile, target: Target) -> bool:
    return 0 <= (tile.column or 0) < target.columns and 0 <= (tile.row or 0) < target.rows


def has_dma(tile: Tile, target: Target) -> bool:
    """Only the shims that face the programmable logic have none."""
    if tile.kind is not TileKind.SHIM:
        return True
    if tile.op.string("tile_type") == "ShimPLTile":
        return False
    return tile.column is None or tile.column in target.dma_columns or not is_on_device(tile, target)


def reaches(user: Tile, memory: Tile, target: Target) -> bool | None:
    """Returns whether a core, or a mem tile's DMA, reaches the other's memory. None until both are placed."""
    if user.key() == memory.key():
        return True
    if user.kind is not memory.kind or user.kind is TileKind.SHIM:
        return False
    if user.column is None or user.row is None or memory.column is None or memory.row is None:
        return None
    east, north = memory.column - user.column, memory.row - user.row
    if user.kind is TileKind.MEM:
        return north == 0 and abs(east) == 1
    if east == 0:
        return abs(north) == 1
    return north == 0 and east == (1 if target.architecture is AIE1 and user.row % 2 == 0 else -1)
