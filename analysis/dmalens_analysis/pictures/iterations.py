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


def _iterations(counters: list[Value], given: dict[Value, int]) -> Iterator[dict[Value, int]]:
    """`counters` has the outermost first, as the bounds of the others may depend on it."""
    if not counters:
        yield given
        return
    counter = counters[0]
    assert counter.block is not None
    lower, upper, step = Iteration(given).bounds(counter.block.region.owner, counter.index)
    if counter in given or lower is None or upper is None or step is None or step < 1:
        yield from _iterations(counters[1:], given)
        return
    counts = range(lower, upper, step)
    for count in dict.fromkeys([*counts[:_AT_EACH_END], *counts[-_AT_EACH_END:]]):
        yield from _iterations(counters[1:], given | {counter: count})


def _counters(loop: Op) -> list[Value]:
    count = len(loop.items("upper")) if loop.spec.grid else int(loop.effect() in (Effect.FOR, Effect.AFFINE_FOR))
    return [value for region in loop.regions[:1] for block in region.blocks[:1] for value in block.arguments()[:count]]


def drawn(op: Op, given: Given, draw: Callable[[Iteration], list[Data]]) -> list[Data]:
    """Returns the sides as an iteration has them that overruns, or else the first that gets to the op."""
    counters = [counter for loop in ancestors(op)[::-1] for counter in _counters(loop)]
    first: list[Data] | None = None
    for values in islice(_iterations(counters, given.arguments), _MOST_TRIED):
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
