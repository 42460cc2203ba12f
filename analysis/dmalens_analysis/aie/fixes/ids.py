"""Chooses a descriptor id that nothing else has."""

from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.edit.text import set_attribute
from dmalens_analysis.findings import Fix
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.ids import id_range, static_ids
from dmalens_sim.aie.model.transfers import Transfer


def unused_ids(scope: Scope, transfer: Transfer) -> list[int]:
    """Returns the channel's ids that nothing in the scope names or is given, on any tile that may be this one."""
    key, device = None if transfer.tile is None else transfer.tile.key(), scope.op.parent if scope.trace else scope.op
    used: set[int | None] = set({} if device is None else static_ids(device, scope.target).get(key, {}))
    for other in scope.whole().transfers:
        if key is None or other.tile is None or other.tile.column is None or other.tile.key() == key:
            used.update([other.op.integer("id"), other.op.integer("bd_id")])
            used.update({} if scope.trace is None else scope.trace.ids.get(other.op, {}))
    used.update([op.integer("bd_id") for op in scope.whole().named("aiex.npu.writebd")])
    allowed = id_range(transfer.limits, transfer.channel) if transfer.limits else range(0)
    return [number for number in allowed if number not in used]


def choose_id(scope: Scope, transfer: Transfer) -> list[Fix]:
    """Offers another id. That is unsafe where something else may name the descriptor by its id."""
    free = unused_ids(scope, transfer) if scope.may_offer_fix() else []
    if not free:
        return []
    field, kind = ("id", "i64") if transfer.form is Form.MEMCPY else ("bd_id", "i32")
    scope = scope.whole()
    is_raw = scope.named("aiex.npu.push_queue", "aiex.npu.write32", "aiex.npu.address_patch", "aiex.npu.blockwrite")
    by_number = is_raw or any(one.op.get("next_bd_id") or one.holder.get("out_of_order") for one in scope.transfers)
    edits = [set_attribute(transfer.op, field, f"{free[0]} : {kind}")]
    safe = transfer.form is not Form.STATIC and not by_number
    return [Fix(f"Use descriptor {free[0]}", edits, safe, claims=scope.op)]
