"""Checks that text can be read: before a pass edits it, and after a pass or a fix has."""

from dmalens_analysis.edit.passes import RefusedError
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Problem


class BrokenFixError(Exception):
    """An edit would have made the file unreadable. That is a bug in dmalens."""


def reread(before: Document, data: bytes, culprit: str) -> Document:
    """Returns the edited text, unless it has gained an error.

    That is a refusal if broken text may have swallowed an edit, and otherwise a bug.
    """
    after, problems = Document(data), before.problems()
    if len(after.problems()) <= len(problems):
        return after
    if problems:
        raise _unmended(problems[0])
    raise BrokenFixError(f"{culprit} gave text that cannot be read")


def require_readable(document: Document, op: Op, strict: bool = True) -> None:
    """Refuses unless the function around the op is read with certainty."""
    unit = op.nearest_unit()
    function = op.chunk() if unit is None else unit.op
    outer = None if function.parent is None else function.parent.nearest_unit()
    problems = document.outline_problems() + (unit.problems if unit else [])
    problems += [one for one in (outer.problems if outer else []) if one.span.op is function]
    # The linter lets text that it cannot read pass in an old `func`, which a pass that adds ops cannot afford.
    is_lenient = strict and function.syntax.name == "func"
    for inner in [function, *(function.descendants() if is_lenient else [])]:
        fault = inner.syntax.fault
        if fault is not None:
            problems.append(Problem("syntax-error", inner.span(fault.start, fault.end), fault.message))
    if problems:
        raise _unmended(problems[0])


def _unmended(problem: Problem) -> RefusedError:
    refusal = RefusedError(problem.span.op, f"this must be mended first: {problem.message}")
    refusal.finding.span = problem.span
    return refusal
