"""The step that applies an affine map, and the maps that other index ops stand for."""

from dmalens_parser.affine import FLOORDIV, INPUT, MOD, PRODUCT, SUM, AffineMap, Expr, combine
from dmalens_parser.ir import Op
from dmalens_sim.engine.program import Processor, Program, Step


class Apply(Step):
    """Sets one register for each result; or one to the `min` or `max` of them, or to whether a set holds."""

    def __init__(self, op: Op, map: AffineMap, operands: list[int], results: list[int], keeps: str = "") -> None:
        super().__init__(op)
        self.map = map
        self.operands = operands
        self.results = results
        self.keeps = keeps

    def run(self, agent: Processor) -> bool:
        inputs = agent.integers(self.operands)
        values = [] if inputs is None else self.values(inputs)
        for index, register in enumerate(self.results):
            agent.registers[register] = values[index] if index < len(values) else None
        return True

    def registers_set(self, program: Program) -> list[int]:
        return self.results

    def values(self, inputs: list[int]) -> list[int]:
        """Returns the results, or none if the map is undefined for these inputs."""
        if self.map.equalities is not None:
            holds = self.map.contains(inputs)
            return [] if holds is None else [int(holds)]
        values = self.map.evaluate(inputs) or []
        if values and self.keeps:
            return [min(values) if self.keeps == "min" else max(values)]
        return values


def linearization(rank: int, sizes: int) -> AffineMap:
    """Returns a map of `rank` indices and then the dimensions' sizes, of which the outermost is optional."""
    total = Expr(INPUT, 0)
    for index in range(1, rank):
        total = combine(SUM, combine(PRODUCT, total, Expr(INPUT, sizes + index)), Expr(INPUT, index))
    return AffineMap(rank, sizes, [total])


def delinearization(rank: int, sizes: int) -> AffineMap:
    """Returns a map of one index and then the sizes likewise."""
    rest = Expr(INPUT, 0)
    results: list[Expr] = []
    for inner in range(rank - 1):
        results.append(combine(MOD, rest, Expr(INPUT, sizes - inner)))
        rest = combine(FLOORDIV, rest, Expr(INPUT, sizes - inner))
    return AffineMap(1, sizes, [rest, *results[::-1]])
