from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.channels import channel_of, channel_symbol
from dmalens_sim.aie.model.design import PROGRAMS
from dmalens_sim.aie.model.targets import AIE1, TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.model.tiles import has_dma, is_on_device, tile_of_channel

_SHIM: Final = (TileKind.SHIM,)
_CORE: Final = (TileKind.CORE,)
_WITH_MEMORY: Final = (TileKind.CORE, TileKind.MEM)
_HOMES: Final[dict[str, tuple[TileKind, ...]]] = {
    "aie.core": _CORE,
    "aie.mem": _CORE,
    "aie.memtile_dma": (TileKind.MEM,),
    "aie.shim_dma": _SHIM,
    "aie.shim_mux": _SHIM,
    "aie.shim_dma_allocation": _SHIM,
    "aie.objectfifo.register_external_buffers": _SHIM,
    "aie.buffer": _WITH_MEMORY,
    "aie.objectfifo.allocate": _WITH_MEMORY,
    "aie.configure_cascade": _CORE,
    "aiex.core_reset": _CORE,
    "aiex.dma_channel_reset": _WITH_MEMORY,
}
_PROGRAM_OF: Final = {TileKind.CORE: "aie.mem", TileKind.MEM: "aie.memtile_dma", TileKind.SHIM: "aie.shim_dma"}
_USE_A_DMA: Final = (
    *("aie.shim_dma", "aie.shim_dma_allocation", "aie.objectfifo.register_external_buffers"),
    *("aiex.dma_configure_task", "aiex.dma_start_bd_chain", "aiex.npu.push_queue"),
)


def check(scope: Scope) -> Findings:
    for name, kinds in _HOMES.items():
        for op in scope.named(name):
            yield from _misplaced(scope, op, "tile", kinds)
    for op in scope.named("aie.cascade_flow"):
        yield from _misplaced(scope, op, "source", _CORE) or _misplaced(scope, op, "dest", _CORE)
    for op in scope.named(*_USE_A_DMA):
        tile = scope.tile(op) or (None if channel_symbol(op) else tile_of_channel(op, channel_of(op), scope.target))
        if tile is not None and not has_dma(tile, scope.target) and not flag(op, "plio"):
            columns = ", ".join([str(column) for column in scope.target.dma_columns])
            advice = f"on `{scope.target.name}`, the shims of columns {columns} have one"
            yield scope.rejected_today(at(op, "tile"), f"{tile.describe()} has no DMA", advice)
    for op in scope.named("aiex.core_reset", "aiex.set_lock", "aiex.dma_channel_reset_for"):
        if scope.target.architecture is AIE1:
            message = f"`{scope.target.name}` is an AIE1 device, which has no `{op.syntax.name}`"
            yield scope.rejected(op.name_span(), message)


def _misplaced(scope: Scope, op: Op, field: str, kinds: tuple[TileKind, ...]) -> list[Finding]:
    tile = scope.tile(op, field)
    if tile is None or tile.kind in kinds or not is_on_device(tile, scope.target):
        return []
    wanted = " or ".join([kind.value for kind in kinds])
    message = f"`{op.syntax.name}` needs a {wanted}, and {tile.name} is a {tile.kind.value}"
    advice = f"its DMA program is an `{_PROGRAM_OF[tile.kind]}`" if op.spec.name in PROGRAMS else ""
    if op.spec.name == "aie.buffer":
        advice = "a shim moves host memory: an `aie.external_buffer`, or an argument of the sequence"
    return [scope.rejected(at(op, field), message, advice, [Note(tile.op.head_span(), "the tile")])]


RULE: Final = AieRule(
    code="wrong-tile-kind",
    summary="An op on a kind of tile that cannot have it.",
    severity="error",
    explanation="""
Row 0 holds shims, the next one or two rows mem tiles (AIE1 has none), and the rest core tiles. Cores, cascades and
`aie.mem` belong on core tiles, `aie.memtile_dma` on mem tiles, and `aie.shim_dma` and allocations on shims. A shim
has no memory and no channel reset, and on Versal devices only some shims have a DMA.
""",
    bad=examples.device("%tile = aie.tile(0, 0)", "%buffer = aie.buffer(%tile) : memref<64xi32>"),
    good=examples.device("%tile = aie.tile(0, 1)", "%buffer = aie.buffer(%tile) : memref<64xi32>"),
    on_hardware=check,
)
