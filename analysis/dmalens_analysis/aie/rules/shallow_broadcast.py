import re
from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding
from dmalens_parser.ir import Note
from dmalens_parser.symbols import symbol_span
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.targets import TileKind


def check(scope: Scope) -> list[Finding]:
    fifos = [fifo for fifo in fifos_in(scope).values() if not fifo.listed]
    if all(fifo.repeats < 2 for fifo in fifos):
        return []
    # Numbered fifos of one name, type and depth are the parts of one broadcast.
    parts: dict[object, list[Fifo]] = {}
    for fifo in fifos:
        if len(fifo.tiles) > 2:
            stem = re.sub(r"_\d+$", "", fifo.op.string("sym_name") or "")
            parts.setdefault((stem, fifo.type.text, fifo.depths[PRODUCER], fifo.repeats), []).append(fifo)
    findings: list[Finding] = []
    for group in parts.values():
        consumers, depth = {tile.key() for fifo in group for tile in fifo.tiles[1:]}, group[0].depths[PRODUCER]
        cyclic = [one for fifo in group for one in _on_a_cycle_with(fifo, fifos)]
        repeated = max(cyclic, key=lambda one: one.repeats, default=None)
        if repeated is not None and repeated.repeats > 1 and 0 < 2 * depth < len(consumers) * repeated.repeats:
            demand = f"{len(consumers)} consumers x {repeated.repeats} repeats"
            needs = f"needs {demand} objects under way, and depth {depth} allows {2 * depth}"
            message = f"{group[0].name} is broadcast in a cycle that {needs}"
            advice = f"the compiler's liveness check wants a depth of {-(-len(consumers) * repeated.repeats // 2)}"
            notes = [Note(at(repeated.op, "repeat_count"), "the repeat")]
            findings.append(Finding(WARNING, symbol_span(group[0].op), message, notes, advice))
    return findings


def _on_a_cycle_with(broadcast: Fifo, fifos: list[Fifo]) -> list[Fifo]:
    """Returns the fifos by which its consumers lead back to its producer, itself included."""
    after = _closure({tile.key() for tile in broadcast.tiles[1:]}, fifos, True)
    before = _closure({broadcast.tiles[PRODUCER].key()}, fifos, False)
    onward = [fifo for fifo in fifos if fifo.tiles[PRODUCER].key() in after]
    return [fifo for fifo in onward if any(tile.key() in before for tile in fifo.tiles[1:])]


def _closure(tiles: set[object], fifos: list[Fifo], forwards: bool) -> set[object]:
    steps = [(fifo.tiles[PRODUCER], tile) for fifo in fifos for tile in fifo.tiles[1:]]
    steps = [
        step if forwards else (step[1], step[0]) for step in steps if TileKind.SHIM not in (step[0].kind, step[1].kind)
    ]
    while more := {to.key() for start, to in steps if start.key() in tiles} - tiles:
        tiles |= more
    return tiles


def _program(depth: int) -> str:
    tiles = ["%mem = aie.tile(0, 1)", *[f"%core{row} = aie.tile(0, {row})" for row in (2, 3, 4, 5)]]
    out = examples.fifo("weights", "%mem -> %core2, %core3, %core4, %core5", f"{depth} : i32")
    return examples.device(*tiles, out, examples.fifo("sums", "%core2 -> %mem", attributes="{repeat_count = 2 : i32}"))


RULE: Final = AieRule(
    code="shallow-broadcast",
    summary="A broadcast in a cycle of fifos that is too shallow for the cycle's repeats.",
    severity="warning",
    explanation="""
Where a broadcast's consumers lead back to its producer and a fifo on the way repeats its objects, the compiler's
liveness pass wants twice the depth to cover the number of consumers times the repeat count. That is a rule of thumb
for one pattern. With the cores in the file, the simulator says whether the design really hangs.
""",
    bad=_program(2),
    good=_program(4),
    on_hardware=check,
)
