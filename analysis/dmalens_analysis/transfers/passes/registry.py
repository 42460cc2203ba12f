"""These passes, in the order of the manual."""

from typing import Final

from dmalens_analysis.edit.passes import Pass
from dmalens_analysis.transfers.passes import (
    canonicalize,
    double_buffer,
    generate_dma,
    legalize_dma,
    lower_pipeline,
    merge_waits,
    specialize_dma_code,
    upgrade_syntax,
    waits,
)

PASSES: Final[list[Pass]] = [
    upgrade_syntax.PASS,
    canonicalize.PASS,
    merge_waits.PASS,
    *waits.PASSES,
    legalize_dma.PASS,
    lower_pipeline.PASS,
    specialize_dma_code.PASS,
    generate_dma.PASS,
    double_buffer.PASS,
]
