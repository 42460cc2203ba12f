"""Passes: the edits of a rule's fixes, made all over a file."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.analyze import Analysis
from dmalens_analysis.config import Config
from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.fixes.apply import apply_fixes
from dmalens_analysis.rules.registry import RULES
from dmalens_parser.document import Document

_OBSTACLES: Final = ("syntax-error", "undefined-value", "unknown-device", "internal-error")


class PassResult:
    """If there are refusals, `data` is None. Remarks are on what the pass rightly left alone."""

    def __init__(self, data: bytes | None, refusals: list[Finding], remarks: list[Finding]) -> None:
        self.data = data
        self.refusals = refusals
        self.remarks = remarks


class Pass:
    def __init__(
        self, name: str, summary: str, options: list[str], run: Callable[[Document, Config], PassResult]
    ) -> None:
        self.name = name
        self.summary = summary
        self.options = options  # the settings that `--pass NAME=KEY=VALUE` may give
        self.run = run


def _split_long_repeats(document: Document, config: Config) -> PassResult:
    findings = Analysis(document, config, RULES).run()
    long = [finding for finding in findings if finding.code == "long-repeat"]
    refusals = [finding for finding in findings if finding.code in _OBSTACLES]
    refusals += [finding for finding in long if not finding.fixes and finding.severity == ERROR]
    if refusals:
        return PassResult(None, refusals, [])
    remarks = [finding for finding in findings if finding.code == "repeat-out-of-range"]
    remarks += [finding for finding in long if not finding.fixes]
    data, _ = apply_fixes(document.data, [finding.fixes[0] for finding in long if finding.fixes])
    return PassResult(data, [], remarks)


PASSES: Final = {
    "split-long-repeats": Pass(
        "split-long-repeats",
        "Issue each start whose repeat count does not fit one push as several pushes.",
        ["max-pushes"],
        _split_long_repeats,
    ),
}
