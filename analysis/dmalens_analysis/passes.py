"""Passes: the edits of a rule's fixes, made all over a file."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.analyze import Analysis
from dmalens_analysis.config import Config
from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.fixes.apply import fix_all
from dmalens_analysis.rules.registry import RULES
from dmalens_parser.document import Document
from dmalens_parser.spec import Effect

_OBSTACLES: Final = ("syntax-error", "undefined-value", "unknown-device", "internal-error")
_REPEAT_RULES: Final = ("long-repeat", "repeat-out-of-range", "conflicting-repeat", "repeat-parameter-misuse")


class PassResult:
    """With no `data` the pass refused, and the findings say why. Otherwise they are what it had to leave."""

    def __init__(self, data: bytes | None, document: Document, findings: list[Finding]) -> None:
        self.data = data
        self.document = document  # that the findings are in
        self.findings = findings


class Pass:
    def __init__(
        self, name: str, summary: str, options: list[str], run: Callable[[Document, Config], PassResult]
    ) -> None:
        self.name = name
        self.summary = summary
        self.options = options  # the settings that `--pass NAME=KEY=VALUE` may give
        self.run = run


def _split_long_repeats(document: Document, config: Config) -> PassResult:
    def find(current: Document) -> list[Finding]:
        return [finding for finding in Analysis(current, config, RULES).run() if _bears_on_starts(finding)]

    def refusals(findings: list[Finding]) -> list[Finding]:
        return [one for one in findings if one.code in _OBSTACLES or (one.severity == ERROR and not one.fixes)]

    if obstacles := refusals(find(document)):
        return PassResult(None, document, obstacles)
    fixed = fix_all(document, find, unsafe=True)
    left = refusals(fixed.findings)
    return PassResult(None if left else fixed.document.data, fixed.document, left or fixed.findings)


def _bears_on_starts(finding: Finding) -> bool:
    of_a_task = finding.span.op.effect() in (Effect.START, Effect.CONFIGURE, Effect.CONFIGURE_AND_START)
    return finding.code in _OBSTACLES or (finding.code in _REPEAT_RULES and of_a_task)


PASSES: Final = {
    "split-long-repeats": Pass(
        "split-long-repeats",
        "Issue each start whose repeat count does not fit one push as several pushes.",
        ["max-pushes"],
        _split_long_repeats,
    ),
}
