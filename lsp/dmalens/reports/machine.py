"""Formats that programs read: JSON, GitHub workflow commands and SARIF."""

import json
import os

from dmalens.model import Finding, Fix, Range
from dmalens.version import VERSION
from dmalens_analysis.origins import Origin, describe
from dmalens_analysis.rules.registry import all_rules

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice", "hint": "notice"}
_SARIF_LEVELS = {"error": "error", "warning": "warning", "info": "note", "hint": "note"}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        fields = getattr(value, "_fields", None)
        items = [_plain(item) for item in value]
        return items if fields is None else dict(zip(fields, items, strict=True))
    return value


def json_list(findings: list[Finding]) -> str:
    """Writes one finding on each line."""
    body = ",\n ".join(json.dumps(_plain(finding)) for finding in findings)
    return f"[{body}]\n"


def _escape(text: str, is_property: bool = False) -> str:
    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return text.replace(":", "%3A").replace(",", "%2C") if is_property else text


def github(findings: list[Finding]) -> str:
    commands = []
    for finding in findings:
        at = finding.range
        place = f"file={_escape(finding.path, True)},line={at.line},endLine={at.end_line}"
        if at.line == at.end_line:  # GitHub takes columns only within one line
            place += f",col={at.column},endColumn={at.end_column}"
        lines = [finding.message, *(f"line {note.range.line}: {note.message}" for note in finding.related)]
        lines += [f"{origin.path}:{origin.line}: {describe(origin)}" for origin in finding.origins]
        message = _escape("\n".join(lines + ([f"help: {finding.help}"] if finding.help else [])))
        commands.append(f"::{_GITHUB_LEVELS[finding.severity]} {place},title=dmalens ({finding.code})::{message}\n")
    return "".join(commands)


def _artifact(path: str) -> dict[str, str]:
    from pathlib import Path
    from urllib.parse import quote

    return {"uri": Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path.replace(os.sep, "/")))}


def _region(at: Range) -> dict[str, int]:
    return {"startLine": at.line, "startColumn": at.column, "endLine": at.end_line, "endColumn": at.end_column}


def _location(path: str, at: Range) -> dict[str, object]:
    return {"physicalLocation": {"artifactLocation": _artifact(path), "region": _region(at)}}


def _sarif_fix(path: str, fix: Fix) -> dict[str, object]:
    replacements = [
        {"deletedRegion": _region(edit.range), "insertedContent": {"text": edit.text}} for edit in fix.edits
    ]
    return {
        "description": {"text": fix.title},
        "artifactChanges": [{"artifactLocation": _artifact(path), "replacements": replacements}],
        "properties": {"safety": fix.safety},
    }


def _sarif_origin(origin: Origin) -> dict[str, object]:
    place = {"artifactLocation": _artifact(origin.path), "region": {"startLine": origin.line}}
    return {"message": {"text": describe(origin)}, "physicalLocation": place}


def _sarif_result(finding: Finding) -> dict[str, object]:
    related = [{"message": {"text": note.message}, **_location(finding.path, note.range)} for note in finding.related]
    related += [_sarif_origin(origin) for origin in finding.origins]
    return {
        "ruleId": finding.code,
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": finding.message + (f"\nhelp: {finding.help}" if finding.help else "")},
        "locations": [_location(finding.path, finding.range)],
        "relatedLocations": [{"id": number, **place} for number, place in enumerate(related)],
        "fixes": [_sarif_fix(finding.path, fix) for fix in finding.fixes],
    }


def sarif(findings: list[Finding]) -> str:
    rules = [
        {"id": rule.code, "shortDescription": {"text": rule.summary}, "fullDescription": {"text": rule.explanation}}
        for rule in all_rules().values()
    ]
    run = {
        "tool": {"driver": {"name": "dmalens", "version": VERSION, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in findings],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"
