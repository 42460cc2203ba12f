from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._budgets import budgets_of, overdrawn
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import INFO, Findings
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_sim.aie.model.budgets import Budget, Resource
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tiles import reaches


def check(scope: Scope) -> Findings:
    budgets = budgets_of(scope)
    for budget in budgets:
        if budget.tile.kind is TileKind.SHIM:
            continue
        holdings, advice = budget.holdings[Resource.MEMORY], "use smaller objects, fewer of them, or another tile"
        found = overdrawn(scope, budget, holdings, budget.limits.memory, "bytes", advice)
        if found and budget.tile.kind is TileKind.MEM and _fits_with_neighbours(scope, budget, budgets):
            advice = "the compiler moves objects to the mem tiles beside it, where only channels 0 to 3 reach them"
            found[0].severity, found[0].advice = INFO, advice
        yield from found


def _fits_with_neighbours(scope: Scope, budget: Budget, budgets: list[Budget]) -> bool:
    """A fifo's objects can move one by one. A declared buffer stays."""
    column, capacity, all_held = budget.tile.column, budget.limits.memory, budget.holdings[Resource.MEMORY]
    fifos = [fifos_in(scope)[one.op] for one in all_held if one.op in fifos_in(scope)]
    if _declared_bytes(budget) > capacity:
        return False
    if any(min(fifo.bytes_at(0), fifo.bytes_at(1)) > capacity for fifo in fifos):
        return False
    columns = scope.target.columns
    room = capacity * (min(columns - 1, 2) if column is None else (column > 0) + (column < columns - 1))
    for other in budgets:
        if other is not budget and reaches(budget.tile, other.tile, scope.target):
            room -= min(_declared_bytes(other), capacity)
    all_used = sum([one.used(Resource.MEMORY) for one in budgets if one.tile.kind is TileKind.MEM])
    return budget.used(Resource.MEMORY) <= capacity + room and all_used <= capacity * columns * scope.target.mem_rows


def _declared_bytes(budget: Budget) -> int:
    return sum([one.amount for one in budget.holdings[Resource.MEMORY] if one.op.spec.effect is not Aie.FIFO])


def _program(elements: int) -> str:
    return examples.device(
        "%mem = aie.tile(0, 1)", "%core = aie.tile(0, 2)", examples.fifo("in", "%mem -> %core", elements=elements)
    )


RULE: Final = AieRule(
    code="memory-exhausted",
    summary="More buffers and fifo objects on a tile than its memory holds.",
    severity="error; warning if it depends on the compiler's choices; info if a mem tile's neighbours have room",
    explanation="""
A core tile has 64 KiB, or 32 KiB on AIE1, and its core's stack takes 1024 bytes of that unless `stack_size` says
otherwise. A mem tile has 512 KiB. A fifo takes its object's size times the number of objects that each end really
gets: behind a DMA, that is one more than the core's largest acquire, whatever depth was declared. A link has one pool.
Alignment and banks can make a tile run out sooner than this counts.
""",
    bad=_program(16384),
    good=_program(4096),
    on_hardware=check,
)
