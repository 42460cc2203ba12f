from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op, Span
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.design import Tile, declared, display_name
from dmalens_sim.aie.model.programs import lock_uses_in
from dmalens_sim.aie.model.targets import AIE1, TileKind
from dmalens_sim.aie.model.tiles import FIRST_LOCAL_CHANNEL, reaches
from dmalens_sim.aie.model.transfers import Transfer


def check(scope: Scope) -> Findings:
    for core in scope.named("aie.core"):
        yield from _of_core(scope, core)
    for transfer in scope.transfers:
        tile, op = transfer.tile, transfer.op
        if tile is None or op.block is None or transfer.form is Form.MEMCPY:
            continue
        yield from _of_buffer(scope, transfer, tile)
        for use in lock_uses_in(op.block):
            yield from _of_dma(scope, transfer, tile, at(use, "lock"), declared(use, "lock"))


def _of_core(scope: Scope, core: Op) -> Findings:
    tile = scope.tile(core)
    if tile is None or tile.kind is not TileKind.CORE:
        return
    seen: set[Op] = set()
    for op in [op for op in core.descendants() if op.syntax.fault is None]:
        for use in op.syntax.uses:
            value = op.operands[use.slot]
            if value is None or value.owner in seen or value.owner.spec.name not in ("aie.buffer", "aie.lock"):
                continue
            seen.add(value.owner)
            home = scope.tile(value.owner)
            if home is not None and reaches(tile, home, scope.target) is False:
                message = f"the core on {tile.name} cannot reach `{use.name}`, which is on {home.describe()}"
                side = "west on an odd row or east on an even one" if scope.target.architecture is AIE1 else "west"
                advice = f"a core reaches its own tile and the core tiles north, south and {side}"
                yield scope.rejected(op.span_of(use), message, advice, [Note(value.span(), "declared here")])


def _of_buffer(scope: Scope, transfer: Transfer, tile: Tile) -> list[Finding]:
    buffer, op = transfer.buffer, transfer.op
    if buffer is None:
        return []
    is_argument = not buffer.is_result and buffer.owner.spec.effect is Aie.SEQUENCE
    if tile.kind is not TileKind.SHIM and (is_argument or buffer.owner.spec.name == "aie.external_buffer"):
        message = f"`{buffer.definition.name}` is in host memory, which the DMA of {tile.describe()} cannot reach"
        return [scope.rejected(at(op, "buffer"), message, "only a shim's can")]
    owner = declared(op, "buffer") if buffer is op.operand("buffer") else buffer.owner
    return _of_dma(scope, transfer, tile, at(op, "buffer"), owner)


def _of_dma(scope: Scope, transfer: Transfer, tile: Tile, span: Span, owner: Op | None) -> list[Finding]:
    home = scope.tile(owner) if owner is not None and owner.spec.name in ("aie.buffer", "aie.lock") else None
    if owner is None or home is None or home.key() == tile.key():
        return []
    if home.kind is tile.kind and (home.column is None or home.row is None or tile.column is None or tile.row is None):
        return []  # they may be placed as one
    who, advice = "the DMA", "it reaches only what is on its own tile"
    if tile.kind is TileKind.MEM:
        advice = f"channels 0 to {FIRST_LOCAL_CHANNEL - 1} also reach the mem tiles east and west; the others do not"
        if reaches(tile, home, scope.target):
            if (transfer.channel or 0) < FIRST_LOCAL_CHANNEL:
                return []
            who = f"channel {transfer.channel}"
    message = f"{who} of {tile.describe()} cannot reach {display_name(owner)}, which is on {home.describe()}"
    notes = [Note(owner.head_span(), "declared here")]
    if transfer.holder.effect() is Aie.CONFIGURE_AND_START:
        notes.append(Note(transfer.holder.head_span(), "started here"))
    return [scope.rejected(span, message, advice, notes)]


def _program(column: int) -> str:
    return examples.device(
        "%tile = aie.tile(1, 2)",
        f"%other = aie.tile({column}, 2)",
        "%lock = aie.lock(%other) {init = 0 : i32}",
        examples.core("%tile", "%one = arith.constant 1 : i32", "aie.use_lock(%lock, Release, %one)"),
    )


RULE: Final = AieRule(
    code="unreachable-memory",
    summary="A buffer or lock on a tile that its user cannot reach.",
    severity="error",
    explanation="""
A core reaches its own tile and the core tiles north, south and west of it; on AIE1, east in place of west on even
rows. A DMA reaches only its own tile, except that channels 0 to 3 of a mem tile also reach the mem tiles beside it.
Only a shim reaches host memory.
""",
    bad=_program(2),
    good=_program(0),
    on_hardware=check,
)
