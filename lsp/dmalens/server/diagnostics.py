"""Findings as the protocol has them."""

import os
import shutil
import tempfile
from functools import lru_cache
from pathlib import Path

from lsprotocol import types

from dmalens.manual import rule_page
from dmalens.server.open_file import Text
from dmalens.server.snapshots import Snapshot
from dmalens.sources import find_generator
from dmalens_analysis.findings import ERROR, HINT, INFO, WARNING
from dmalens_analysis.origins import IN_THE_IR, Origin, describe
from dmalens_analysis.rules.registry import all_rules
from dmalens_analysis.wording import printable

_SEVERITIES = {
    ERROR: types.DiagnosticSeverity.Error,
    WARNING: types.DiagnosticSeverity.Warning,
    INFO: types.DiagnosticSeverity.Information,
    HINT: types.DiagnosticSeverity.Hint,
}
# The source is not read, and a range past the end of a line stops there.
_WHOLE_LINE = 1000


def origin_location(origin: Origin, generated: Text) -> types.Location | None:
    """Returns the origin's place, or None if its file is not on this machine."""
    path = find_generator(origin.path, generated.path or os.curdir)
    if path is None or path == generated.path:
        return None
    line = origin.line - 1
    # Python counts columns from 0, and MLIR's parser from 1.
    column = origin.column if path.endswith(".py") else max(origin.column - 1, 0)
    at = types.Range(types.Position(line, column), types.Position(line, column + _WHOLE_LINE))
    return types.Location(Path(path).as_uri(), at)


class Diagnostics:
    """The code of each links to its rule's page. Editors want an address, so the pages are temporary files."""

    def __init__(self) -> None:
        self._folder: str | None = None
        self._explanation = lru_cache(maxsize=None)(self._write_page)

    def of(self, text: Text, finding: Snapshot) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(text.location(at), printable(message)) for at, message in finding.notes
        ]
        for origin in finding.origins:
            if (location := origin_location(origin, text)) is not None:
                related.append(types.DiagnosticRelatedInformation(location, describe(origin)))
            elif os.path.basename(origin.path) != os.path.basename(text.path or ""):
                message = describe(origin).replace("here", f"{origin.path}:{origin.line}", 1)
                related.append(types.DiagnosticRelatedInformation(text.location(finding.at), message))
        return self._diagnostic(finding, text.range(finding.at), related)

    def at_origin(self, text: Text, finding: Snapshot) -> tuple[str, types.Diagnostic] | None:
        """Returns the finding as it is shown in the source that its op was generated from."""
        source = origin_location(finding.origins[0], text) if finding.origins else None
        if source is None:
            return None
        related = types.DiagnosticRelatedInformation(text.location(finding.at), IN_THE_IR)
        return source.uri, self._diagnostic(finding, source.range, [related])

    def close(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _diagnostic(
        self, finding: Snapshot, at: types.Range, related: list[types.DiagnosticRelatedInformation]
    ) -> types.Diagnostic:
        return self.made(finding.code, finding.severity, finding.message, finding.advice, at, related)

    def made(
        self,
        code: str,
        severity: str,
        message: str,
        advice: str,
        at: types.Range,
        related: list[types.DiagnosticRelatedInformation],
    ) -> types.Diagnostic:
        return types.Diagnostic(
            range=at,
            message=printable(message) + (f"\nhelp: {printable(advice)}" if advice else ""),
            severity=_SEVERITIES[severity],
            code=code,
            code_description=self._explanation(code),
            source="dmalens",
            related_information=related or None,
        )

    def _write_page(self, code: str) -> types.CodeDescription | None:
        try:
            self._folder = self._folder or tempfile.mkdtemp(prefix="dmalens-rules-")
            page = Path(self._folder, f"{code}.md")
            page.write_text(rule_page(all_rules()[code]) + "\n", encoding="utf-8")
        except (OSError, KeyError):
            return None
        return types.CodeDescription(page.as_uri())
