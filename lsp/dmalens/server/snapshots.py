"""Findings with fixed byte offsets. They are true of one version of a text, and can cross between processes."""

from typing import NamedTuple

from dmalens_analysis.findings import Finding

Offsets = tuple[int, int]


class FixSnapshot(NamedTuple):
    title: str
    safe: bool
    edits: list[tuple[Offsets, str]]


class Snapshot(NamedTuple):
    code: str
    severity: str
    at: Offsets
    message: str
    advice: str
    notes: list[tuple[Offsets, str]]
    fixes: list[FixSnapshot]


def snapshot(finding: Finding) -> Snapshot:
    notes = [(note.span.offsets(), note.message) for note in finding.notes]
    fixes = [
        FixSnapshot(fix.title, fix.safe, sorted((edit.span.offsets(), edit.text) for edit in fix.edits))
        for fix in finding.fixes
    ]
    return Snapshot(
        finding.code, finding.severity, finding.span.offsets(), finding.message, finding.advice, notes, fixes
    )
