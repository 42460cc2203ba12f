"""Picks values to try for the scalar arguments of a sequence: small ones, and those at the edges of its tests."""

from itertools import product
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.run.sequence_steps import SequenceCompiler
from dmalens_sim.model.arithmetic import bits_of, wrap
from dmalens_sim.model.folding import CONSTANTS, Folder
from dmalens_sim.model.hazards import in_prose
from dmalens_sim.model.request import scalar_for

_SMALL: Final = (1, 2, 3, 4, 8)  # The last is enough to overfill any queue.
_HUGE: Final = 3 * 5 * 7 << 22  # Any likely divisor goes into it.
_MOST_TRIALS: Final = 12
_MOST_COMBINATIONS: Final = 4096


def trial_values(sequence: SequenceCompiler, given: dict[str, str]) -> list[dict[Value, int]]:
    """Returns the first values that the assertions allow, and then those with one argument changed."""
    body = sequence.program.op.regions[0].blocks[0]
    scalars = [one for one in body.arguments() if not isinstance(one.type(), ShapedType)]
    known = {one: _given(one, given) for one in scalars if one.definition.name[1:] in given}
    unknown = [one for one in scalars if one not in known and sequence.relevance.keeps(one)]
    conditions = _conditions(sequence)
    ops = sequence.relevance.ops()
    pools = [_candidates(argument, ops, conditions) for argument in unknown]

    def is_allowed(numbers: tuple[int, ...]) -> bool:
        folder = Folder((known | dict(zip(unknown, numbers))).get)  # noqa: B905
        return all(folder.value(condition) != 0 for condition in conditions)

    combinations = zip(range(_MOST_COMBINATIONS), product(*pools))  # noqa: B905
    base = next((numbers for _, numbers in combinations if is_allowed(numbers)), None)
    if not unknown or base is None:
        return []
    rows = [[(*base[:at], number, *base[at + 1 :]) for number in pool] for at, pool in enumerate(pools)]
    rows = [[numbers for numbers in row if is_allowed(numbers)] for row in rows]
    in_turns = [row[at] for at in range(max([len(row) for row in rows])) for row in rows if at < len(row)]
    chosen = sorted(list(dict.fromkeys([base, *in_turns]))[:_MOST_TRIALS])
    return [dict(zip(unknown, numbers)) for numbers in chosen]  # noqa: B905


def _conditions(sequence: SequenceCompiler) -> list[Value | None]:
    ops = sequence.program.op.regions[0].blocks[0].ops
    return [op.operands[0] for op in ops if op.spec.name == "cf.assert" and op.operands]


def is_bounded(sequence: SequenceCompiler, values: dict[Value, int]) -> bool:
    """Returns whether an assertion refuses a huge value of one of the arguments."""
    folders = [Folder((values | {one: _HUGE}).get) for one in values]
    return any(folder.value(condition) == 0 for folder in folders for condition in _conditions(sequence))


def _given(argument: Value, given: dict[str, str]) -> int | None:
    number = scalar_for(argument, [given[argument.definition.name[1:]]])
    return number if isinstance(number, int) else None


def _candidates(argument: Value, ops: list[Op], conditions: list[Value | None]) -> list[int]:
    if bits_of(argument) == 1:
        return [-1, 0]
    derived, edges = set[Value | None]([argument]), list[int]()
    for op in [op for op in ops if op.effect() is Effect.COMPUTE]:
        if not derived.isdisjoint(op.operands):
            derived.update(op.results)
            name, numbers = op.spec.name, [CONSTANTS.value(value) for value in op.operands]
            for number in [number for number in numbers if number is not None]:
                if name == "arith.cmpi" or name.startswith(("arith.min", "arith.max")):
                    edges += [number, number + 1, number - 1]
                elif "div" in name or "rem" in name:
                    edges += [number, 2 * number, 3 * number]
                elif name == "arith.andi":
                    edges += [number + 1, 2 * number + 2]
    is_asserted = not derived.isdisjoint(conditions)
    # With nothing said of it, a count is taken to be positive.
    numbers_tried = [number for number in (*_SMALL, *edges) if number > 0 or (number == 0 and is_asserted)]
    return list(dict.fromkeys([wrap(number, bits_of(argument)) for number in numbers_tried]))


def describe(values: dict[Value, int]) -> str:
    shown = {one: str(number) if bits_of(one) > 1 else "true" if number else "false" for one, number in values.items()}
    return in_prose([f"`{one.definition.name}` is {text}" for one, text in shown.items()])


def summary(conditions: list[str]) -> str:
    """Joins what `describe` gave, and names a lone argument once."""
    if " and " in conditions[0]:
        return f"when {'; when '.join(conditions)}"
    numbers = [condition.rpartition(" ")[2] for condition in conditions]
    listed = f"{', '.join(numbers[:-1])} or {numbers[-1]}" if len(numbers) > 1 else numbers[0]
    return f"when {conditions[0].rpartition(' ')[0]} {listed}"
