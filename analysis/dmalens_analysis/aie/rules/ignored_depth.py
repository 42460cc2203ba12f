from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import INFO, Finding
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.model.hazards import counted


def check(scope: Scope) -> list[Finding]:
    fifos, budgets = fifos_in(scope), scope.budgets()
    findings: list[Finding] = []
    for fifo in [fifo for fifo in fifos.values() if fifo.is_in_shared_memory() is False]:
        ends = [end for end, tile in enumerate(fifo.tiles) if tile.kind is not TileKind.SHIM]
        real = {end: budgets.objects.get((fifo.op, end), fifo.depths[end]) for end in ends if budgets is not None}
        # A single depth that serves one end has to be written for the linked one too.
        is_used = not fifo.listed and fifo.depths[PRODUCER] in real.values()
        ignored = [end for end in real if real[end] < fifo.depths[end] and not (end in fifo.links and is_used)]
        findings += [_finding(fifo, end, real[end]) for end in ignored[:1]]
    return findings


def _finding(fifo: Fifo, end: int, objects: int) -> Finding:
    link = fifo.links.get(end)
    message = f"{fifo.name_at(end)} gets {counted(objects, 'object')}, not {fifo.depths[end]}"
    if link is not None:
        cause, advice = f"a link has one pool, which {link.owner.name} sizes", f"change the depth of {link.owner.name}"
    else:
        cause = "a core gets one more than it acquires at once"
        advice = "" if end == PRODUCER else "a list of depths, one for each end, is taken as it is for a consumer"
    return Finding(INFO, at(fifo.op, "elemNumber"), f"{message}: {cause}", advice=advice)


_CONSUMER: Final = examples.consumer(examples.ACQUIRE, examples.RELEASE)

RULE: Final = AieRule(
    code="ignored-depth",
    summary="A fifo that gets fewer objects than its depth says.",
    severity="info",
    explanation="""
Where a core sends or receives a fifo by DMA, the compiler gives it one object more than it acquires at once, whatever
single depth is declared. The fifos of a link share one pool, which only one of them sizes. Raising such a depth changes
nothing. `dmalens tune` writes depths that count.
""",
    bad=_CONSUMER.replace("2 : i32", "4 : i32"),
    good=_CONSUMER.replace("2 : i32", "[2 : i32, 4 : i32]"),
    on_hardware=check,
)
