"""Affine expressions, maps and integer sets, as trees."""

from typing import Final

CONSTANT: Final = "constant"
INPUT: Final = "input"
SUM: Final = "+"
PRODUCT: Final = "*"
FLOORDIV: Final = "floordiv"
CEILDIV: Final = "ceildiv"
MOD: Final = "mod"


class Expr:
    """A constant, an input by its position (dimensions first, then symbols), or an operator on two expressions.

    `a - b` is `a + b * -1`. The reader bounds `depth`, so a walk may recurse.
    """

    def __init__(self, kind: str, value: int = 0, parts: "list[Expr] | None" = None) -> None:
        self.kind = kind
        self.value = value
        self.parts = parts or []
        self.depth: int = 1 + max(parts[0].depth, parts[1].depth) if parts else 0

    def constants(self) -> list[int]:
        return [self.value] if self.kind == CONSTANT else [one for part in self.parts for one in part.constants()]

    def evaluate(self, inputs: list[int]) -> int | None:
        """Returns its value, or None if it divides by a number that is not positive."""
        if self.kind == INPUT:
            return inputs[self.value]
        if self.kind == CONSTANT:
            return self.value
        left, right = self.parts[0].evaluate(inputs), self.parts[1].evaluate(inputs)
        return None if left is None or right is None else operate(self.kind, left, right)

    def text(self, names: list[str]) -> str:
        """Writes it as MLIR reads it, with these names for the inputs."""
        if not self.parts:
            return names[self.value] if self.kind == INPUT else str(self.value)
        left, right = self.parts
        if self.kind != SUM:
            return f"{left._bracketed(names, left.kind == SUM)} {self.kind} {right._bracketed(names, right.depth > 0)}"
        if right.kind == CONSTANT and right.value < 0:
            return f"{left.text(names)} - {-right.value}"
        if right.kind == PRODUCT and right.parts[1].kind == CONSTANT and right.parts[1].value == -1:
            return f"{left.text(names)} - {right.parts[0]._bracketed(names, right.parts[0].kind == SUM)}"
        return f"{left.text(names)} + {right._bracketed(names, right.kind == SUM)}"

    def _bracketed(self, names: list[str], needed: bool) -> str:
        return f"({self.text(names)})" if needed else self.text(names)

    def substituted(self, inputs: "list[Expr]") -> "Expr":
        if not self.parts:
            return inputs[self.value] if self.kind == INPUT else self
        return combine(self.kind, self.parts[0].substituted(inputs), self.parts[1].substituted(inputs))


def operate(kind: str, left: int, right: int) -> int | None:
    if kind == SUM:
        return left + right
    if kind == PRODUCT:
        return left * right
    if right <= 0:
        return None
    return left // right if kind == FLOORDIV else -(-left // right) if kind == CEILDIV else left % right


def combine(kind: str, left: Expr, right: Expr) -> Expr:
    """Two constants are folded, while the result fits 64 bits."""
    folded = operate(kind, left.value, right.value) if left.kind == CONSTANT and right.kind == CONSTANT else None
    return Expr(kind, 0, [left, right]) if folded is None or abs(folded) >> 64 else Expr(CONSTANT, folded)


def negated(expr: Expr) -> Expr:
    return combine(PRODUCT, expr, Expr(CONSTANT, -1))


class AffineMap:
    """With `equalities` it is a set: each result is `== 0` where that holds True, and else `>= 0`."""

    def __init__(
        self, dimensions: int, symbols: int, results: list[Expr], equalities: list[bool] | None = None
    ) -> None:
        self.dimensions = dimensions
        self.symbols = symbols
        self.inputs = dimensions + symbols
        self.results = results
        self.equalities = equalities

    def evaluate(self, inputs: list[int]) -> list[int] | None:
        if len(inputs) != self.inputs:
            return None
        found: list[int] = []
        for result in self.results:
            value = result.evaluate(inputs)
            if value is None:
                return None
            found.append(value)
        return found

    def contains(self, inputs: list[int]) -> bool | None:
        values = self.evaluate(inputs)
        if values is None or self.equalities is None:
            return None
        return all(value == 0 if self.equalities[index] else value >= 0 for index, value in enumerate(values))

    def is_identity(self) -> bool:
        in_order = all(result.kind == INPUT and result.value == at for at, result in enumerate(self.results))
        return in_order and len(self.results) == self.dimensions

    def text(self) -> str:
        names = [f"d{at}" for at in range(self.dimensions)] + [f"s{at}" for at in range(self.symbols)]
        head = f"({', '.join(names[: self.dimensions])})"
        if self.symbols:
            head += f"[{', '.join(names[self.dimensions :])}]"
        results = [result.text(names) for result in self.results]
        if self.equalities is None:
            return f"affine_map<{head} -> ({', '.join(results)})>"
        tests = [f"{result} {'==' if self.equalities[at] else '>='} 0" for at, result in enumerate(results)]
        return f"affine_set<{head} : ({', '.join(tests)})>"


def identity_map(rank: int) -> AffineMap:
    return AffineMap(rank, 0, [Expr(INPUT, at) for at in range(rank)])
