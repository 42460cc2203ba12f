from typing import Final

from dmalens_analysis.findings import HINT, Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part


def check(part: Part) -> Findings:
    for op in part.unit.doubted:
        clause = op.syntax.clause
        if clause is not None:
            word = (
                op.syntax.text[clause.start : clause.end]
                .replace("(", " ")
                .replace("=", " ")
                .strip(", \t\r\n")
                .split()[0]
            )
            message = f"`{op.syntax.name}` has no clause `{word}` that dmalens knows; this may be newer syntax"
            yield Finding(
                HINT, op.span(clause.start, clause.end), message, advice="the file is checked as if it were not there"
            )


RULE: Final = Rule(
    code="unknown-clause",
    summary="A part of an op that may be newer than dmalens.",
    severity="hint",
    explanation="""
The ops of mlir-aie gain clauses from month to month. If an op reads once a clause that begins with an unknown word is
left out, the file is checked and simulated without that clause. The op itself then gets no error or warning, as the
clause may be what makes it right. A misspelling of one of the op's own words is a syntax error.
""",
    bad="aie.device(npu2) {\n  %tile = aie.tile(0, 2) voltage [3]\n}",
    good="aie.device(npu2) {\n  %tile = aie.tile(0, 2)\n}",
    on_part=check,
)
