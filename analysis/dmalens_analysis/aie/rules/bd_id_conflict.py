from typing import Final

from dmalens_analysis.aie.fixes.ids import choose_id
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.aie.wording import when
from dmalens_analysis.findings import WARNING, Finding
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.tasks import is_configure, task_name
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.aie.queues.events import Fault


def check(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    first: dict[object, Op] = {}
    for transfer in scope.transfers:
        number = transfer.op.integer("bd_id")
        if scope.trace is None and number is not None and transfer.tile is not None:
            earlier = first.setdefault((transfer.tile.key(), number), transfer.op)
            if earlier is not transfer.op:
                findings.append(_taken(scope, transfer, number, earlier, "another static descriptor", ""))
    events = scope.events(Fault.ID_TAKEN)
    by_descriptor = {(one.holder, one.op): one for one in scope.whole().transfers} if events else {}
    for event in events:
        holder, found = event.cause, by_descriptor.get((event.op, event.others[0]))
        if holder is not None and found is not None:
            name = "a static descriptor"
            if is_configure(holder):
                name = f"{task_name(holder)}, which is neither awaited nor freed"
            findings.append(_taken(scope, found, event.count, holder, name, when(event)))
            findings[-1].notes.append(Note(event.op.head_span(), "configured here"))
            findings[-1].severity = findings[-1].severity if event.always else WARNING
    return findings


def _taken(scope: Scope, transfer: Transfer, number: int, holder: Op, name: str, condition: str) -> Finding:
    where = "its tile" if transfer.tile is None else transfer.tile.describe()
    message = f"descriptor {number} of {where} is held by {name}{condition}"
    notes, span = [Note(holder.head_span(), "held from here")], at(transfer.op, "bd_id")
    # Older compilers did not keep tasks off static ids, nor static ids apart.
    finding = (scope.rejected if is_configure(holder) else scope.rejected_today)(
        span, message, "ids belong to the tile, not to a channel", notes
    )
    finding.fixes = choose_id(scope, transfer)
    return finding


def _program(second: int) -> str:
    tasks = [
        task(name).replace("64)", f"64) {{bd_id = {number} : i32}}") for name, number in (("%a", 0), ("%b", second))
    ]
    return in_sequence(*tasks, "aiex.dma_start_task(%a)", "aiex.dma_start_task(%b)")


RULE: Final = AieRule(
    code="bd-id-conflict",
    summary="A pinned descriptor id that something else on the tile holds.",
    severity="error; warning if it depends on run-time values, or where an older compiler lets it through",
    explanation="""
Descriptor ids belong to the tile, across its channels and directions. A static descriptor holds its id for good, and
a task until it is awaited or freed. The fix chooses an id that nothing else in the sequence or program has.
""",
    bad=_program(0),
    good=_program(1),
    on_hardware=check,
)
