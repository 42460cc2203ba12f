"""Every op of `dma`, `snitch_dma` and `quidditch_snitch`."""

from typing import Final

from dmalens_parser.dialects.transfers import dma, snitch
from dmalens_parser.spec import OpSpec

OPS: Final[list[OpSpec]] = [*dma.OPS, *snitch.OPS]
