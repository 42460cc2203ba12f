"""Reads indices as linear expressions, and loops as their bounds."""

from typing import Final

from dmalens_parser.affine import CEILDIV, CONSTANT, INPUT, MOD, PRODUCT, SUM, Expr
from dmalens_parser.applied import Applied, application, dimensions, subscripts
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors, maker
from dmalens_sim.model.arithmetic import constant_result
from dmalens_sim.model.linear import Linear, variable
from dmalens_sim.model.ranges import Loop

_MAX_SIZE: Final = 100
_MAX_DEPTH: Final = 40
_ARITHMETIC: Final = ("arith.addi", "arith.subi", "arith.muli")


def _product(left: Linear, right: Linear) -> Linear | None:
    if not right.terms:
        return left.times(right.constant)
    return None if left.terms else right.times(left.constant)


def _of_expr(expr: Expr, inputs: list[Linear]) -> Linear | None:
    if expr.kind == INPUT or expr.kind == CONSTANT:
        return inputs[expr.value] if expr.kind == INPUT else Linear(expr.value)
    left, right = _of_expr(expr.parts[0], inputs), _of_expr(expr.parts[1], inputs)
    if left is None or right is None or left.size + right.size > _MAX_SIZE:
        return None
    if expr.kind == SUM or expr.kind == PRODUCT:
        return left.plus(right) if expr.kind == SUM else _product(left, right)
    divisor = right.number()
    if divisor is None or divisor <= 0:
        return None
    return left.shifted(divisor - 1 if expr.kind == CEILDIV else 0).divided(divisor, expr.kind == MOD)


class Indices:
    """Sees through constants, `affine.apply`, sums and multiples. Any other value stands for itself."""

    def __init__(self) -> None:
        self._known: dict[Value, Linear] = {}
        self._loops: dict[Op, list[Loop]] = {}

    def of(self, value: Value | None, depth: int = 0) -> Linear:
        assert value is not None, "a function with an undefined value is not rewritten"
        if value not in self._known:
            self._known[value] = variable(value)
            found = self.computed(value.owner, depth + 1) if value.is_result and depth < _MAX_DEPTH else None
            if found is not None and found.size <= _MAX_SIZE:
                self._known[value] = found
        return self._known[value]

    def computed(self, op: Op, depth: int) -> Linear | None:
        name = op.spec.name
        if op.effect() is Effect.CONSTANT:
            number = constant_result(op)
            return None if number is None else Linear(number)
        if name == "affine.apply":
            results = self.results(application(op), depth)
            return results[0] if len(results) == 1 else None
        if name not in _ARITHMETIC or len(op.operands) != 2:
            return None
        left, right = self.of(op.operands[0], depth), self.of(op.operands[1], depth)
        return (
            _product(left, right) if name == "arith.muli" else left.plus(right.times(-1 if name == "arith.subi" else 1))
        )

    def results(self, applied: Applied | None, depth: int = 0) -> list[Linear | None]:
        """None is a result that is not linear."""
        if applied is None:
            return []
        inputs = [self.of(value, depth) for value in applied.operands]
        return [_of_expr(result, inputs) for result in applied.map.results]

    def all_results(self, applied: Applied | None) -> list[Linear] | None:
        results = self.results(applied)
        found = [result for result in results if result is not None]
        return found if applied is not None and len(found) == len(results) else None

    def subscripts(self, op: Op, side: str = "") -> list[Linear] | None:
        return self.all_results(subscripts(op, side))

    def minimum(self, value: Value | None) -> list[Linear]:
        """The value is the least of these."""
        op = maker(value)
        found = self.all_results(application(op)) if op is not None and op.spec.name == "affine.min" else None
        return found or [self.of(value)]

    def loops(self, op: Op) -> list[Loop]:
        """Returns the op as loops. There are none if it is not a loop, or its bounds are not linear."""
        if op not in self._loops:
            self._loops[op] = self._read_loops(op)
        return self._loops[op]

    def _read_loops(self, op: Op) -> list[Loop]:
        effect = op.effect()
        counters = op.regions[0].blocks[0].arguments() if op.regions else []
        if effect is Effect.FOR and counters and op.get("unsignedCmp") is None:
            step = self.of(op.operand("step")).number() or 0
            lower, upper = self.of(op.operand("lower")), self.of(op.operand("upper"))
            return [Loop(op, counters[0], [lower], [upper], step)] if step > 0 else []
        found: list[Loop] = []
        is_affine = effect is Effect.AFFINE_FOR or effect is Effect.AFFINE_PARALLEL
        for at, dimension in enumerate((dimensions(op) or []) if is_affine else []):
            lowers, uppers = self.all_results(dimension.lower), self.all_results(dimension.upper)
            if lowers is None or uppers is None or at >= len(counters):
                return []
            found.append(Loop(op, counters[at], lowers, uppers, dimension.step))
        return found

    def around(self, op: Op, outer: Op | None = None) -> list[Loop]:
        """Returns the loops that hold the op, outermost first. With `outer`, only those inside that."""
        return [loop for around in ancestors(op, outer)[::-1] for loop in self.loops(around)]
