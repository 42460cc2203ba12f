"""Fixes for a hang. Each is offered only if the simulator finds that the edited design completes."""

from typing import Final

from dmalens_analysis.aie.fixes.depths import depth_edits
from dmalens_analysis.edit.text import copy_with, insert_after, insert_before, remove_op
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.simulation import Simulated
from dmalens_parser.attributes import ArrayAttr, IntAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in
from dmalens_sim.aie.model.hazards import Hang
from dmalens_sim.aie.model.tasks import configures_of, task_name
from dmalens_sim.model.hazards import Hazard, Kind

_MAX_POOLS_TRIED: Final = 3
_MAX_DEPTH: Final = 48
_WAITS: Final = (Aie.AWAIT, Aie.WAIT)
_STARTS: Final = (Aie.START, Aie.MEMCPY, Aie.CONFIGURE_AND_START)
_SET_UP: Final = (Aie.CONFIGURE, Effect.CONSTANT, Effect.COMPUTE)


def fixes_for(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    if not isinstance(hazard, Hang) or hazard.kind is not Kind.DEADLOCK:
        return []  # letting a full queue drain would only make the loss of a push a matter of timing
    fix = _reorder(simulated, hazard.op, hazard.late_starts[0]) if hazard.late_starts else None
    for fifo, end, objects in list(dict.fromkeys(hazard.tight_pools))[:_MAX_POOLS_TRIED]:
        fix = fix or _deepen(simulated, fifo, end, objects, False) or _deepen(simulated, fifo, end, objects, True)
    return [] if fix is None else [fix]


def _with_depth(fifo: Op, end: int, depth: int, as_list: bool) -> Fix | None:
    written, title = fifo.get("elemNumber"), f"Raise the depth of `@{fifo.string('sym_name')}` to {depth}"
    tile = [fifo.operand("producer"), *fifo.operand_list("consumers")][end]
    at_end = f"{title} on `{tile.definition.name}`" if tile is not None else title
    if isinstance(written, ArrayAttr) and end < len(written.items) and not as_list:
        return Fix(at_end, [Edit(fifo.span_of(written.items[end]), str(depth))], safe=True)
    if not isinstance(written, IntAttr) or (depth <= written.value and not as_list):
        return None
    if not as_list:
        return Fix(title, [Edit(fifo.span_of(written), str(depth))], safe=True)
    # On a core, a single depth is overruled by the largest acquire. A list is not.
    depths = [depth if index == end else written.value for index in range(len(fifo.operand_list("consumers")) + 1)]
    return Fix(at_end, depth_edits(fifo, depths), safe=True)


def _deepen(simulated: Simulated, fifo: Op, end: int, objects: int, as_list: bool) -> Fix | None:
    """Returns the fix with the least depth that completes and fits."""
    for depth in range(objects + 1, _MAX_DEPTH + 1):
        fix = _with_depth(fifo, end, depth, as_list)
        if fix is None and (as_list or not isinstance(fifo.get("elemNumber"), IntAttr)):
            break
        verdict = None if fix is None else simulated.try_fix(fix)
        if verdict is not None and simulated.is_mended(verdict):
            return fix
        if verdict is not None and not _is_still_tight(verdict.hazards, fifo, end, depth, verdict.fits):
            break
    return None


def _is_still_tight(hazards: list[Hazard], fifo: Op, end: int, depth: int, fits: bool) -> bool:
    """Returns whether the same pool, at its new depth, is still in the way."""
    wanted = (fifo.string("sym_name"), end, depth)
    tight = [pool for one in hazards if isinstance(one, Hang) for pool in one.tight_pools]
    return fits and any((op.string("sym_name"), at, objects) == wanted for op, at, objects in tight)


def _reorder(simulated: Simulated, blocked: Op, start: Op) -> Fix | None:
    file, block, anchor = simulated.file, start.block, ancestor_in(start.block, blocked)
    if block is None or anchor is None or anchor.index > start.index:
        return None
    later = [op for op in block.ops if op.index > anchor.index]
    # The start, or all the starts up to the wait that follows it.
    stop = next(
        (op.index for op in later if op.index > start.index and op.effect() in _WAITS), len(block.region.entries)
    )
    last = [op for op in later if op.effect() in _STARTS and op.index < stop][-1:]
    for final in dict.fromkeys([start, *last]):
        name = task_name(final) if configures_of(final) else "the transfer"
        if anchor.effect() in _WAITS:
            edits = [remove_op(file, anchor), insert_after(file, final, [copy_with(file, anchor, [])])]
            place = f"the start of {name}" if final.effect() in _STARTS else "the op that sets the lock"
            fix = Fix(f"Move this wait below {place}", edits, safe=False)
        else:
            moved = [op for op in later if op.index <= final.index and op.effect() in _STARTS + _SET_UP]
            edits = [insert_before(file, anchor, [copy_with(file, op, []) for op in moved])]
            title = f"Start {name} earlier" if final is start else f"Start the transfers up to {name} earlier"
            fix = Fix(title, edits + [remove_op(file, op) for op in moved], safe=False)
        if simulated.is_mended(simulated.try_fix(fix)):
            return fix
    return None
