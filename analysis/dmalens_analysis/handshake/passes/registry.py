"""These passes, in the order of the manual."""

from typing import Final

from dmalens_analysis.edit.passes import Pass
from dmalens_analysis.handshake.passes import canonicalize, insert_merge_blocks, lowering, materialize, remove_blocks

PASSES: Final[list[Pass]] = [
    insert_merge_blocks.PASS,
    lowering.PASS,
    remove_blocks.PASS,
    materialize.MATERIALIZE,
    materialize.INSERT_BUFFERS,
    canonicalize.CANONICALIZE,
    canonicalize.DEMATERIALIZE,
    canonicalize.REMOVE_BUFFERS,
]
