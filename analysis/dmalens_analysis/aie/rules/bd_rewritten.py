from typing import Final

from dmalens_analysis.aie.fixes.frees import move_free
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import loopback, transfer
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.wording import when
from dmalens_analysis.findings import INFO, WARNING, Finding
from dmalens_analysis.rules._common import reporter
from dmalens_analysis.wording import notes_at
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.tasks import task_name
from dmalens_sim.aie.model.transfers import transfers_of
from dmalens_sim.aie.queues.events import Fault
from dmalens_sim.model.patterns import Pattern

_TWO: Final = [transfer("first", "in", "len = 4096"), transfer("second", "in", "offset = 4096 len = 4096")]
_REST: Final = [transfer("drain", "out", "offset = 32768 len = 8192", token=True), "aiex.dma_await_task(%drain)"]


def check_unwaited(scope: Scope) -> list[Finding]:
    """Reports rewrites that no wait at all could have made safe. A run may settle them."""
    findings: list[Finding] = []
    for event in scope.events(Fault.ID_REUSED):
        lease = event.leases[0]
        name = task_name(lease.op) if lease.ids else "a memcpy"
        message = f"this overwrites descriptor {event.count} while {name} may still be queued or running{when(event)}"
        notes = notes_at([] if lease.last_push is None else [lease.last_push.op], "pushed here")
        notes += notes_at([] if event.cause is None else [event.cause], "freed here, with no wait since the push")
        advice = "wait for that transfer, or for an output that it feeds, before its descriptor is used again"
        findings.append(Finding(WARNING, event.others[0].head_span(), message, notes, advice))
        findings[-1].fixes = move_free(scope.file, lease)
        if _is_rewritten_as_it_was(scope, lease.op, event.op):
            findings[-1].severity = INFO
            findings[-1].advice = "it is harmless only because the two are the same transfer"
    return findings


def _is_rewritten_as_it_was(scope: Scope, earlier: Op, later: Op) -> bool:
    both = [transfers_of(op, scope.target) for op in (earlier, later)]
    if any(len(one) != 1 or one[0].walk() is None or Pattern(0, one[0].outer()).count() > 1 for one in both):
        return False
    old, new = both[0][0], both[1][0]
    return (old.buffer, old.offset, old.length, old.dimensions) == (new.buffer, new.offset, new.length, new.dimensions)


RULE: Final = AieRule(
    code="bd-rewritten",
    summary="A buffer descriptor that is overwritten while a transfer still needs it.",
    severity="error if that transfer is still queued in every run; otherwise warning, or info if nothing in it changes",
    explanation="""
A free returns a task's descriptor ids at once, and the next configure on the tile takes the lowest free one. A
memcpy writes the id that it names. If the earlier transfer has not finished by then, it runs with the wrong
descriptor.

The transfer counts as finished once a wait shows it: its own token, a later one on its channel, or an output that
needed all of its data. So freeing inputs after awaiting the output that they feed is not reported.
Nor is a lone descriptor that runs once and is first in its queue: its channel has read it. That holds only after a
free, as a task that keeps its id may be started again. Without a design to simulate,
it is a warning if there is no such wait at all.

The fix moves the free below that wait, or gives a memcpy an id of its own.
""",
    bad=loopback(*_TWO, "aiex.dma_free_task(%second)", *_REST),
    good=loopback(*_TWO, *_REST, "aiex.dma_free_task(%second)"),
    may_be_settled=True,
    on_hardware=check_unwaited,
    on_outcome=reporter(AieKind.REWRITTEN),
)
