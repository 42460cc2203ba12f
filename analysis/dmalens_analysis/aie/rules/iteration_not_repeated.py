from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import number_span
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.edit.text import set_attribute
from dmalens_analysis.findings import INFO, WARNING, Finding, Fix
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.sweeps import runs_of
from dmalens_sim.aie.model.tasks import own_repeat
from dmalens_sim.aie.model.transfers import Transfer


def check(scope: Scope) -> list[Finding]:
    findings: dict[Op, Finding] = {}
    for transfer in scope.transfers:
        outer = transfer.outer()
        if transfer.form is Form.MEMCPY or len(outer) != 1 or outer[0][0] < 2:
            continue
        size, runs = outer[0][0], runs_of(transfer, scope.starts(transfer.holder))
        is_attribute_too_large = (
            bool(transfer.iteration) and transfer.limits is not None and size > transfer.limits.max_iterations()
        )
        if runs is not None and runs % size and (outer[0][1] or runs == 1) and not is_attribute_too_large:
            findings.setdefault(transfer.holder, _finding(scope, transfer, size, runs))
    return list(findings.values())


def _finding(scope: Scope, transfer: Transfer, size: int, runs: int) -> Finding:
    op, holder = transfer.op, transfer.holder
    span = at(op, "iteration") if transfer.iteration else number_span(transfer, transfer.size_attrs, 0)
    if runs == 1:
        message = f"the iteration dimension has size {size}, but the descriptor runs once, so only the first part moves"
    else:
        message = (
            f"the iteration dimension has size {size}, but the descriptor runs {runs} times, and stops within a round"
        )
    advice = f"the size does not repeat anything; `repeat_count = {size - 1}` makes {size} runs"
    said = "the repeat count is set here" if holder.get("repeat_count") else "this has no `repeat_count`"
    notes = [Note(at(holder, "repeat_count"), said)]
    starts = scope.starts(holder)
    is_own = transfer.form is Form.TASK and len(starts) == 1 and (starts[0] is holder or own_repeat(starts[0]) is None)
    is_slip = transfer.form is Form.TASK and runs in (1, size + 1)
    fix = None
    if is_own and holder.get("repeat") is None and is_slip:
        edits = [set_attribute(holder, "repeat_count", f"{size - 1} : i32")]
        fix = Fix(f"Set `repeat_count = {size - 1}`", edits, False)
    return Finding(WARNING if is_slip else INFO, span, message, notes, advice, fix)


_ROWS: Final = "len = 1024 sizes = [4, 1, 1, 1024] strides = [1024, 0, 0, 1])"

RULE: Final = AieRule(
    code="iteration-not-repeated",
    summary="An iteration dimension that the repeat count does not take round.",
    severity="warning for a task that runs once, or once too often; otherwise info",
    explanation="""
In a memcpy, the outermost size also sets the number of runs. In a task it does not: it only says where each run
starts, and the task runs `repeat_count` + 1 times. So a task copied from a memcpy moves its first part alone, and
whatever waits for the rest hangs. A count equal to the size is one run too many.
""",
    bad=examples.started(_ROWS),
    good=examples.started(_ROWS, "{repeat_count = 3 : i32}"),
    on_hardware=check,
)
