"""The AIE devices and their limits. None stands for a figure that is not known."""

from enum import Enum
from typing import Final, NamedTuple


class TileKind(Enum):
    SHIM = "shim tile"
    MEM = "mem tile"
    CORE = "core tile"


class Registers(NamedTuple):
    """The offsets of a tile's DMA registers. Each MM2S register lies a fixed distance after its S2MM twin."""

    descriptors: int
    control: int
    control_mm2s: int
    status: int
    status_mm2s: int
    locks: int
    switch: int


class TileLimits(NamedTuple):
    descriptors: int  # shared by all channels of the tile
    mm2s: int
    s2mm: int
    locks: int
    memory: int  # bytes; 0 on a shim, which reaches the host's
    dimensions: int
    size_bits: int
    stride_bits: int
    iteration_bits: int
    max_words: int
    banks: int | None = None
    padding: tuple[int, ...] = ()  # the most before or after, innermost dimension first
    split_by_parity: bool = False
    registers: Registers | None = None

    def max_size(self) -> int:
        return (1 << self.size_bits) - 1

    def max_stride(self) -> int:
        """Returns the longest stride, in words."""
        return 1 << self.stride_bits

    def max_iterations(self) -> int:
        return 1 << self.iteration_bits

    def channels(self, direction: str) -> int:
        return self.mm2s if direction == "MM2S" else self.s2mm

    def descriptor_ids(self, channel: int) -> tuple[int, int]:
        """Returns the first and last id that a channel may use."""
        if not self.split_by_parity:
            return 0, self.descriptors - 1
        half = self.descriptors // 2
        return (half, self.descriptors - 1) if channel % 2 else (0, half - 1)


class Architecture(NamedTuple):
    name: str
    tiles: dict[TileKind, TileLimits]
    max_repeat: int = 255  # of one push; 0 if there is no repeat field
    queue_depth: int = 4  # waiting tasks per channel; 0 if there is no queue
    max_lock_value: int = 63
    burst_bytes: tuple[int, ...] = (64, 128, 256)
    max_out_of_order_id: int | None = 63
    has_pad_value: bool = False
    has_registers: bool = True  # whether their layout is known, so that a queue can be polled
    released: bool = True  # the limits of one that is not are never the basis of an error


WORD: Final = 4  # bytes; every address, length and stride of a descriptor counts these
MAX_PACKET_ID: Final = 31
MAX_PACKET_TYPE: Final = 7
MAX_AXCACHE: Final = 15
DEFAULT_STACK: Final = 1024
SCRATCHPAD_ENTRIES: Final = 32

_KIB: Final = 1024
_ANY_LENGTH: Final = 2**32 - 1

# fmt: off
_AIE1_TILES: Final = {
    TileKind.SHIM: TileLimits(
        descriptors=16, mm2s=2, s2mm=2, locks=16, memory=0,
        dimensions=3, size_bits=10, stride_bits=20, iteration_bits=0, max_words=_ANY_LENGTH,
    ),
    TileKind.CORE: TileLimits(
        descriptors=16, mm2s=2, s2mm=2, locks=16, memory=32 * _KIB,
        dimensions=3, size_bits=8, stride_bits=13, iteration_bits=0, max_words=8192,
    ),
}
_AIE2_TILES: Final = {
    TileKind.SHIM: TileLimits(
        descriptors=16, mm2s=2, s2mm=2, locks=16, memory=0,
        dimensions=3, size_bits=10, stride_bits=20, iteration_bits=6, max_words=_ANY_LENGTH,
        registers=Registers(0x1D000, 0x1D200, 0x10, 0x1D220, 0x8, 0x14000, 0x3F000),
    ),
    TileKind.MEM: TileLimits(
        descriptors=48, mm2s=6, s2mm=6, locks=64, memory=512 * _KIB, banks=8,
        dimensions=4, size_bits=10, stride_bits=17, iteration_bits=6, max_words=131071,
        padding=(63, 31, 15), split_by_parity=True,
        registers=Registers(0xA0000, 0xA0600, 0x30, 0xA0660, 0x20, 0xC0000, 0xB0000),
    ),
    TileKind.CORE: TileLimits(
        descriptors=16, mm2s=2, s2mm=2, locks=16, memory=64 * _KIB, banks=4,
        dimensions=3, size_bits=8, stride_bits=13, iteration_bits=6, max_words=16383,
        registers=Registers(0x1D000, 0x1DE00, 0x10, 0x1DF00, 0x10, 0x1F000, 0x3F000),
    ),
}
_AIE4_TILES: Final = {
    TileKind.SHIM: TileLimits(
        descriptors=32, mm2s=4, s2mm=2, locks=32, memory=0,
        dimensions=4, size_bits=12, stride_bits=22, iteration_bits=6, max_words=_ANY_LENGTH,
    ),
    TileKind.MEM: TileLimits(
        descriptors=16, mm2s=10, s2mm=8, locks=64, memory=3072 * _KIB,
        dimensions=4, size_bits=12, stride_bits=23, iteration_bits=8, max_words=2**23 - 1,
    ),
    TileKind.CORE: TileLimits(
        descriptors=16, mm2s=1, s2mm=2, locks=16, memory=128 * _KIB,
        dimensions=3, size_bits=9, stride_bits=15, iteration_bits=6, max_words=2**15 - 1,
    ),
}

AIE1: Final = Architecture(
    "AIE1", _AIE1_TILES,
    max_repeat=0, queue_depth=0, max_lock_value=1, max_out_of_order_id=None, has_registers=False,
)
AIE2: Final = Architecture("AIE2", _AIE2_TILES)
AIE2P: Final = Architecture("AIE2P", _AIE2_TILES, burst_bytes=(64, 128, 256, 512), has_pad_value=True)
AIE2PS: Final = Architecture("AIE2PS", _AIE2_TILES, burst_bytes=(64, 128, 256, 512), has_registers=False)
AIE4: Final = Architecture(
    "AIE4", _AIE4_TILES,
    max_repeat=4095, queue_depth=0, burst_bytes=(), max_out_of_order_id=15, has_registers=False, released=False,
)
# fmt: on


class Target:
    def __init__(
        self,
        name: str,
        architecture: Architecture,
        columns: int,
        rows: int = 6,
        mem_rows: int = 1,
        dma_columns: list[int] | None = None,
        removed: bool = False,
    ) -> None:
        self.name = name
        self.architecture = architecture
        self.columns = columns
        self.rows = rows
        self.mem_rows = mem_rows  # they follow the shim row
        self.dma_columns = list(range(columns)) if dma_columns is None else dma_columns  # the NOC shims
        self.removed = removed  # today's compiler no longer knows the name

    def kind_of_row(self, row: int) -> TileKind:
        return TileKind.SHIM if row == 0 else TileKind.MEM if row <= self.mem_rows else TileKind.CORE

    def limits_of_row(self, row: int) -> TileLimits:
        return self.architecture.tiles[self.kind_of_row(row)]


def _pairs(*firsts: int) -> list[int]:
    return [column for first in firsts for column in (first, first + 1)]


TARGETS: Final = {
    target.name: target
    for target in [
        Target("xcvc1902", AIE1, 50, 9, 0, _pairs(2, 6, 10, 18, 26, 34, 42, 46)),
        Target("xcve2302", AIE2, 17, 4, 1, _pairs(2, 6, 10)),
        Target("xcve2802", AIE2, 38, 11, 2, _pairs(2, 6, 14, 22, 30, 34)),
        Target("xcve3858", AIE2PS, 36, 7, 2),
        Target("npu1", AIE2, 4),
        *[Target(f"npu1_{columns}col", AIE2, columns) for columns in range(1, 4)],
        Target("npu2", AIE2P, 8),
        *[Target(f"npu2_{columns}col", AIE2P, columns) for columns in range(1, 8)],
        Target("npu3", AIE4, 3),
        *[Target(f"npu3_{columns}col", AIE4, columns) for columns in range(1, 3)],
        Target("npu1_4col", AIE2, 4, removed=True),
        Target("ipu", AIE2, 5, dma_columns=[0, 1, 2, 3], removed=True),
        Target("npu", AIE2, 5, dma_columns=[0, 1, 2, 3], removed=True),
    ]
}


# `npu1` once had a fifth column, and which shims of it and of `npu` had a DMA varied. These refuse neither reading.
_IN_DOUBT: Final = {"npu1": Target("npu1", AIE2, 5), "npu": Target("npu", AIE2, 5, removed=True)}


def as_once_meant(target: Target) -> Target:
    return _IN_DOUBT.get(target.name, target)


# What the compiler takes IR with no `aie.device` to be.
DEFAULT_TARGET: Final = TARGETS["xcvc1902"]
