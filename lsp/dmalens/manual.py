"""The rules and targets as text, for the terminal and for docs/."""

import textwrap

from dmalens_analysis.families import all_families
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules.registry import all_rules
from dmalens_analysis.wording import table


def rule_list() -> str:
    return table([[rule.code, rule.summary] for rule in all_rules().values()])


def rule_page(rule: Rule, heading: str = "#") -> str:
    """Returns Markdown that also reads well as it is."""
    parts = [f"{heading} {rule.code}", rule.summary, f"Severity: {rule.severity}.", rule.explanation]
    if rule.bad:
        parts += ["Reported:", f"```mlir\n{rule.bad}\n```", "Not reported:", f"```mlir\n{rule.good}\n```"]
    return "\n\n".join(parts)


def rule_reference() -> str:
    """Returns the content of docs/rules.md."""
    introduction = """\
        # Rules

        <!-- Generated from the rules by scripts/generate. Edit the rule, not this page. -->

        `dmalens rule CODE` prints the same text. Limits are those of the AIE2 family; `dmalens targets` has
        the others. [Usage](usage.md#severities) says what the severities mean.

        | Code | Finds |
        | --- | --- |
        """
    index = "".join(f"| [`{rule.code}`](#{rule.code}) | {rule.summary} |\n" for rule in all_rules().values())
    return (
        textwrap.dedent(introduction) + index + "".join(f"\n{rule_page(rule, '##')}\n" for rule in all_rules().values())
    )


def target_list() -> str:
    return "\n\n".join(text for family in all_families() if (text := family.describe_devices()))
