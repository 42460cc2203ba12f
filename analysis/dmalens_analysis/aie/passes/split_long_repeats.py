"""`split-long-repeats`: the fixes of the repeat rules, made all over a file."""

from typing import Final

from dmalens_analysis.analyze import Analysis
from dmalens_analysis.edit.apply import fix_all
from dmalens_analysis.edit.passes import Option, Pass, PassCall, PassResult
from dmalens_analysis.findings import ERROR, Finding
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.document import Document

_OBSTACLES: Final = ("syntax-error", "undefined-value", "unknown-device", "internal-error")
_REPEAT_RULES: Final = ("long-repeat", "repeat-out-of-range", "conflicting-repeat", "repeat-parameter-misuse")


def _split_long_repeats(call: PassCall) -> PassResult:
    document, config = call.document, call.config

    def find(current: Document) -> list[Finding]:
        return [finding for finding in Analysis(current, config).run() if _bears_on_starts(finding)]

    def refusals(findings: list[Finding]) -> list[Finding]:
        return [one for one in findings if one.code in _OBSTACLES or (one.severity == ERROR and not one.fixes)]

    if obstacles := refusals(find(document)):
        return PassResult(None, document, obstacles)
    fixed = fix_all(document, find, unsafe=True)
    left = refusals(fixed.findings)
    return PassResult(None if left else fixed.document.data, fixed.document, left or fixed.findings)


def _bears_on_starts(finding: Finding) -> bool:
    of_a_task = finding.span.op.effect() in (Aie.START, Aie.CONFIGURE, Aie.CONFIGURE_AND_START)
    return finding.code in _OBSTACLES or (finding.code in _REPEAT_RULES and of_a_task)


PASS: Final[Pass] = Pass(
    "split-long-repeats",
    "Issue each start whose repeat count does not fit one push as several pushes.",
    _split_long_repeats,
    [Option("max-pushes", None)],
)
