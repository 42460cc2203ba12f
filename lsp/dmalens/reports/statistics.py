"""How many findings each rule has."""

import json

from dmalens.reports import FileReport
from dmalens_analysis.findings import SEVERITIES
from dmalens_analysis.wording import table


def statistics(reports: list[FileReport], as_json: bool) -> str:
    """A row for each rule and severity, the commonest first."""
    groups: dict[tuple[str, str], list[tuple[str, bool]]] = {}
    for finding in [finding for report in reports for finding in report.findings]:
        groups.setdefault((finding.code, finding.severity), []).append((finding.path, bool(finding.fixes)))
    order = sorted(groups, key=lambda key: (-len(groups[key]), SEVERITIES.index(key[1]), key[0]))
    rows = [
        {
            "count": len(groups[key]),
            "code": key[0],
            "severity": key[1],
            "files": len({path for path, _ in groups[key]}),
            "fixable": sum(is_fixable for _, is_fixable in groups[key]),
        }
        for key in order
    ]
    if as_json:
        return json.dumps(rows) + "\n"
    return table([list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]) + "\n" if rows else ""
