from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in, is_stream_end
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.survey import sequences_in
from dmalens_analysis.edit.text import insert_after
from dmalens_analysis.findings import WARNING, Finding, Findings, Fix
from dmalens_analysis.rules._common import reporter
from dmalens_parser.ir import Note
from dmalens_parser.spec import UNKNOWN
from dmalens_parser.symbols import symbol_span
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo, linked
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import flag

_MOST_NOTES: Final = 4


def check(scope: Scope) -> Findings:
    fifos = fifos_in(scope)
    if not fifos or not sequences_in(scope.op) or not _is_read_whole(scope):
        return
    served = {tile.key() for tile in map(scope.tile, scope.named("aie.core")) if tile is not None}
    # A link that is refused still shows what was meant.
    links = scope.named("aie.objectfifo.link")
    read = {op for link in links for op in linked(link, "fifoIns")}
    filled = {op for link in links for op in linked(link, "fifoOuts")}
    by_tile: dict[object, list[tuple[Fifo, int]]] = {}
    for fifo in fifos.values():
        for end, tile in enumerate(fifo.tiles):
            is_linked = fifo.op in filled or bool(fifo.initial) if end == PRODUCER else fifo.op in read
            needs_nobody = is_stream_end(fifo.op, end) or flag(fifo.op, "disable_synchronization")
            lacks_core = tile.kind is TileKind.CORE and bool(served) and tile.key() not in served
            if (tile.kind is TileKind.MEM or lacks_core) and not (is_linked or needs_nobody):
                by_tile.setdefault(tile.key(), []).append((fifo, end))
    for ends in by_tile.values():
        yield _report(scope, ends[0][0].tiles[ends[0][1]], ends)


def _is_read_whole(scope: Scope) -> bool:
    """A half-typed or unknown op may be the link or the core."""
    return all(op.syntax.fault is None and op.spec is not UNKNOWN for op in scope.op.regions[0].entries)


def _report(scope: Scope, tile: Tile, ends: list[tuple[Fifo, int]]) -> Finding:
    inputs, outputs = ([fifo for fifo, end in ends if (end == PRODUCER) == sends] for sends in (False, True))
    faults = [f"nothing {verb} {side[0].name}" for verb, side in (("reads", inputs), ("fills", outputs)) if side]
    is_forward = len(inputs) == len(outputs) == 1
    advice = "add an `aie.objectfifo.link`" if tile.kind is TileKind.MEM else "give the tile a core, or link its fifos"
    notes = [Note(symbol_span(fifo.op), "nor is this served there") for fifo, _ in ends[1 : _MOST_NOTES + 1]]
    finding = Finding(
        WARNING, symbol_span(ends[0][0].op), f"on {tile.describe()}, {' and '.join(faults)}", notes, advice
    )
    if is_forward and not inputs[0].op.syntax.generic:
        source, dest = (fifo.name.strip("`") for fifo in (inputs[0], outputs[0]))
        edit = insert_after(scope.file, ends[-1][0].op, [f"aie.objectfifo.link [{source}] -> [{dest}]([] [])"])
        finding.fixes = [Fix(f"Link {inputs[0].name} to {outputs[0].name}", [edit], safe=False)]
    return finding


_GOOD: Final = examples.loopback()

RULE: Final = AieRule(
    code="unserved-fifo",
    summary="An end of a fifo with no link and no core.",
    severity="warning",
    explanation="""
The compiler accepts it, and the fifo then stays empty, or fills and stops. A mem tile has no core, so only a link or
initial values serve an end there. A device with no sequence is let be, as its host code may do anything. In a device
with no core at all, only the ends that a run moves data through are reported. Where the simulator shows that a wait
hangs on the end, `deadlock` reports it instead. It also reports a core that waits for ever on a tile that has flows
and no DMA program.
""",
    bad=_GOOD.replace("  aie.objectfifo.link [@in] -> [@out]([] [])\n", ""),
    good=_GOOD,
    on_hardware=check,
    on_outcome=reporter(AieKind.UNSERVED),
)
