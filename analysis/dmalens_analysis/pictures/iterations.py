"""Chooses the iteration in which a transfer inside loops is drawn."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from dmalens_analysis.pictures.places import Data
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors
from dmalens_sim.model.folding import Iteration
from dmalens_sim.model.hazards import in_prose

# An offset that moves with a loop is furthest out at one of its ends, where a pipeline's guards leave out a few.
_AT_EACH_END = 3
_MOST_TRIED = 300


class Given(NamedTuple):
    arguments: dict[Value, int]
    seeks_overrun: bool  # That takes many times as long as one picture.


def _iterations(loops: list[Op], given: dict[Value, int]) -> Iterator[dict[Value, int]]:
    """`loops` has the outermost first, as the bounds of the others may depend on it."""
    if not loops:
        yield given
        return
    counters, (lower, upper, step) = loops[0].regions[0].blocks[0].arguments(), Iteration(given).bounds(loops[0])
    if not counters or counters[0] in given or lower is None or upper is None or step is None or step < 1:
        yield from _iterations(loops[1:], given)
        return
    counts = range(lower, upper, step)
    for count in dict.fromkeys([*counts[:_AT_EACH_END], *counts[-_AT_EACH_END:]]):
        yield from _iterations(loops[1:], given | {counters[0]: count})


def drawn(op: Op, given: Given, draw: Callable[[Iteration], list[Data]]) -> list[Data]:
    """Returns the sides as an iteration has them that overruns, or else the first that gets to the op."""
    loops = [one for one in ancestors(op)[::-1] if one.effect() in (Effect.FOR, Effect.AFFINE_FOR) and one.regions]
    first: list[Data] | None = None
    for values in islice(_iterations([one for one in loops if one.regions[0].blocks], given.arguments), _MOST_TRIED):
        is_reached = Iteration(values).reaches(op)
        if is_reached is False or (first is not None and is_reached is None):
            continue
        iteration = Iteration(values)
        sides = draw(iteration)
        if not given.seeks_overrun or not iteration.counters or any(side.get("overrun") for side in sides):
            return sides
        first = first or sides
    return first or draw(Iteration(given.arguments))


def iteration_notes(iteration: Iteration) -> list[str]:
    counters = [f"`{value.name()}` is {count:,}" for value, count in iteration.counters.items()]
    return [f"This is the iteration in which {in_prose(counters)}."] if counters else []
