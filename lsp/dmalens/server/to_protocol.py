"""Findings and fixes as the protocol has them."""

from lsprotocol import types

from dmalens.server.open_file import OpenFile
from dmalens.server.snapshots import Snapshot
from dmalens_analysis.findings import ERROR, HINT, INFO, WARNING

_SEVERITIES = {
    ERROR: types.DiagnosticSeverity.Error,
    WARNING: types.DiagnosticSeverity.Warning,
    INFO: types.DiagnosticSeverity.Information,
    HINT: types.DiagnosticSeverity.Hint,
}


def diagnostic(file: OpenFile, finding: Snapshot) -> types.Diagnostic:
    related = [types.DiagnosticRelatedInformation(file.location(at), message) for at, message in finding.notes]
    return types.Diagnostic(
        range=file.range(finding.at),
        message=finding.message + (f"\nhelp: {finding.advice}" if finding.advice else ""),
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        source="dmalens",
        related_information=related or None,
    )


def quick_fixes(file: OpenFile, at: types.Range) -> list[types.CodeAction]:
    """For the findings on the lines of the range, since a cursor often stands in the indentation."""
    lines = file.document.lines()
    first, last = (lines.line_of(offset) for offset in file.offsets(at))
    actions = []
    for finding in file.findings():
        start, end = finding.at
        for fix in finding.fixes if lines.line_of(start) <= last and first <= lines.line_of(end) else []:
            edits = [types.TextEdit(file.range(offsets), text) for offsets, text in fix.edits]
            actions.append(
                types.CodeAction(
                    title=fix.title if fix.safe else f"{fix.title} (unsafe)",
                    kind=types.CodeActionKind.QuickFix,
                    diagnostics=[diagnostic(file, finding)],
                    is_preferred=fix.safe,
                    edit=types.WorkspaceEdit(changes={file.uri: edits}),
                )
            )
    return actions
