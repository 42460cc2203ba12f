"""What the rules on a tile's budgets share: saying that one has run out, and who holds it."""

from typing import Final

from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import WARNING, Finding
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op, Span
from dmalens_parser.symbols import symbol_span
from dmalens_sim.aie.model.budgets import Budget, Holding
from dmalens_sim.aie.model.targets import TileKind

_MOST_NAMED: Final = 8


def budgets_of(scope: Scope) -> list[Budget]:
    budgets = scope.budgets()
    return [] if budgets is None else list(budgets.by_tile.values())


def holders(holdings: list[Holding]) -> str:
    """Lists who holds how much, the largest first."""
    totals: dict[str, int] = {}
    for holding in holdings:
        totals[holding.name] = totals.get(holding.name, 0) + holding.amount
    names = sorted(totals, key=lambda name: -totals[name])
    shown = [name if max(totals.values()) == 1 else f"{totals[name]} for {name}" for name in names[:_MOST_NAMED]]
    return ", ".join(shown) + (f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else "")


def overdrawn(
    scope: Scope, budget: Budget, holdings: list[Holding], capacity: int, what: str, advice: str
) -> list[Finding]:
    """Reports the first holder that does not fit. It is an error only if the sure holders do not."""
    total = sum([holding.amount for holding in holdings])
    if total <= capacity:
        return []
    ordered, used = sorted(holdings, key=lambda holding: holding.op.start()), 0
    for last in ordered:
        used += last.amount
        if used > capacity:
            break
    certain = sum([holding.amount for holding in holdings if holding.sure]) > capacity
    needs = "needs" if certain else "may need"
    message = f"{budget.tile.describe()} {needs} {total} {what} and has {capacity}: {holders(holdings)}"
    others = [holding for holding in ordered if holding.op is not last.op][-_MOST_NAMED:]
    notes = [Note(_named(holding.op), f"holds {holding.amount}") for holding in others]
    finding = scope.rejected(_named(last.op), message, advice, [*notes, Note(budget.tile.op.head_span(), "the tile")])
    # The placer may spread what one logical shim is asked for.
    if not certain or (budget.tile.column is None and budget.tile.kind is TileKind.SHIM):
        finding.severity = WARNING
    return [finding]


def _named(op: Op) -> Span:
    return symbol_span(op) if op.spec.effect is Aie.FIFO else op.head_span()
