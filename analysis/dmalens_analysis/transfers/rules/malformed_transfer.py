from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import fetch, wait_on, with_tags
from dmalens_analysis.transfers.rules._verifiers import malformed
from dmalens_parser.dialects.transfers.effects import has_dma_effect


def check(part: Part) -> list[Finding]:
    found = [malformed(op) for op in part.unit.actors if has_dma_effect(op)]
    return [finding for finding in found if finding is not None]


RULE: Final = Rule(
    code="malformed-transfer",
    summary="A DMA op whose operands the compiler's verifier rejects.",
    severity="error",
    explanation="""
Sources, destinations and tags are ranked memrefs, with one `index` for each dimension. Counts, strides and chunks are
of type `index`, and a stride comes with its chunk. The count stands before the tag in `memref.dma_start`, and after
it in `affine.dma_start`. `dma.start_transfer` needs at least one dimension, and `dma.wait_for_transfer` exactly one
token. Transfers are not followed through a function until this is mended.
""",
    bad=with_tags(fetch("%c0", "%c0", ", %c32"), wait_on("%c0")),
    good=with_tags(fetch("%c0", "%c0", ", %c32, %c16"), wait_on("%c0")),
    on_part=check,
)
