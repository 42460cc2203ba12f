from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._budgets import budgets_of, overdrawn
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.ir import Note
from dmalens_sim.aie.model.budgets import Budget, Holding, Resource


def check(scope: Scope) -> Findings:
    for budget in budgets_of(scope):
        for resource in (Resource.MM2S, Resource.S2MM):
            capacity = budget.capacity(resource)
            # One that names a channel the tile does not have is reported as that.
            holdings = [one for one in budget.holdings[resource] if 0 <= (one.channel or 0) < capacity]
            advice = "join or distribute through a mem tile, or use another tile"
            yield from _pinned_twice(scope, budget, holdings, resource) or overdrawn(
                scope, budget, holdings, capacity, resource.value, advice
            )


def _pinned_twice(scope: Scope, budget: Budget, holdings: list[Holding], resource: Resource) -> list[Finding]:
    first: dict[int | None, Holding] = {}
    for holding in holdings:
        earlier = first.setdefault(holding.channel, holding)
        if earlier is not holding and holding.channel is not None:
            channel = f"{resource.name} channel {holding.channel} of {budget.tile.describe()}"
            message = f"{holding.name} is pinned to {channel}, which is taken"
            span = at(holding.op, "prod_dma_channel" if resource is Resource.MM2S else "cons_dma_channels")
            return [scope.rejected(span, message, "", [Note(earlier.op.head_span(), "taken here")])]
    return []


def _program(third: str) -> str:
    tiles = ["%mem = aie.tile(0, 1)", "%lower = aie.tile(0, 2)", "%upper = aie.tile(0, 3)"]
    ends = {"a": "%lower", "b": "%lower", "c": third}
    return examples.device(*tiles, *[examples.fifo(name, f"%mem -> {tile}") for name, tile in ends.items()])


RULE: Final = AieRule(
    code="channel-exhausted",
    summary="More streams into or out of a tile than it has DMA channels.",
    severity="error",
    explanation="""
Shim and core tiles have two channels in each direction, and mem tiles six. Each end of a fifo takes one, unless the
fifo lies in memory that neighbouring cores share. So does each channel that a DMA program or a circuit flow names.
Two fifos cannot be pinned to one channel.
""",
    bad=_program("%lower"),
    good=_program("%upper"),
    on_hardware=check,
)
