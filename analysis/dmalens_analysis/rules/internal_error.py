from typing import Final

from dmalens_analysis.rule import Rule

RULE: Final = Rule(
    code="internal-error",
    summary="A part of dmalens failed on this file.",
    severity="error",
    explanation="""
This is a bug in dmalens, and says nothing about the file. The rule that failed is named once, and all
other rules still run. Please report it with the file. `--ignore internal-error` hides it meanwhile.
""",
)
