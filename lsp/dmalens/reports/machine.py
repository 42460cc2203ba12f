"""Formats that programs read: JSON, GitHub workflow commands and SARIF."""

import json
import os
from collections import Counter

from dmalens.baselines import Accepted
from dmalens.model import Elsewhere, Finding, Fix, Range, Related
from dmalens.sources import find_generator, shortened
from dmalens.version import VERSION
from dmalens_analysis.origins import IN_THE_IR, Origin, describe, is_library
from dmalens_analysis.rules.registry import all_rules
from dmalens_analysis.wording import printable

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
    text = printable(text).replace("%", "%25")
    return text.replace(":", "%3A").replace(",", "%2C") if is_property else text


def _python_line(finding: Finding) -> Origin | None:
    """Generated IR is seldom in the repository, where an annotation must be to show. Its generator is."""
    origin = next(iter(finding.origins), None)
    if origin is None or not origin.path.endswith(".py") or is_library(origin.path) or origin.path == finding.path:
        return None
    path = find_generator(origin.path, finding.path)
    if path is None:
        return None if os.path.isabs(origin.path) else origin
    return origin._replace(path=shortened(path))


def _path_of(note: Related | Elsewhere, finding: Finding) -> str:
    return note.path if isinstance(note, Elsewhere) else finding.path


def github(findings: list[Finding]) -> str:
    commands = []
    for finding in findings:
        at, source = finding.range, _python_line(finding)
        shown, lines = finding.path if source is None else source.path, [finding.message]
        place = f"file={_escape(shown, True)},line={at.line if source is None else source.line}"
        if source is not None:
            lines.append(f"{finding.path}:{at.line}: {IN_THE_IR}")
        else:  # GitHub takes columns only within one line.
            place += f",endLine={at.end_line}" + f",col={at.column},endColumn={at.end_column}" * (
                at.line == at.end_line
            )
        for note in finding.related:
            path = _path_of(note, finding)
            lines.append(f"{'line ' if path == shown else f'{path}:'}{note.range.line}: {note.message}")
        lines += [f"{origin.path}:{origin.line}: {describe(origin)}" for origin in _other_origins(finding, source)]
        message = "%0A".join(map(_escape, lines + ([f"help: {finding.help}"] if finding.help else [])))
        commands.append(f"::{_GITHUB_LEVELS[finding.severity]} {place},title=dmalens ({finding.code})::{message}\n")
    return "".join(commands)


def _other_origins(finding: Finding, source: Origin | None) -> list[Origin]:
    return finding.other_origins()[source is not None :]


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


def _line(origin: Origin) -> dict[str, object]:
    return {"physicalLocation": {"artifactLocation": _artifact(origin.path), "region": {"startLine": origin.line}}}


def _sarif_result(finding: Finding, seen: Counter[tuple[str, str]]) -> dict[str, object]:
    from hashlib import sha256

    own, source = _location(finding.path, finding.range), _python_line(finding)
    related = [(note.message, _location(_path_of(note, finding), note.range)) for note in finding.related]
    related += [(describe(origin), _line(origin)) for origin in _other_origins(finding, source)]
    related += [(IN_THE_IR, own)] * (source is not None)
    shape = Accepted.of(finding).shape()
    key = finding.path if source is None else source.path, shape
    seen[key] += 1
    return {
        "ruleId": finding.code,
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": finding.message + (f"\nhelp: {finding.help}" if finding.help else "")},
        "locations": [own if source is None else _line(source)],
        "relatedLocations": [
            {"id": at, "message": {"text": text}, **place} for at, (text, place) in enumerate(related)
        ],
        "partialFingerprints": {"dmalens/v1": f"{sha256(shape.encode(errors='replace')).hexdigest()[:16]}:{seen[key]}"},
        "fixes": [_sarif_fix(finding.path, fix) for fix in finding.fixes],
    }


def sarif(findings: list[Finding]) -> str:
    from dmalens.manual import rule_page

    rules = [
        {
            "id": rule.code,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.explanation},
            "help": {"text": f"{rule.summary}\n\n{rule.explanation}", "markdown": rule_page(rule)},
        }
        for rule in all_rules().values()
    ]
    seen = Counter[tuple[str, str]]()
    run = {
        "tool": {"driver": {"name": "dmalens", "version": VERSION, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding, seen) for finding in findings],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"
