"""The rules about suppressions. They are asked last, as they judge by what all others found."""

from collections.abc import Callable
from typing import Final, NamedTuple

from dmalens_analysis.findings import INFO, WARNING
from dmalens_analysis.rule import Rule
from dmalens_analysis.suppressions import UNKNOWN, UNUSED, Suppression, Suppressions


class Complaint(NamedTuple):
    at: Suppression
    code: str
    severity: str
    message: str
    advice: str


def complaints(
    suppressions: Suppressions, loaded: list[Rule], was_sought: Callable[[str | None], bool]
) -> list[Complaint]:
    """`was_sought` says whether every finding of a rule, or with None of all rules, would have been found."""
    codes, found = {rule.code for rule in loaded}, list[Complaint]()
    for one in [one for one in suppressions.all if not one.is_used and one.code not in (UNUSED, UNKNOWN)]:
        if one.code is not None and one.code not in codes and (advice := _if_unknown(one.code)):
            found.append(Complaint(one, UNKNOWN, WARNING, f"no rule is named `{one.code}`", advice))
        elif was_sought(one.code):
            what, where = f"`{one.code}`" if one.code else "finding", "in this file" if one.is_for_file else "here"
            found.append(Complaint(one, UNUSED, INFO, f"there is no {what} to silence {where}", "remove this"))
    return [one for one in found if not suppressions.silence(one.code, [one.at.line])]


def _if_unknown(code: str) -> str:
    from difflib import get_close_matches

    from dmalens_analysis.rules.registry import all_rules

    close = get_close_matches(code, list(all_rules()), n=1)
    return "" if code in all_rules() else f"did you mean `{close[0]}`?" if close else "`dmalens rule` lists them"


_TILE: Final = "aie.device(npu2) {\n  %tile = aie.tile(0, 2)\n}"

RULES: Final = [
    Rule(
        code=UNUSED,
        summary="A comment that silences no finding.",
        severity="info",
        explanation="""
A suppression that has outlived its finding hides the next one. It is reported only if its rule is selected and could
have spoken: not in a file with a syntax error, and for a rule that needs a run, only if every design was decided. Add
`unused-suppression` to the comment's list to keep one that another toolchain needs.
""",
        bad=_TILE.replace("2)\n", "2) // dmalens: ignore[tile-out-of-range]\n"),
        good=_TILE,
    ),
    Rule(
        code=UNKNOWN,
        summary="A comment that silences a rule that does not exist.",
        severity="warning",
        explanation="A misspelt code silences nothing. `dmalens rule` lists the codes.",
        bad=_TILE.replace("2)\n", "2) // dmalens: ignore[tile-out-of-reach]\n"),
        good=_TILE,
    ),
]
