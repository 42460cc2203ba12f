"""All that a transfer visits: over its runs, and over the constant loops that move its offset."""

from typing import Final

from dmalens_parser.attributes import Attr, Use
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.design import items
from dmalens_sim.aie.model.tasks import own_repeat, task_repeat
from dmalens_sim.aie.model.transfers import Form, Transfer, constant_of
from dmalens_sim.model.arithmetic import constant_field, constant_value
from dmalens_sim.model.walks import Dimensions, Walk

_MAX_TERMS: Final = 64
_KEEPS_VALUE: Final = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci")

Linear = dict[Value | None, int]  # the factor of each induction value, and under None the constant


class Sweep:
    def __init__(self, walk: Walk, loops: list[Op]) -> None:
        self.walk = walk
        self.loops = loops  # the walk's first dimensions, one for each


def runs_of(transfer: Transfer, starts: list[Op]) -> int | None:
    """How often the descriptor runs before it is written anew. None if that is not known, or has no end."""
    holder = transfer.holder
    if transfer.form is Form.MEMCPY:
        return transfer.sizes[0] if transfer.sizes else None
    if transfer.form is Form.STATIC:
        return None if transfer.chain is None or transfer.chain.is_ring else (holder.integer("repeat_count") or 0) + 1
    runs = 0
    for start in starts:
        count = (own_repeat(start) or task_repeat(holder)).count
        if count is None or start.parent is not holder.parent or start.get("repeat_parameter") is not None:
            return None
        runs += count + 1
    return runs or None


def sweep_of(transfer: Transfer, runs: int | None) -> Sweep | None:
    inner, offset = transfer.inner(), _linear_offset(transfer)
    if inner is None or offset is None or any(size < 1 for size, _ in transfer.outer() + inner):
        return None
    outer = transfer.outer()
    start, loops, steps = offset.pop(None, 0), list[Op](), list[tuple[int, int]]()
    if len(outer) == 1 and runs is not None and runs < outer[0][0]:
        current = transfer.iteration.get("current", 0)
        start += current * outer[0][1]
        outer = [(max(min(runs, outer[0][0] - current), 1), outer[0][1])]
    around = transfer.holder.parent
    while offset and around is not None:
        bounds = _bounds(around)
        if bounds is None:
            return None  # whether it runs in every iteration is not known
        factor = offset.pop(around.regions[0].blocks[0].arguments()[0], 0)
        if factor:
            start += factor * bounds[0]
            loops.insert(0, around)
            steps.insert(0, (bounds[2], factor * bounds[1]))
        around = around.parent
    return None if offset else Sweep(Walk(start, steps + outer + _as_far_as_it_goes(transfer, inner)), loops)


def _as_far_as_it_goes(transfer: Transfer, inner: Dimensions) -> Dimensions:
    """A static descriptor stops when it has moved its length. A part of a last step is left out."""
    length = transfer.length
    if transfer.form is not Form.STATIC or transfer.padding or length is None or length < 1:
        return inner
    while len(inner) > 1 and Walk(0, inner[1:]).count() > length:
        inner = inner[1:]
    return [(min(inner[0][0], length // Walk(0, inner[1:]).count()), inner[0][1]), *inner[1:]]


def induction_at(loop: Op, trip: int) -> str:
    bounds = _bounds(loop) or (0, 1, 1)
    return f"`{loop.regions[0].blocks[0].arguments()[0].definition.name}` = {bounds[0] + trip * bounds[1]}"


def _bounds(loop: Op) -> tuple[int, int, int] | None:
    """The first value, the step and the trips of a loop that is sure to run."""
    if loop.effect() is not Effect.FOR or not loop.regions or not loop.regions[0].blocks[0].arguments():
        return None
    lower, upper, step = (constant_field(loop, field) for field in ("lower", "upper", "step"))
    if lower is None or upper is None or step is None or step < 1 or upper <= lower:
        return None
    return lower, step, -((lower - upper) // step)


def _linear_offset(transfer: Transfer) -> Linear | None:
    op = transfer.op
    if transfer.offset is not None:
        return {None: transfer.offset}
    terms: list[tuple[Attr, int | None]] = []
    written = op.get("offset")
    if written is not None:
        terms = [(written, 1)]
    elif op.get("x") is None and len(items(op, op.get("offsets"))) == len(transfer.strides):
        terms = [(attr, transfer.strides[level]) for level, attr in enumerate(items(op, op.get("offsets")))]
    total: Linear = {None: 0}
    pending: list[tuple[Value | None, int]] = []
    for attr, factor in terms:
        if factor is None:
            return None
        if isinstance(attr, Use):
            pending.append((op.operands[attr.slot], factor))
        else:
            total[None] += (constant_of(op, attr) or 0) * factor
    return _expand(total, pending) if terms else None


def _expand(total: Linear, pending: list[tuple[Value | None, int]]) -> Linear | None:
    for _ in range(_MAX_TERMS):
        if not pending:
            return {key: factor for key, factor in total.items() if factor}
        value, factor = pending.pop()
        if value is None:
            return None
        op, number = value.owner, constant_value(value)
        if number is not None or not value.is_result:
            key = value if number is None else None
            total[key] = total.get(key, 0) + factor * (1 if number is None else number)
        elif op.spec.name in _KEEPS_VALUE and op.operands:
            pending.append((op.operands[0], factor))
        elif op.spec.name in ("arith.addi", "arith.subi") and len(op.operands) == 2:
            pending += [(op.operands[0], factor), (op.operands[1], factor if op.spec.name == "arith.addi" else -factor)]
        elif op.spec.name == "arith.muli" and len(op.operands) == 2:
            numbers = [None if one is None else constant_value(one) for one in op.operands]
            known = 0 if numbers[0] is not None else 1
            scale = numbers[known]
            if scale is None:
                return None
            pending.append((op.operands[1 - known], factor * scale))
        else:
            return None
    return None
