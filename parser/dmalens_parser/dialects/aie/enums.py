"""The keywords of the `aie` and `aiex` dialects, in the order that the generic form numbers them."""

from typing import Final

ENUMS: Final = {
    "direction": ["S2MM", "MM2S"],
    "action": ["Acquire", "Release", "AcquireGreaterEqual"],
    "blocking": ["NonBlocking", "Blocking"],
    "port": ["Produce", "Consume"],
    "tile_kind": ["CoreTile", "MemTile", "ShimNOCTile", "ShimPLTile"],
    # The last is TileControl's older name.
    "bundle": [
        *("Core", "DMA", "FIFO", "South", "West", "North", "East"),
        *("PLIO", "NOC", "Trace", "TileControl", "Ctrl"),
    ],
}
