from typing import Final

from dmalens_analysis.aie.fixes.frees import free_finished
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules._budgets import budgets_of, holders, overdrawn
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.wording import when
from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.wording import notes_at
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.budgets import Budget, Holding, Resource
from dmalens_sim.aie.model.ids import static_ids
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import task_name
from dmalens_sim.aie.model.tiles import tile_of_channel
from dmalens_sim.aie.queues.events import Event, Fault


def check(scope: Scope) -> list[Finding]:
    if scope.trace is not None:
        return [_of_tasks(scope, event) for event in scope.trace.of(Fault.IDS_EXHAUSTED)]
    findings: list[Finding] = []
    for budget in budgets_of(scope):
        holdings = budget.holdings[Resource.DESCRIPTORS]
        advice = "each object, and each slice of it, takes one on each channel"
        found = overdrawn(scope, budget, holdings, budget.limits.descriptors, "buffer descriptors", advice)
        if budget.limits.split_by_parity and not found:
            for parity, which in enumerate(["even", "odd"]):
                what, half = f"buffer descriptors for its {which} channels", budget.limits.descriptors // 2
                found += overdrawn(scope, budget, _on_half(budget, parity), half, what, advice)
        if (
            found
            and budget.tile.kind is TileKind.MEM
            and sum([one.least for one in holdings]) <= budget.limits.descriptors // 2
        ):
            found = [scope.repaired_of_late(found[0], "walk each deep pool with one descriptor")]
        findings += [_at_descriptor(scope, finding) for finding in found]
    return findings


def _on_half(budget: Budget, parity: int) -> list[Holding]:
    """A fifo's channel is a guess: the lowest that is free, in the order of the text."""
    chosen: dict[tuple[Op, str], int] = {}
    for resource in (Resource.MM2S, Resource.S2MM):
        ends = budget.holdings[resource]
        free = [index for index in range(len(ends)) if all(end.channel != index for end in ends)]
        chosen.update({(end.op, resource.name): free.pop(0) for end in ends if end.channel is None})
    half: list[Holding] = []
    for one in budget.holdings[Resource.DESCRIPTORS]:
        channel = chosen.get((one.op, one.direction), 0) if one.channel is None else one.channel
        if channel % 2 == parity:
            sure = one.sure and (one.channel is not None or one.amount > budget.limits.descriptors // 2)
            half.append(Holding(one.op, one.name, one.amount, sure))
    return half


def _at_descriptor(scope: Scope, finding: Finding) -> Finding:
    """Moves a finding on a static chain to its first descriptor that gets no id."""
    for chain in scope.chains:
        if chain.start is finding.span.op:
            placed = {op for taken in static_ids(scope.op, scope.target).values() for op in taken.values()}
            finding.span = next((op.head_span() for op in chain.descriptors if op not in placed), finding.span)
            finding.advice = ""
    return finding


def _of_tasks(scope: Scope, event: Event) -> Finding:
    op, holdings = event.op, [Holding(lease.op, task_name(lease.op), 1) for lease in event.leases]
    holdings += [Holding(one, "static descriptors", 1) for one in event.others]
    tile = tile_of_channel(op, event.channel, scope.target)
    where = (
        f"{event.channel.describe()} may use" if tile is None or tile.kind is TileKind.MEM else f"of {tile.describe()}"
    )
    message = f"all {event.count} buffer descriptors {where} are taken{when(event)}: {holders(holdings)}"
    notes = notes_at([lease.op for lease in event.leases], "neither awaited nor freed before this", op)
    advice = "await a task, or free it once it has finished, before configuring more"
    finding = scope.rejected(op.head_span(), message, advice, notes)
    finding.severity = finding.severity if event.always else WARNING
    finding.fixes = free_finished(scope.file, event.leases)
    return finding


def _program(*then: str) -> str:
    bounds = [f"%c{number} = arith.constant {number} : index" for number in (0, 1, 32)]
    body = [task("%head"), task("%tail", "{issue_token = true}")]
    body += ["aiex.dma_start_task(%head)", "aiex.dma_start_task(%tail)", "aiex.dma_await_task(%tail)", *then]
    return in_sequence(
        *bounds, "scf.for %i = %c0 to %c32 step %c1 {", "  " + "\n".join(body).replace("\n", "\n  "), "}"
    )


RULE: Final = AieRule(
    code="bd-exhausted",
    summary="More buffer descriptors in use on a tile than it has.",
    severity="error; warning if it depends on run-time values or on the compiler's choices; info for a deep pool",
    explanation="""
Shim and core tiles have 16 descriptors for all their channels. A mem tile has 24 for its even channels and 24 for its
odd ones. A fifo takes one for each object at each DMA end, times the slices of a join or distribute. A task holds its
descriptors from its configure until it is awaited or freed; awaiting a later task does not free an earlier one.
On a mem tile, compilers after August 2026 walk a deep pool with one descriptor for each side.

The fix frees tasks after the wait that shows them finished. It is unsafe if that wait is for an output on another
channel, which shows it only if the output needed all of the task's data.
""",
    bad=_program(),
    good=_program("aiex.dma_free_task(%head)"),
    on_hardware=check,
)
