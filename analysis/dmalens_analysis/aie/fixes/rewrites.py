"""Fixes for a descriptor that the simulator saw overwritten. Each is offered only if it then no longer is."""

from typing import Final

from dmalens_analysis.aie.fixes.frees import moved_below
from dmalens_analysis.aie.fixes.ids import choose_id
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.findings import Fix
from dmalens_analysis.simulation import Simulated
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.tasks import configures_of, task_name
from dmalens_sim.aie.queues.events import Trace
from dmalens_sim.model.hazards import Hazard

_MOST_TRIED: Final = 4


def fixes_for_rewrite(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    """Each try is a whole simulation, so only the first few hazards get any."""
    before = _rewrites(simulated.outcome.hazards)
    if hazard not in before[:_MOST_TRIED]:
        return []
    is_memcpy = hazard.op.effect() is Aie.MEMCPY
    for fix in (_other_id(simulated, hazard.op) if is_memcpy else _later_frees(simulated, hazard))[:_MOST_TRIED]:
        after = simulated.try_fix(fix)
        if simulated.is_mended(after) and len(_rewrites(after.hazards)) < len(before):
            return [fix]
    return []


def _rewrites(hazards: list[Hazard]) -> list[Hazard]:
    return [hazard for hazard in hazards if hazard.kind is AieKind.REWRITTEN]


def _other_id(simulated: Simulated, memcpy: Op) -> list[Fix]:
    entry, target = simulated.outcome.entry, target_in(simulated.file, memcpy)
    scope = None if target is None else Scope(simulated.file, entry, target, entry.descendants(), Trace())
    if scope is None or scope.configures:  # which ids those get is not known here
        return []
    return [fix for transfer in scope.transfers if transfer.op is memcpy for fix in choose_id(scope, transfer)]


def _later_frees(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    push = hazard.notes[0].span.op
    tasks, ops = configures_of(push), siblings(push)
    free = next((op for op in ops if op.effect() is Aie.FREE and tasks and configures_of(op) == tasks), None)
    if free is None:
        return []
    moves = [moved_below(simulated.file, free, wait) for wait in ops if wait.effect() in (Aie.AWAIT, Aie.WAIT)]
    return [Fix(f"Free {task_name(free)} after the wait for it", edits, safe=False) for edits in moves if edits]
