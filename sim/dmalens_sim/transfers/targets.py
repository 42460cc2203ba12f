"""The one target that this family knows by name: a Snitch cluster, whose one DMA channel completes in order."""

from typing import Final

SNITCH: Final = "snitch"
SNITCH_L1_BYTES: Final = 128 * 1024


L1: Final = "#quidditch_snitch.l1_encoding"
