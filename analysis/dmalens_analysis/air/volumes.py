"""How much a transfer moves, as far as constants say. The editor cannot wait for a run."""

from itertools import product
from math import prod
from typing import Final

from dmalens_parser.dialects.air.effects import Air, sides_of
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import element_size, memref_type
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors, function_around
from dmalens_sim.air.bundles import Bundle, sends_of
from dmalens_sim.air.sides import padded_count, padding_of
from dmalens_sim.model.arithmetic import trip_count
from dmalens_sim.model.folding import CONSTANTS, Iteration, Numbers, all_known

_MOST_POINTS: Final = 256
_BRANCHES: Final = (Effect.IF, Effect.AFFINE_IF)


def elements_of(op: Op, field: str, numbers: Numbers = CONSTANTS) -> int | None:
    found, sizes = memref_type(op.operand(field)), all_known(numbers.listed(op, f"{field}_sizes"))
    if found is None or sizes is None:
        return None
    return padded_count(sizes, padding_of(op, field)) if sizes else found.element_count()


def bytes_of(op: Op, numbers: Numbers = CONSTANTS) -> int | None:
    for field in sides_of(op):
        found, count = memref_type(op.operand(field)), elements_of(op, field, numbers)
        if found is not None and count is not None and element_size(op, found):
            return count * element_size(op, found)
    return None


def points_of(grid: Op) -> list[range] | None:
    found: list[range] = []
    for at in range(len(grid.items("upper"))):
        first, end, step = CONSTANTS.bounds(grid, at)
        if first is None or end is None or step is None or not 0 <= (trip_count(first, end, step) or 0) < 1 << 62:
            return None
        found.append(range(first, end, max(step, 1)))
    return found


def _at_one_point(op: Op, around: list[Op], ids: dict[Value, int]) -> int | None:
    iteration = Iteration(ids)
    is_reached = iteration.reaches(op)
    factors = all_known([bytes_of(op, iteration), *(iteration.trips(one) for one in around if one.spec.loop)])
    # What was worked out from the first value of some other counter need not hold for the rest.
    if is_reached is None or not set(iteration.counters) <= set(ids):
        return None
    return 0 if not is_reached else None if factors is None else prod(factors)


def _total_of(op: Op) -> int | None:
    """Returns the bytes of all its instances and iterations. A branch may pick some of the cores."""
    around = ancestors(op, function_around(op))
    if not all(one.spec.grid or one.spec.loop or one.spec.runs_once or one.effect() in _BRANCHES for one in around):
        return None
    is_picked = any(one.effect() in _BRANCHES for one in around)
    ids: dict[Value, range] = {}
    copies = 1
    for grid in [one for one in around if one.spec.grid]:
        points = points_of(grid)
        if points is None:
            return None
        if is_picked and grid.effect() is not Air.LAUNCH:
            ids |= dict(zip(grid.regions[0].blocks[0].arguments(), points, strict=False))
        else:
            copies *= prod(map(len, points))
    if prod(map(len, ids.values())) > _MOST_POINTS:
        return None
    each = all_known([_at_one_point(op, around, dict(zip(ids, one, strict=True))) for one in product(*ids.values())])
    return None if each is None else copies * sum(each)


def balance_of(bundle: Bundle, users: list[Op]) -> tuple[int, int] | None:
    """Returns the bytes that arrive in all its slots, and those that its gets take."""
    totals = all_known([_total_of(op) for op in users])
    if totals is None or len({function_around(op) for op in users}) > 1:
        return None
    sent = sum(one * sends_of(op, bundle) for op, one in zip(users, totals, strict=True) if op.effect() is Air.PUT)
    return sent * bundle.fan_out(), sum(one for op, one in zip(users, totals, strict=True) if op.effect() is Air.GET)
