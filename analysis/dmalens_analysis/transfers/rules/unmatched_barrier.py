from typing import Final

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import VECTOR, function, start, wait
from dmalens_analysis.transfers.rules._following import follower
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Region
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors, function_around
from dmalens_sim.model.folding import Folder
from dmalens_sim.model.hazards import counted, note
from dmalens_sim.transfers.hazards import TransferKind

_BARRIER: Final = "quidditch_snitch.barrier"
_COMPUTE_CORES: Final = 8


def check(part: Part) -> list[Finding]:
    barriers = [] if part.unit.problems else part.ops(Dma.BARRIER)
    findings: list[Finding] = []
    judged: set[Op] = set()
    for barrier in barriers:
        for around in ancestors(barrier, function_around(barrier)):
            if around in judged:
                break
            judged.add(around)
            counts = [_barriers_in(around, _on_core(core)) for core in range(_COMPUTE_CORES)]
            known = [count for count in counts if count is not None]
            if len(known) == len(counts) and min(known) < max(known):
                findings.append(_finding(barrier, around, known))
                break
    # Two branches may make up for each other.
    return [finding for finding in findings if _differs(function_around(finding.span.op))]


def _differs(function: Op) -> bool:
    totals = {_sum(function.regions[0], _on_core(core)) for core in range(_COMPUTE_CORES)}
    return len(totals) > 1 or None in totals


def _on_core(index: int) -> Folder:
    """Folds the values that follow from constants and from which core it is."""
    return Folder(lambda value: index if value.owner.spec.name == "quidditch_snitch.compute_core_index" else None)


def _barriers_in(op: Op, core: Folder) -> int | None:
    """Returns how many the core meets in the op. None if that is not known."""
    if not any(inner.effect() is Dma.BARRIER for inner in op.descendants()):
        return int(op.effect() is Dma.BARRIER)
    if op.effect() is Effect.IF:
        holds = core.field(op, "condition")
        if holds is None:
            return None
        taken = 0 if holds else 1
        return _sum(op.regions[taken], core) if taken < len(op.regions) else 0
    trips, each = core.trips(op), _sum(op.regions[0], core)
    return None if trips is None or each is None else trips * each


def _sum(region: Region, core: Folder) -> int | None:
    total = 0
    for op in region.entries:
        count = _barriers_in(op, core)
        if count is None:
            return None
        total += count
    return total


def _finding(barrier: Op, around: Op, counts: list[int]) -> Finding:
    most, fewest = counts.index(max(counts)), counts.index(min(counts))
    message = (
        f"compute core {most} meets {counted(counts[most], 'barrier')} here, but core {fewest} meets {counts[fewest]}"
    )
    notes = [note(around, "this depends on `compute_core_index`")]
    return Finding(ERROR, barrier.head_span(), message, notes, "move the barrier out, to where every core reaches it")


def _program(for_compute: list[str]) -> str:
    arguments = f"%a: {VECTOR}, %b: {VECTOR}"
    dma = function(arguments, start("%t", "%a", "%b"), wait("%t"), _BARRIER).replace("@example", "@example$dma")
    return f"{function(arguments, *for_compute)}\n{dma}"


RULE: Final = Rule(
    code="unmatched-barrier",
    summary="A barrier that some core of a Snitch cluster never reaches.",
    severity="error; warning if it takes certain inputs",
    explanation="""
A barrier holds each core until all have reached one. A function `@f` and its twin `@f$dma`, which the DMA core runs,
are therefore run side by side, and must meet the same number of barriers. So must the compute cores among themselves:
a barrier must not lie in a branch or loop that depends on `compute_core_index`.
""",
    bad=_program([]),
    good=_program([_BARRIER]),
    on_part=check,
    on_file=follower(TransferKind.BARRIER),
)
