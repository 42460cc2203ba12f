from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import Findings
from dmalens_analysis.wording import notes_at
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import symbol_span
from dmalens_sim.aie.model.design import Tile, declared
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo, linked
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.model.tiles import reaches


def check(scope: Scope) -> Findings:
    first: dict[Op, Op] = {}
    for op in scope.named("aie.objectfifo.allocate"):
        fifo, home = fifos_in(scope).get(declared(op, "objFifo_name") or op), scope.tile(op)
        if fifo is None or home is None or home.kind is TileKind.SHIM:
            continue
        # A linked fifo that cannot be shared is given a pool at each end instead.
        links = scope.named("aie.objectfifo.link")
        is_linked = any(fifo.op in linked(link, "fifoIns") + linked(link, "fifoOuts") for link in links)
        earlier = first.setdefault(fifo.op, op)
        reason = _needs_dma(fifo) or (None if is_linked else _unreached(scope, fifo, home))
        if earlier is not op:
            reason = f"{fifo.name} is allocated twice"
        if reason is not None:
            notes = [Note(symbol_span(fifo.op), "the fifo"), *notes_at([earlier], "the first", op)]
            yield scope.rejected(op.head_span(), reason, "", notes)


def _needs_dma(fifo: Fifo) -> str | None:
    options = [field for field in ("repeat_count", "aie_stream") if fifo.op.get(field) is not None]
    options += ["via_DMA"] if flag(fifo.op, "via_DMA") else []
    causes = [f"`{option}`" for option in options]
    causes += ["a layout"] if fifo.layout(PRODUCER) else []
    causes += ["several consumers"] if len(fifo.tiles) > 2 else []
    if not causes:
        return None
    return f"`allocate` keeps a fifo in shared memory, which {fifo.name} cannot be with {causes[0]}"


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
