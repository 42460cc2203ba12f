from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.channels import channel_of
from dmalens_sim.aie.model.design import PROGRAMS
from dmalens_sim.aie.model.programs import chains_of
from dmalens_sim.aie.model.tasks import flag


def check(scope: Scope) -> Findings:
    trace, device = scope.trace, scope.op.parent
    if trace is None or trace.opaque or device is None:
        return
    rings: dict[object, Op] = {}
    for program in [op for op in device.regions[0].entries if op.spec.name in PROGRAMS]:
        tile = scope.tile(program)
        for chain in chains_of(program):
            if tile is not None and chain.is_ring and not flag(chain.start, "out_of_order"):
                rings[tile.column, tile.row, chain.direction, chain.index] = chain.start
    if not rings or scope.whole().named("aiex.npu.write32", "aiex.npu.maskwrite32", "aiex.npu.load_pdi"):
        return
    resets = [channel_of(op) for op in scope.whole().named("aiex.dma_channel_reset")]
    for start, configures in trace.started.items():
        channel = channel_of(configures[0])
        ring = rings.pop((channel.column, channel.row, channel.direction, channel.index), None)
        if ring is not None and channel.is_placed() and not any(channel.may_be(reset) for reset in resets):
            message = f"this never runs: {channel.describe()} is busy with a static chain that has no end"
            notes = [Note(ring.head_span(), "its descriptors form a ring")]
            advice = "reset the channel first, or use another"
            yield Finding(WARNING, start.head_span(), message, notes, advice)


def _program(channel: int) -> str:
    ring = examples.program(examples.descriptor("len = 64")).replace("next_bd ^end", "next_bd ^bd").removesuffix("}")
    block = f"      {examples.descriptor('len = 64')}\n      aie.end"
    started = f"%t = aiex.dma_configure_task(%tile, MM2S, {channel}) {{\n{block}\n    }}"
    return f"{ring}  aie.runtime_sequence() {{\n    {started}\n    aiex.dma_start_task(%t)\n  }}\n}}"


RULE: Final = AieRule(
    code="channel-taken",
    summary="A task that is queued behind a static chain that never ends.",
    severity="warning",
    explanation="""
A channel runs its tasks in order, and a static chain is the first. If that chain is a ring, nothing after it ever
runs. The newest compilers reject this.
""",
    bad=_program(0),
    good=_program(1),
    on_hardware=check,
)
