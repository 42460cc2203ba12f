"""Moves the packets that wait for an arbiter, or those that hold it, to one that is free."""

from typing import Final

from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.simulation import Simulated
from dmalens_parser.ir import Op
from dmalens_parser.walks import maker, siblings
from dmalens_sim.aie.model.hazards import Hang
from dmalens_sim.aie.model.routes import masters_of
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.outcome import COMPLETED

_ARBITERS: Final = 6


def fixes_for_arbiter(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    for amsel in hazard.amsels if isinstance(hazard, Hang) else []:
        used = {op.integer("arbiterID") for op in siblings(amsel)}
        free, group = next((one for one in range(_ARBITERS) if one not in used), None), _tied_to(amsel)
        written = [(op, op.get("arbiterID")) for op in group]
        edits = [Edit(op.span_of(attr), str(free)) for op, attr in written if attr is not None]
        fix = Fix(f"Move these packets to arbiter {free}, which is free", edits, safe=True)
        if free is not None and simulated.try_fix(fix).status == COMPLETED:
            return [fix]
    return []


def _tied_to(amsel: Op) -> list[Op]:
    """An output of a switch belongs to one arbiter, so all that select it must move together."""
    group = [amsel]
    for one in group:
        others = [maker(value) for master in masters_of(one) for value in master.operand_list("amsels")]
        group += [other for other in dict.fromkeys(others) if other is not None and other not in group]
    return group
