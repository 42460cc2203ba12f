from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import INFO, WARNING, Finding, Findings
from dmalens_parser.ir import Span
from dmalens_sim.aie.model.budgets import pin_field, pinned_channel
from dmalens_sim.aie.model.channels import MM2S, S2MM, channel_of, channel_symbol
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.fifos import PRODUCER
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.model.tiles import tile_at, tile_of_channel
from dmalens_sim.model.folding import CONSTANTS

_NAME_A_CHANNEL: Final = (
    *("aie.shim_dma_allocation", "aiex.dma_configure_task", "aiex.dma_start_bd_chain"),
    *("aiex.npu.push_queue", "aiex.dma_channel_reset"),
)


def check(scope: Scope) -> Findings:
    for chain in scope.chains:
        yield from _judge(
            scope, at(chain.start, "channel"), scope.tile(chain.start.parent), chain.direction, chain.index
        )
    for op in scope.named(*_NAME_A_CHANNEL):
        if not flag(op, "plio") and channel_symbol(op) is None:
            channel = channel_of(op)
            tile = tile_of_channel(op, channel, scope.target)
            yield from _judge(scope, at(op, "channel"), tile, channel.direction, channel.index)
    for op in scope.named("aiex.npu.sync"):
        tile = tile_at(op, CONSTANTS.field(op, "column"), CONSTANTS.field(op, "row"), scope.target)
        direction = CONSTANTS.field(op, "direction")
        for finding in _judge(
            scope, at(op, "channel"), tile, MM2S if direction else S2MM, CONSTANTS.field(op, "channel")
        ):
            finding.severity, finding.advice = WARNING, "no token can come from it"
            yield finding
    for op, fifo in fifos_in(scope).items():
        for end, at_end in enumerate(fifo.tiles):
            span = at(op, pin_field(op, end))
            yield from _judge(scope, span, at_end, MM2S if end == PRODUCER else S2MM, pinned_channel(op, end))


def _judge(scope: Scope, span: Span, tile: Tile | None, direction: str | None, index: int | None) -> list[Finding]:
    limits = None if tile is None else scope.target.architecture.tiles.get(tile.kind)
    if tile is None or limits is None or direction is None or index is None or 0 <= index < limits.channels(direction):
        return []
    count = limits.channels(direction)
    message = f"there is no {direction} channel {index}: {tile.describe()} has {count}, numbered from 0"
    finding = scope.rejected_today(span, message)
    if scope.target.architecture.name == "AIE2PS":  # its counts are taken to be AIE2's, which is not confirmed
        finding.severity = INFO
    return [finding]


RULE: Final = AieRule(
    code="channel-out-of-range",
    summary="A DMA channel that the tile does not have.",
    severity="error; warning on a sync, or for an older compiler",
    explanation="""
Shim and core tiles have channels 0 and 1 in each direction, and mem tiles 0 to 5.
""",
    bad=examples.device("%shim = aie.tile(0, 0)", "aie.shim_dma_allocation @in(%shim, MM2S, 2)"),
    good=examples.device("%shim = aie.tile(0, 0)", "aie.shim_dma_allocation @in(%shim, MM2S, 1)"),
    on_hardware=check,
)
