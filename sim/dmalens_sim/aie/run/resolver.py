"""Says what the fields of an op hold in one run."""

from collections.abc import Callable

from dmalens_parser.attributes import Attr, SymbolAttr
from dmalens_parser.ir import Op, Value
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.folding import Numbers


class Resolver(Numbers):
    def __init__(self, of_value: Callable[[Value], object], of_symbol: Callable[[Op, SymbolAttr], object]) -> None:
        self._of_value = of_value
        self._of_symbol = of_symbol

    def value(self, value: Value | None) -> int | None:
        found = None if value is None else self._of_value(value)
        return found if isinstance(found, int) else None

    def attr(self, op: Op, attr: Attr | None) -> int | None:
        found = self._of_symbol(op, attr) if isinstance(attr, SymbolAttr) else super().attr(op, attr)
        return found if isinstance(found, int) else None

    def datum(self, op: Op, field: str) -> object:
        """Returns the view, lock, task or number in the field, or None."""
        value, symbol = op.operand(field), op.symbol(field)
        if value is not None:
            return self._of_value(value)
        return self.field(op, field) if symbol is None else self._of_symbol(op, symbol)

    def needed(self, op: Op, field: str, what: str) -> int:
        return known(op, self.field(op, field), what)


def known(op: Op, number: int | None, what: str) -> int:
    """Returns a number that the run cannot go on without."""
    if number is None:
        raise UndecidedError(op, f"{what} is only known at run time")
    return number
