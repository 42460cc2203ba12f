"""Offers the name that a misspelt one was meant to be."""

from collections.abc import Iterable

from dmalens_analysis.findings import Edit, Finding, Fix
from dmalens_parser.ir import Span
from dmalens_parser.nearness import closest


def suggest(finding: Finding, span: Span, sigil: str, name: str, known: Iterable[str]) -> None:
    meant = closest(name, known)
    if meant is not None:
        finding.advice = f"did you mean `{sigil}{meant}`?"
        finding.fixes = [Fix(f"Change to `{sigil}{meant}`", [Edit(span, f"{sigil}{meant}")], safe=False)]
