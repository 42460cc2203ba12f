from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in, linked
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import Finding
from dmalens_analysis.wording import notes_at
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import symbol_span
from dmalens_sim.aie.model.design import Tile, declared
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.model.tiles import reaches


def check(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    first: dict[Op, Op] = {}
    for op in scope.named("aie.objectfifo.allocate"):
        fifo, home = fifos_in(scope).get(declared(op, "objFifo_name") or op), scope.tile(op)
        if fifo is None or home is None or home.kind is TileKind.SHIM:
            continue
        # A linked fifo that cannot be shared is given a pool at each end instead.
        is_linked = any(
            fifo.op in linked(link, side)
            for link in scope.named("aie.objectfifo.link")
            for side in ("fifoIns", "fifoOuts")
        )
        earlier = first.setdefault(fifo.op, op)
        reason = (
            f"{fifo.name} is allocated twice"
            if earlier is not op
            else _needs_dma(fifo) or (None if is_linked else _unreached(scope, fifo, home))
        )
        if reason is not None:
            notes = [Note(symbol_span(fifo.op), "the fifo"), *notes_at([earlier], "the first", op)]
            findings.append(scope.rejected(op.head_span(), reason, "", notes))
    return findings


def _needs_dma(fifo: Fifo) -> str | None:
    options = [field for field in ("repeat_count", "aie_stream") if fifo.op.get(field) is not None]
    options += ["via_DMA"] if flag(fifo.op, "via_DMA") else []
    cause = (
        f"`{options[0]}`"
        if options
        else "a layout"
        if fifo.layout(PRODUCER)
        else "several consumers"
        if len(fifo.tiles) > 2
        else None
    )
    return (
        None if cause is None else f"`allocate` keeps a fifo in shared memory, which {fifo.name} cannot be with {cause}"
    )


def _unreached(scope: Scope, fifo: Fifo, home: Tile) -> str | None:
    for tile in fifo.tiles:
        if tile.kind is not TileKind.SHIM and reaches(tile, home, scope.target) is False:
            return f"{fifo.name} has an end on {tile.describe()}, which cannot reach the memory of {home.name}"
    return None


def _program(home: str) -> str:
    tiles = ["%west = aie.tile(0, 2)", "%east = aie.tile(1, 2)"]
    return examples.device(*tiles, examples.fifo("f", "%west -> %east"), f"aie.objectfifo.allocate @f({home})")


RULE: Final = AieRule(
    code="bad-allocate",
    summary="A fifo that cannot be kept in the memory that `allocate` names.",
    severity="error",
    explanation="""
`aie.objectfifo.allocate` puts one pool in a memory that both ends reach. So the fifo has one consumer and nothing that
needs a DMA or a stream port, and is allocated once. A core reaches the tile west of it, but not the one east.
""",
    bad=_program("%east"),
    good=_program("%west"),
    on_hardware=check,
)
