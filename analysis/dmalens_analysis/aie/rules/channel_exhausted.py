from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._budgets import budgets_of, overdrawn
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.aie.survey import sequences_in
from dmalens_analysis.findings import ERROR, Finding, Findings
from dmalens_analysis.wording import notes_at
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.budgets import Budget, Holding, Resource, pin_field
from dmalens_sim.aie.model.channels import S2MM, channel_of
from dmalens_sim.aie.model.design import tile_behind
from dmalens_sim.aie.model.fifos import PRODUCER
from dmalens_sim.aie.model.targets import Target, TileKind
from dmalens_sim.aie.model.tasks import configures_of
from dmalens_sim.aie.model.tiles import tile_of_channel


def check(scope: Scope) -> Findings:
    for budget in budgets_of(scope):
        for resource in (Resource.MM2S, Resource.S2MM):
            capacity = budget.capacity(resource)
            # One that names a channel the tile does not have is reported as that.
            holdings = [one for one in budget.holdings[resource] if 0 <= (one.channel or 0) < capacity]
            advice = "join or distribute through a mem tile, or use another tile"
            pinned = _pinned_twice(scope, budget, holdings, resource)
            found = [] if pinned else overdrawn(scope, budget, holdings, capacity, resource.value, advice)
            repair = _sharing(scope, budget, holdings, resource) if found else None
            yield from pinned or (found if repair is None else [scope.repaired_of_late(found[0], repair)])


def _sharing(scope: Scope, budget: Budget, holdings: list[Holding], resource: Resource) -> str | None:
    """Returns how the latest compilers make do with the channels that there are, if they can."""
    fifos, tile = fifos_in(scope), budget.tile
    if tile.kind is TileKind.SHIM:
        is_free = sum(one.op not in fifos or one.channel is not None for one in holdings) < budget.capacity(resource)
        return "let ends that are never in flight together share one" if is_free and sequences_in(scope.op) else None
    channels: set[object] = set()
    for holding in holdings:
        fifo = fifos.get(holding.op) if resource is Resource.S2MM and holding.channel is None else None
        end = None if fifo is None else fifo.end_on(tile, "Consume")
        takes_turns = fifo and end and fifo.largest_acquire[end] and fifo.tiles[PRODUCER].kind is TileKind.MEM
        channels.add(fifo.tiles[PRODUCER].key() if fifo and takes_turns else holding)
    return "let the fifos from one mem tile take turns on one" if len(channels) <= budget.capacity(resource) else None


def check_sequence(sequence: Sequence) -> Findings:
    """Ends that share a shim's channels must not be in flight together. One that sends is never known to be done."""
    target, device = sequence.target, sequence.op.parent
    if target is None or device is None or sequence.file.legacy or not _has_crowded_shim(device, target):
        return
    in_flight: dict[object, dict[object, Op]] = {}
    for op in sequence.ops(Aie.START, Aie.MEMCPY, Aie.CONFIGURE_AND_START, Aie.AWAIT, Aie.WAIT, Aie.FREE):
        channel = channel_of(next(iter(configures_of(op)), op))
        tile, fifo = tile_of_channel(op, channel, target), channel.declaration
        if (
            tile is None
            or tile.column is None
            or fifo is None
            or fifo.effect() is not Aie.FIFO
            or fifo.get("aie.shareable_with")
        ):
            continue
        ends = in_flight.setdefault((tile.key(), channel.direction), {})
        if op.effect() in (Aie.AWAIT, Aie.WAIT, Aie.FREE):
            ends.pop(fifo if channel.direction == S2MM else None, None)
            continue
        if any(one.effect() in (Effect.IF, Effect.SWITCH) for one in ancestors(op)):
            continue  # It may not run with the others.
        ends[fifo], most = op, target.architecture.tiles[tile.kind].channels(channel.direction or "")
        if len(ends) > most:
            has = f"{most} {channel.direction} channels"
            message = f"this puts {len(ends)} ends in flight on {tile.describe()}, which has {has}"
            advice = (
                "wait for an output before starting the next, or use another shim; an input is in flight to the end"
            )
            yield Finding(ERROR, op.head_span(), message, notes_at(list(ends.values()), "still in flight", op), advice)
            return


def _has_crowded_shim(device: Op, target: Target) -> bool:
    counts: dict[object, int] = {}
    for op in [op for op in device.regions[0].entries if op.effect() is Aie.FIFO]:
        for end, value in enumerate([op.operand("producer"), *op.operand_list("consumers")]):
            tile = tile_behind(value, target)
            if tile is not None and tile.kind is TileKind.SHIM:
                counts[tile.key(), end == PRODUCER] = counts.get((tile.key(), end == PRODUCER), 0) + 1
    limits = target.architecture.tiles[TileKind.SHIM]
    return any(count > min(limits.mm2s, limits.s2mm) for count in counts.values())


def _pinned_twice(scope: Scope, budget: Budget, holdings: list[Holding], resource: Resource) -> list[Finding]:
    first: dict[int | None, Holding] = {}
    for holding in holdings:
        earlier = first.setdefault(holding.channel, holding)
        if earlier is not holding and holding.channel is not None:
            channel = f"{resource.name} channel {holding.channel} of {budget.tile.describe()}"
            message = f"{holding.name} is pinned to {channel}, which is taken"
            span = at(holding.op, pin_field(holding.op, int(resource is Resource.S2MM)))
            return [scope.rejected(span, message, "", [Note(earlier.op.head_span(), "taken here")])]
    return []


def _program(third: str) -> str:
    tiles = ["%mem = aie.tile(0, 1)", "%lower = aie.tile(0, 2)", "%upper = aie.tile(0, 3)"]
    ends = {"a": "%lower", "b": "%lower", "c": third}
    return examples.device(*tiles, *[examples.fifo(name, f"%mem -> {tile}") for name, tile in ends.items()])


RULE: Final = AieRule(
    code="channel-exhausted",
    summary="More streams into or out of a tile than it has DMA channels.",
    severity="error; info where the compiler shares a channel",
    explanation="""
Shim and core tiles have two channels in each direction, and mem tiles six. Each end of a fifo takes one, unless the
fifo lies in memory that neighbouring cores share. So does each channel that a DMA program or a circuit flow names.
Two fifos cannot be pinned to one channel.

Compilers after August 2026 share channels. Fifos that a core reads from one mem tile take turns on one. So do the ends
of a shim that are never in flight together: those of different sequences, and outputs that have been awaited or freed.
""",
    bad=_program("%lower"),
    good=_program("%upper"),
    on_hardware=check,
    on_sequence=check_sequence,
)
