"""Numbers that stand in for the inputs of a function that is checked without being called.

Each input gets one by what it is used for. A run with them is one that real inputs produce. So that no fault rests on
a chance relation between two inputs, there are two sets: in one they coincide, and in the other they lie far apart.
"""

from enum import Enum
from math import lcm
from typing import Final

from dmalens_parser.affine import CONSTANT, PRODUCT, SUM, Expr
from dmalens_parser.applied import application, dimensions, tag_and_sizes, uses_of
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_sim.model.dataflow import first_values, sources
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.transfers.operands import body_called

# Enough to fill any usual pipeline, and a multiple of 2, 3 and 4. The other scenario has one more.
ITERATIONS: Final = 12
_MAX_UNIT: Final = 1 << 20
_FAR: Final = 4099
_LARGE: Final = 1 << 16
_FOLLOWED: Final = ("memref.dim", "affine.linearize_index", "affine.delinearize_index")


class Purpose(Enum):
    """The first that fits is taken."""

    STEP = 0
    END = 1
    BEGINNING = 2
    SIZE = 3
    OFFSET = 4
    CONDITION = 5


_FIELDS: Final = {
    Purpose.STEP: ["step"],
    Purpose.END: ["upper"],
    Purpose.BEGINNING: ["lower"],
    Purpose.SIZE: ["sizes", "strides", "output_shape"],
    Purpose.OFFSET: ["indices", "source_indices", "target_indices", "tag_indices", "offsets", "byte_shift"],
    Purpose.CONDITION: ["condition", "flag", "index"],
}


def with_callees(functions: list[Op]) -> list[Op]:
    """Returns the functions, and all that they call."""
    found, seen = list(functions), set(functions)
    for function in found:
        for callee in [body_called(op) for op in function.descendants() if op.spec.effect is Effect.CALL]:
            if callee is not None and callee not in seen:
                seen.add(callee)
                found.append(callee)
    return found


class Purposes:
    """What each value is needed for. A value with none need not be computed."""

    def __init__(self, functions: list[Op]) -> None:
        self.of: dict[Value, Purpose] = {}
        self.unit = 1  # an end that is a multiple of this divides into whole tiles
        self._links: dict[Value, list[Value | None]] = {}
        ops = [op for function in with_callees(functions) for op in function.descendants()]
        seeds: dict[Purpose, list[Value | None]] = {purpose: [] for purpose in Purpose}
        for op in ops:
            self._link(op)
            _seed(op, seeds)
        for twin in functions[1:]:
            for own, other in zip(_arguments(functions[0]), _arguments(twin)):  # noqa: B905
                self._links.setdefault(own, []).append(other)
                self._links.setdefault(other, []).append(own)
        for purpose in Purpose:
            self._spread(purpose, seeds[purpose])
        for op in ops:
            for divisor in self._divisors(op):
                self.unit = self.unit if lcm(self.unit, divisor) > _MAX_UNIT else lcm(self.unit, divisor)

    def _link(self, op: Op) -> None:
        callee = body_called(op)
        body = op if op.effect() is Dma.KERNEL and op.regions else callee
        for argument, given in zip(_arguments(body) if body else [], op.operands):  # noqa: B905
            self._links.setdefault(argument, []).append(given)
        ends = [] if callee is None else [block.ops[-1] for block in callee.regions[0].blocks if block.ops]
        pairs = [(op.results, end) for end in ends if end.effect() is Effect.RETURN]
        if op.effect() is Effect.YIELD and op.block and op.parent and op.parent.effect() is Dma.PIPELINE:
            stages = op.parent.regions[op.parent.regions.index(op.block.region) + 1 :]
            pairs = [(stage.blocks[0].arguments()[1:], op) for stage in stages[:1]]
        for values, end in pairs:
            for value, given in zip(values, end.operands):  # noqa: B905
                self._links.setdefault(value, []).append(given)

    def _spread(self, purpose: Purpose, pending: list[Value | None]) -> None:
        while pending:
            value = pending.pop()
            if value is None or value in self.of:
                continue
            self.of[value] = purpose
            op = value.owner
            pending += self._links.get(value, []) + (sources(value) or [])
            follows = op.effect() is Effect.COMPUTE or op.spec.role in (Role.VIEW, Role.ALLOCATE)
            if value.is_result and (follows or op.spec.name in _FOLLOWED):
                pending += op.operands

    def _divisors(self, op: Op) -> list[int]:
        found: list[int | None] = []
        if op.effect() is Effect.FOR or op.effect() is Dma.PIPELINE:
            found = [CONSTANTS.field(op, "step")] if CONSTANTS.field(op, "upper") is None else []
        elif op.effect() is Effect.AFFINE_FOR or op.effect() is Effect.AFFINE_PARALLEL:
            for one in [one for one in dimensions(op) or [] if one.upper.uses]:
                found += [one.step, *[by for result in one.upper.map.results for by in _divisors_in(result)]]
        elif op.effect() is Effect.COMPUTE and op.results and self.of.get(op.results[0]) is Purpose.END:
            applied = application(op)
            found = [by for result in (applied.map.results if applied else []) for by in _divisors_in(result)]
            found += [CONSTANTS.field(op, "rhs")] if "div" in op.spec.name else []
            counter = op.operand("lhs")  # of a loop that is written with branches
            if op.spec.name == "arith.addi" and counter is not None and op.results[0] in first_values(counter):
                found.append(CONSTANTS.field(op, "rhs"))
            shift = CONSTANTS.field(op, "rhs") if op.spec.name.startswith("arith.shr") else None
            found += [1 << shift] if shift is not None and 0 <= shift < 20 else []
        return [divisor for divisor in found if divisor is not None and divisor > 0]


def _arguments(function: Op) -> list[Value]:
    return function.regions[0].blocks[0].arguments()


def _divisors_in(expr: Expr) -> list[int | None]:
    if not expr.parts:
        return []
    left, right = expr.parts
    own: list[int | None] = [right.value] if right.kind == CONSTANT and expr.kind not in (SUM, PRODUCT) else []
    return own + _divisors_in(left) + _divisors_in(right)


def _seed(op: Op, seeds: dict[Purpose, list[Value | None]]) -> None:
    effect = op.effect()
    if effect is Effect.AFFINE_FOR or effect is Effect.AFFINE_PARALLEL:
        for one in dimensions(op) or []:
            seeds[Purpose.BEGINNING] += one.lower.operands
            seeds[Purpose.END] += one.upper.operands
    elif effect is Effect.AFFINE_IF:
        seeds[Purpose.CONDITION] += op.operands
    elif effect is Dma.TAGGED_START or effect is Dma.TAGGED_WAIT:
        seeds[Purpose.SIZE] += [op.operands[use.slot] for use in tag_and_sizes(op)[1]]
    if not op.spec.name.startswith("tensor."):
        # A loop that is written with branches ends where its condition says.
        ends_loop = op.spec.name == "scf.condition" or (effect is Effect.BRANCH and _compares_counter(op))
        for purpose, fields in _FIELDS.items():
            values = [op.operands[use.slot] for field in fields for use in uses_of(op, field)]
            seeds[Purpose.END if ends_loop and purpose is Purpose.CONDITION else purpose] += values


def _compares_counter(branch: Op) -> bool:
    condition = branch.operand("condition")
    compared = condition.owner.operands if condition and condition.owner.spec.name == "arith.cmpi" else []
    compared = compared + [inner for value in compared if value and value.is_result for inner in value.owner.operands]
    return any(value and not value.is_result and value.block and value.block.index > 0 for value in compared)


class Samples:
    def __init__(self, purposes: Purposes, iterations: int, apart: bool) -> None:
        self.purposes = purposes
        self.iterations = iterations
        self.apart = apart
        self.given: dict[Value, int] = {}
        self.has_ends = False

    def number(self, value: Value, serial: int) -> int | None:
        """`serial` tells apart the offsets of one run. A condition gets none."""
        purpose, unit = self.purposes.of.get(value), self.purposes.unit
        if purpose is None or purpose is Purpose.CONDITION:
            return None
        if purpose is Purpose.OFFSET:
            number = self.given[value] = serial * _FAR if self.apart else 0
            return number
        if value not in self.given:
            self.has_ends = self.has_ends or purpose is Purpose.END
            if purpose is Purpose.END:
                self.given[value] = (self.iterations + 2 * len(self.given) * int(self.apart)) * unit
            elif purpose is Purpose.BEGINNING:
                self.given[value] = 2 * unit * int(self.apart)
            else:
                self.given[value] = 1 + int(self.apart)
        return self.given[value]

    def dynamic_size(self, buffer: Value) -> int:
        if self.purposes.of.get(buffer) in (Purpose.END, Purpose.SIZE):
            return self.number(buffer, 0) or 0
        return _LARGE * self.purposes.unit
