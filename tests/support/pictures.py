"""Designs to draw, and the data behind their page."""

import json
import re

from dmalens import views
from dmalens_analysis.config import Config
from dmalens_parser.document import Document
from support import ROOT
from support.designs import copier, design, fifo, transfer, wait

HANG = (ROOT / "examples" / "wait_before_fill.mlir").read_text()
TRANSPOSE = (ROOT / "examples" / "transpose.mlir").read_text()

COUNTER = """\
handshake.func @count(%go: none, ...) -> i32 {
  %one = constant %go {value = 1 : i32} : i32
  %now = merge %one, %held : i32
  %copies:3 = fork [3] %now : i32
  %twice = arith.addi %copies#0, %copies#1 : i32
  %held = buffer [2] seq %twice : i32
  return %copies#2 : i32
}
"""

# The sum waits for itself: its loop has no first token.
STUCK = """\
handshake.func @stuck(%x: i32, %go: none, ...) -> (i32, none) {
  %copies:2 = fork [2] %sum : i32
  %late = buffer [2] seq %copies#0 : i32
  %sum = arith.addi %x, %late : i32
  return %copies#1, %go : i32, none
}
"""

TILES = """\
func.func @tiles(%matrix: memref<32x48xf64>, %column: index) {
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %scratch = memref.alloc() : memref<8x16xf64>
  scf.for %row = %c8 to %c32 step %c8 {
    %tile = memref.subview %matrix[%row, 16] [8, 16] [1, 1] : memref<32x48xf64> to memref<8x16xf64, strided<[48, 1], offset: ?>>
    %token = dma.start_transfer from %tile : memref<8x16xf64, strided<[48, 1], offset: ?>> to %scratch : memref<8x16xf64>
    dma.wait_for_transfer %token
  }
  return
}
"""

LATE_OVERRUN = """\
func.func @main(%in: memref<40xi32>) {
  %count = arith.constant 4 : index
  %tile = memref.alloc() : memref<4xi32, 1>
  %tag = memref.alloc() : memref<1xi32>
  affine.for %i = 0 to 10 {
    affine.if affine_set<(i) : (i <= 8)>(%i) {
      affine.dma_start %in[%i * 4 + 6], %tile[0], %tag[0], %count : memref<40xi32>, memref<4xi32, 1>, memref<1xi32>
      affine.dma_wait %tag[0], %count : memref<1xi32>
    }
  }
  return
}
"""

# Each core waits for the other's object before it makes its own.
CYCLE = design(
    [fifo("there", "a", "b"), fifo("back", "b", "a"), copier("a", "back", "there"), copier("b", "there", "back")]
)


def copying(objects):
    """A core copies that many objects of 256 words."""
    declarations = [fifo("in", "shim", "a"), fifo("out", "a", "shim"), copier("a", "in", "out")]
    return design(declarations, transfer("fill", "in", 256 * objects), transfer("drain", "out", 256 * objects), wait())


def walking(shape, sizes, strides, offset=0, direction="MM2S"):
    """One task, whose descriptor is on line 5."""
    length = 1
    for size in sizes[-3:]:
        length *= size
    return f"""\
aie.device(npu2) {{
  %shim = aie.tile(0, 0)
  aie.runtime_sequence @run(%data: memref<{shape}xi32>) {{
    %task = aiex.dma_configure_task(%shim, {direction}, 0) {{
      aie.dma_bd(%data : memref<{shape}xi32> offset = {offset} len = {length} sizes = {sizes} strides = {strides})
      aie.end
    }}
    aiex.dma_start_task(%task)
  }}
}}
"""


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1


def page_of(text, name="design.mlir", cursor=None):
    offset = None if cursor is None else text.encode().index(cursor.encode())
    return views.pictures(Document(text.encode()), Config(), name, offset)


def data_in(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def data_of(text, **options):
    return data_in(page_of(text, **options))


def pattern_of(text, cursor="aie.dma_bd"):
    return views.pattern_at(Document(text.encode()), Config(), text.encode().index(cursor.encode()))
