"""`insert-waits` and `carry-tokens`, which are fixes made all over a file."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.analyze import Analysis
from dmalens_analysis.edit.apply import fix_all
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult
from dmalens_analysis.edit.readable import require_readable
from dmalens_analysis.edit.rounds import targets_of
from dmalens_analysis.findings import Finding
from dmalens_parser.dialects.transfers.effects import has_dma_effect
from dmalens_parser.document import Document

_LACKS_A_WAIT: Final = (
    "use-before-wait",
    "freed-in-flight",
    "buffer-race",
    "tag-in-use",
    "unfinished-transfer",
    "relies-on-order",
    "copy-used-before-wait",
)


def _fixing(codes: tuple[str, ...]) -> Callable[[PassCall], PassResult]:
    def run(call: PassCall) -> PassResult:
        def find(document: Document) -> list[Finding]:
            return [finding for finding in Analysis(document, call.config).run() if finding.code in codes]

        for op in targets_of(call, has_dma_effect):
            require_readable(call.document, op)
        fixed = fix_all(call.document, find, unsafe=True)
        return PassResult(fixed.document.data, fixed.document, fixed.findings)

    return run


PASSES: Final[list[Pass]] = [
    Pass(
        "insert-waits", "Insert or move a wait wherever a transfer is still in flight too late.", _fixing(_LACKS_A_WAIT)
    ),
    Pass("carry-tokens", "Combine the tokens that a loop drops into one that it carries.", _fixing(("token-dropped",))),
]
