import re
from functools import lru_cache
from typing import Final

from dmalens_analysis.findings import WARNING, Edit, Finding, Findings, Fix
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_parser.dialects.registry import NOT_DECLARED, specs_near
from dmalens_parser.ir import Op, Span
from dmalens_parser.nearness import closest
from dmalens_parser.reader import read_statement
from dmalens_parser.spec import UNKNOWN

_DIGITS: Final = re.compile(r"\d+")


def check(part: Part) -> Findings:
    for op in part.unit.doubted:
        syntax = op.syntax
        if op.spec is UNKNOWN and (meant := _op_meant(syntax.name)) is not None:
            quote = int(syntax.generic)
            finding = _report(op.span(syntax.name_start + quote, syntax.name_end - quote), "op", syntax.name, meant)
            mended = syntax.text[: syntax.name_start + quote] + meant + syntax.text[syntax.name_end - quote :]
            is_readable = all(one.fault is None for one in read_statement(mended, "", remember=False))
            finding.fixes = finding.fixes if is_readable else []
            yield finding
        elif syntax.has_odd_key:
            yield from _of_keys(op)


@lru_cache(maxsize=1000)
def _op_meant(name: str) -> str | None:
    dialect, _, own = name.partition(".")
    if name in NOT_DECLARED:
        return None
    names = [spec.name for spec in specs_near(name)]
    meant = closest(own, [one.partition(".")[2] for one in names if one.startswith(f"{dialect}.")])
    # The dialects of one family are easily taken for each other.
    return next((one for one in names if one.partition(".")[2] == own), None) if meant is None else f"{dialect}.{meant}"


def _of_keys(op: Op) -> Findings:
    entries = [entry for one in op.syntax.dictionaries() for entry in one.entries]
    absent = sorted(
        op.spec.known_keys - {entry.key for entry in entries} - set(op.syntax.fields) - set(op.spec.dropped)
    )
    offered = [key for key in absent if key not in op.spec.fields or not op.spec.fields[key].is_operand]
    for entry in entries:
        meant = None if entry.key in op.spec.known_keys or "." in entry.key else closest(entry.key, offered)
        # Another number in a name is more likely a further dimension than a slip.
        if meant is not None and _DIGITS.sub("", meant) != _DIGITS.sub("", entry.key):
            start = op.syntax.text.find(entry.key, entry.start)
            finding = _report(op.span(start, start + len(entry.key)), "attribute", entry.key, meant)
            # What the custom form has a clause for may not stand in its dictionary as well.
            has_clause = meant != "sym_name" and any(f"${meant} " in f"{form} " for form in op.spec.forms)
            finding.fixes = [] if has_clause and not op.syntax.generic else finding.fixes
            yield finding


def _report(span: Span, what: str, name: str, meant: str) -> Finding:
    effect = "refuses an op that it does not know" if what == "op" else "ignores an attribute that it does not know"
    fix = Fix(f"Change to `{meant}`", [Edit(span, meant)], safe=False)
    return Finding(
        WARNING,
        span,
        f"the {what} `{name}` is not known; did you mean `{meant}`?",
        advice=f"the compiler {effect}",
        fix=fix,
    )


def _program(name: str) -> str:
    return f"func.func @twice(%x: i32) -> i32 {{\n  %sum = {name} %x, %x : i32\n  return %sum : i32\n}}"


RULE: Final = Rule(
    code="misspelt-name",
    summary="An op or an attribute whose name is a letter or two from a declared one.",
    severity="warning",
    explanation="""
A misspelt attribute is the worse slip: `repeat_cuont` compiles, and the task runs once. Any other name that dmalens
does not know is let be, since compilers gain ops and attributes all the time.
""",
    bad=_program("arith.adid"),
    good=_program("arith.addi"),
    on_part=check,
)
