"""Every op of `dma`, `snitch_dma` and `quidditch_snitch`, and the DMA ops of `memref` and `affine`."""

from typing import Final

from dmalens_parser.dialects.transfers import dma, snitch, tagged
from dmalens_parser.spec import OpSpec

OPS: Final[list[OpSpec]] = [*tagged.OPS, *dma.OPS, *snitch.OPS]
