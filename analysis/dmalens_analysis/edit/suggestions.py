"""Finds the name that a misspelt one was meant to be."""

from collections.abc import Iterable

from dmalens_analysis.findings import Edit, Finding, Fix
from dmalens_parser.ir import Span


def _distance(a: str, b: str) -> int:
    """Counts the insertions, deletions, changes, and swaps of two neighbours between the two."""
    rows = [list(range(len(b) + 1))]
    for i in range(1, len(a) + 1):
        row = [i]
        for j in range(1, len(b) + 1):
            best = min(rows[-1][j] + 1, row[j - 1] + 1, rows[-1][j - 1] + (a[i - 1] != b[j - 1]))
            if i > 1 and j > 1 and a[i - 1] == b[j - 2] and a[i - 2] == b[j - 1]:
                best = min(best, rows[-2][j - 2] + 1)
            row.append(best)
        rows = [rows[-1], row]
    return rows[-1][-1]


def closest(name: str, known: Iterable[str]) -> str | None:
    """Returns the known name that is near, and nearer than all others. Names come without their sigil."""
    if name.isdigit() or not 2 < len(name) < 200:
        return None
    folded, letters, most = name.lower(), set(name.lower()), 1 if len(name) < 6 else 2
    best: list[str] = []
    for other in known:
        if other == name or abs(len(other) - len(name)) > most or len(letters ^ set(other.lower())) > 2 * most:
            continue
        distance = _distance(folded, other.lower())
        if distance < most:
            best, most = [other], distance
        elif distance == most and other not in best:
            best.append(other)
    return best[0] if len(best) == 1 else None


def suggest(finding: Finding, span: Span, sigil: str, name: str, known: Iterable[str]) -> None:
    meant = closest(name, known)
    if meant is not None:
        finding.advice = f"did you mean `{sigil}{meant}`?"
        finding.fixes = [Fix(f"Change to `{sigil}{meant}`", [Edit(span, f"{sigil}{meant}")], safe=False)]
