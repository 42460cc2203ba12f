"""Every op of `aie` and `aiex`."""

from typing import Final

from dmalens_parser.dialects.aie import aiex, device, dma, fifo, npu, trace
from dmalens_parser.dialects.aie.changes import date_spelling
from dmalens_parser.spec import OpSpec

OPS: Final[list[OpSpec]] = [*device.OPS, *dma.OPS, *fifo.OPS, *aiex.OPS, *npu.OPS, *trace.OPS]
for _spec in OPS:
    _spec.date = date_spelling
