"""Values that are only known at run time.

They stay symbolic until control flow depends on one. Then the input gets a
number, which holds for the rest of the run. So every run is one that real
inputs produce, and two loops over the same `%n` always agree.
"""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Value
from dmalens_sim.engine.affine import Apply
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.program import Compute
from dmalens_sim.model.arithmetic import bits_of, compute, wrap

_MAX_TERM_SIZE: Final = 64

# Enough iterations to overfill any queue.
MANY: Final = 8


class Term:
    def __init__(self, size: int) -> None:
        self.size = size

    def evaluate(self) -> int | None:
        raise NotImplementedError

    def key(self) -> object:
        """Returns something that is equal for two terms that will be decided alike."""
        raise NotImplementedError


class Input(Term):
    """An argument, which the host is free to choose, or a result that dmalens cannot compute."""

    def __init__(self, value: Value | None, free: bool) -> None:
        super().__init__(1)
        self.value = value
        self.free = free
        self.bits = bits_of(value)
        self.number: int | None = None

    def evaluate(self) -> int | None:
        return self.number

    def key(self) -> object:
        return self.value, self.number

    def describe(self) -> str:
        name = self.value.definition.name if self.value else "?"
        shown = self.number if self.bits > 1 else "true" if self.number else "false"
        return f"`{name}` is {shown}"


class Computed(Term):
    """The first result of a step that computes it from other terms and from numbers."""

    def __init__(self, step: Compute | Apply, operands: list[object], size: int) -> None:
        super().__init__(size)
        self.step = step
        self.operands = operands

    def evaluate(self) -> int | None:
        step, numbers = self.step, numbers_of(self.operands)
        if numbers is None:
            return None
        return compute(step.op, numbers) if isinstance(step, Compute) else next(iter(step.values(numbers)), None)

    def key(self) -> object:
        return self.step, [operand.key() if isinstance(operand, Term) else operand for operand in self.operands]


def numbers_of(data: list[object]) -> list[int] | None:
    numbers: list[int] = []
    for datum in data:
        number = datum.evaluate() if isinstance(datum, Term) else datum
        if not isinstance(number, int):
            return None
        numbers.append(number)
    return numbers


def term_for(step: Compute | Apply, operands: list[object]) -> Term:
    """Returns the step's result as a term, or as an input if nothing can be said of it."""
    size = 1
    for operand in operands:
        size += operand.size if isinstance(operand, Term) else 0 if isinstance(operand, int) else _MAX_TERM_SIZE
    if 1 < size <= _MAX_TERM_SIZE:
        return Computed(step, operands, size)
    return Input(step.op.results[0] if isinstance(step, Compute) else None, free=False)


def _gather(data: list[object], inputs: list[Input], constants: list[int]) -> None:
    for datum in data:
        if isinstance(datum, Computed):
            _gather(datum.operands, inputs, constants)
            if isinstance(datum.step, Apply):
                constants += [abs(number) for result in datum.step.map.results for number in result.constants()]
        elif isinstance(datum, Input) and datum not in inputs:
            inputs.append(datum)
        elif isinstance(datum, int):
            constants.append(datum)


Classify = Callable[[list[int]], int | None]


class Inputs(Choices):
    """The choices of a run that gives its inputs numbers."""

    def __init__(self, script: list[int]) -> None:
        super().__init__(script)
        self.assigned: list[Input] = []
        self.guessed = False  # The run rests on a value that is not the host's to choose.
        self.sampled = False  # Some inputs would have led elsewhere than any run goes.

    def describe(self) -> str:
        return " and ".join([known.describe() for known in self.assigned])

    def decide(self, data: list[object], classify: Classify, classes: int) -> list[int] | None:
        """Numbers for `data`. One choice is offered for each of the `classes` of outcome that can be found."""
        inputs: list[Input] = []
        constants: list[int] = []
        _gather(data, inputs, constants)
        undecided = [unknown for unknown in inputs if unknown.number is None]
        wide = [unknown for unknown in inputs if unknown.bits > 1]
        if wide and (len(inputs) > 1 or not undecided):
            self.sampled = True
        for unknown in undecided:
            candidates = [-1, 0]
            if unknown.bits > 1:
                last = unknown is undecided[-1]
                candidates = _candidates(unknown, data, constants, classify) if last else [1, 0]
                self.sampled = self.sampled or len(candidates) < classes
            if not candidates:
                return None
            unknown.number = candidates[self.pick(len(candidates))]
            if unknown.free:
                self.assigned.append(unknown)
            else:
                self.guessed = True
        return numbers_of(data)


def _candidates(unknown: Input, data: list[object], constants: list[int], classify: Classify) -> list[int]:
    """Returns one number for each class of outcome, the highest class first."""
    pool = [0, 1, 2, MANY]
    for constant in constants:
        pool += [constant, constant + 1, constant + 2, constant + MANY, 2 * constant, MANY * constant, constant - 1]
    by_class: dict[int, int] = {}
    for number in [*pool, 1 << 20]:
        unknown.number = wrap(number, unknown.bits)
        numbers = numbers_of(data)
        outcome = None if numbers is None else classify(numbers)
        if outcome is not None:
            by_class.setdefault(outcome, wrap(number, unknown.bits))
    unknown.number = None
    return [by_class[outcome] for outcome in sorted(by_class, reverse=True)]
