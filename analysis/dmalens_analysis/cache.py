"""The one cache. A result is kept on the op that it is about, so it goes when an edit replaces that op."""

from collections.abc import Callable
from typing import Generic, TypeVar, cast

from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Unit

Result = TypeVar("Result")


class Cache(Generic[Result]):
    """Holds one kind of result. A key lists all else that a result depends on; most items compare by identity."""

    def get(self, op: Op, key: list[object]) -> Result | None:
        kept = None if op.cache is None else op.cache.get(self)
        return cast(Result, kept[1]) if kept is not None and kept[0] == key else None

    def put(self, op: Op, key: list[object], result: Result) -> Result:
        if op.cache is None:
            op.cache = {}
        op.cache[self] = (key, result)
        return result

    def of_unit(self, unit: Unit, make: Callable[[Unit], Result]) -> Result:
        """Returns a result that depends on nothing but the unit."""
        key: list[object] = [unit]
        found = self.get(unit.op, key)
        return self.put(unit.op, key, make(unit)) if found is None else found

    def of_units(self, document: Document, units: list[Unit], make: Callable[[Unit], Result]) -> list[Result]:
        """Returns `of_unit` for each. One table holds them, so an edit of a large file need not visit each op."""
        kept = cast("dict[Unit, Result]", document.cache.get(self, {}))
        results: list[Result] = []
        table: dict[Unit, Result] = {}
        for unit in units:
            found = kept.get(unit)
            results.append(self.of_unit(unit, make) if found is None else found)
            table[unit] = results[-1]
        document.cache[self] = table
        return results
