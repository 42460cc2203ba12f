"""How much of a tile is taken, as its hover and its picture both say."""

from collections import defaultdict
from typing import NamedTuple

from dmalens_sim.aie.model.budgets import Budget, Resource
from dmalens_sim.aie.model.design import Design
from dmalens_sim.aie.model.transfers import transfers_of
from dmalens_sim.aie.queues.paths import follow
from dmalens_sim.aie.queues.setting import Setting


class Use(NamedTuple):
    resource: Resource
    used: int
    uncertain: int  # the part of that which some compilers, or another placement, would not take from this tile
    limit: int
    holders: list[str]

    def describe(self) -> str:
        room = f"{self.limit - self.used:,} free" if self.used <= self.limit else f"{self.used - self.limit:,} too many"
        doubt = f"; {self.uncertain:,} of them uncertain" if self.uncertain else ""
        return f"{self.used:,} of {self.limit:,} {self.resource.value} ({room}{doubt})"


def uses_of(budget: Budget, sequence_ids: int) -> list[Use]:
    uses = []
    for resource in (Resource.MEMORY, Resource.DESCRIPTORS, Resource.LOCKS, Resource.MM2S, Resource.S2MM):
        holdings, more = budget.holdings[resource], sequence_ids * (resource is Resource.DESCRIPTORS)
        holders = list(dict.fromkeys(holding.name for holding in holdings)) + ["the sequence"] * (more > 0)
        uncertain = sum(holding.amount for holding in holdings if not holding.sure)
        uses.append(Use(resource, budget.used(resource) + more, uncertain, budget.capacity(resource), holders))
    return [use for use in uses if use.limit]


def ids_of_sequences(design: Design, legacy: bool) -> dict[object, int]:
    """Returns, by tile, the most descriptor ids that any one sequence uses."""
    device, target = design.device, design.target
    setting = Setting(device, target, not legacy)
    most: dict[object, int] = defaultdict(int)
    for sequence in design.named("aie.runtime_sequence"):
        assigned = follow(sequence, setting).ids
        used: dict[object, set[int | None]] = defaultdict(set)
        for transfer in [transfer for op in sequence.descendants() for transfer in transfers_of(op, target)]:
            if transfer.tile is not None:
                used[transfer.tile.key()].update(assigned.get(transfer.op) or [transfer.op.integer("id")])
        for key, ids in used.items():
            most[key] = max(most[key], len(ids - {None}))
    return most
