"""Moves the packets that wait for an arbiter, or those that hold it, to one that is free."""

from typing import Final

from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.simulation import Simulated
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.walks import maker, siblings
from dmalens_sim.aie.model.hazards import Hang
from dmalens_sim.aie.model.routes import masters_of
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.outcome import COMPLETED

_ARBITERS: Final = 6
_MOST_EDITS: Final = 16


def fixes_for_arbiter(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    for amsel in _amsels_of(hazard):
        edits: list[Edit] = []
        moved: dict[Op, int] = {}
        culprit: Op | None = amsel
        # The same two streams often meet again in the next switch.
        while culprit is not None and culprit not in moved and len(edits) < _MOST_EDITS:
            used = {moved.get(op, op.integer("arbiterID")) for op in siblings(culprit)}
            free = next((one for one in range(_ARBITERS) if one not in used), None)
            if free is None:
                break
            title = "Move these packets to free arbiters" if moved else f"Move these packets to free arbiter {free}"
            for op in _tied_to(culprit):
                moved[op], written = free, op.get("arbiterID")
                edits += [] if written is None else [Edit(op.span_of(written), str(free))]
            fix = Fix(title, list(edits), safe=True)
            after = simulated.try_fix(fix)
            if after.status == COMPLETED:
                return [fix]
            culprit = _same_op(amsel, _amsels_of(after.hazards[0])) if after.hazards else None
    return []


def _amsels_of(hazard: Hazard) -> list[Op]:
    return hazard.amsels if isinstance(hazard, Hang) else []


def _same_op(near: Op, edited: list[Op]) -> Op | None:
    """Finds the first of these in the file as it is. One digit takes the place of another, so nothing has moved."""
    device = near.enclosing(Aie.DEVICE)
    ops = [] if device is None or not edited else device.descendants()
    return next((op for op in ops if op.start() == edited[0].start()), None)


def _tied_to(amsel: Op) -> list[Op]:
    """An output of a switch belongs to one arbiter, so all that select it must move together."""
    group = [amsel]
    for one in group:
        others = [maker(value) for master in masters_of(one) for value in master.operand_list("amsels")]
        group += [other for other in dict.fromkeys(others) if other is not None and other not in group]
    return group
