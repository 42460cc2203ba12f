"""The rules that every file gets, and the manual's list of all rules."""

from functools import cache
from typing import Final

from dmalens_analysis.families import all_families
from dmalens_analysis.rule import Rule, rules_in
from dmalens_analysis.rules import hazards, suppression_comments

_OF_THE_TEXT: Final = """
syntax_error unknown_clause undefined_value undefined_block undefined_symbol redefined_name misspelt_name type_mismatch
invalid_op unread_spelling unwritten_memory internal_error
"""

SHARED: Final[list[Rule]] = (
    rules_in("dmalens_analysis.rules", _OF_THE_TEXT) + suppression_comments.RULES + hazards.RULES
)


@cache
def all_rules() -> dict[str, Rule]:
    """Returns the text of each rule by its code, with what the families add to a shared one. It loads them all."""
    found: dict[str, Rule] = {}
    for rule in SHARED + [rule for family in all_families() for rule in family.rules()]:
        whole = found.setdefault(rule.code, Rule(rule.code, rule.summary, rule.severity))
        whole.explanation = f"{whole.explanation}\n\n{rule.explanation.strip()}".strip()
        whole.bad, whole.good = (whole.bad or rule.bad).strip("\n"), (whole.good or rule.good).strip("\n")
    return found
