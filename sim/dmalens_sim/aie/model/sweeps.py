"""All that a transfer visits: over its runs, and over the constant loops that move its offset."""

from dmalens_parser.ir import Op
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.tasks import own_repeat, task_repeat
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.folding import CONSTANTS, all_known
from dmalens_sim.model.linear import ZERO, Linear, variable
from dmalens_sim.model.patterns import Pattern
from dmalens_sim.model.sizes import Sizes


class Sweep:
    def __init__(self, walk: Pattern, loops: list[Op]) -> None:
        self.walk = walk
        self.loops = loops  # the walk's first dimensions, one for each


def runs_of(transfer: Transfer, starts: list[Op]) -> int | None:
    """Returns how often the descriptor runs before it is written anew. None if that is not known, or has no end."""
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
    inner, outer, sizes = transfer.inner(), transfer.outer(), Sizes()
    offset = _linear_offset(transfer, sizes)
    if inner is None or offset is None or any(size < 1 for size, _ in outer + inner):
        return None
    if len(outer) == 1 and runs is not None and runs < outer[0][0]:
        current = transfer.iteration.get("current", 0)
        offset = offset.shifted(current * outer[0][1])
        outer = [(max(min(runs, outer[0][0] - current), 1), outer[0][1])]
    loops: list[Op] = []
    for around in ancestors(transfer.holder):
        if not offset.terms:
            break
        trips, (lower, _, step) = CONSTANTS.trips(around), CONSTANTS.bounds(around)
        if not trips or lower is None or step is None or not sizes.loops(around):
            return None  # Whether the transfer runs in every iteration is not known.
        counter = sizes.loops(around)[0].counter
        factor = offset.terms.get(counter, 0)
        if factor:
            offset = offset.minus(variable(counter).shifted(-lower).times(factor))
            loops.insert(0, around)
            outer = [(trips, factor * step), *outer]
    if offset.terms:
        return None
    # A static descriptor stops when it has moved its length.
    if transfer.form is Form.STATIC and not transfer.padding and 0 < (transfer.length or 0) < Pattern(0, inner).count():
        inner = Pattern(0, inner).resized(transfer.length or 0)
    return Sweep(Pattern(offset.constant, outer + inner), loops)


def induction_at(loop: Op, trip: int) -> str:
    lower, _, step = CONSTANTS.bounds(loop)
    return f"`{loop.regions[0].blocks[0].arguments()[0].definition.name}` = {(lower or 0) + trip * (step or 1)}"


def _linear_offset(transfer: Transfer, sizes: Sizes) -> Linear | None:
    op = transfer.op
    if transfer.offset is not None:
        return Linear(transfer.offset)
    if op.get("offset") is not None:
        return sizes.number(op, op.get("offset"))
    offsets, strides = sizes.numbers(op, "offsets"), all_known(transfer.strides)
    if op.get("x") is not None or not strides or len(offsets) != len(strides):
        return None
    total = ZERO
    for level, offset in enumerate(offsets):
        total = total.plus(offset.times(strides[level]))
    return total
