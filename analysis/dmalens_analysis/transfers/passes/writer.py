"""Writes the constants and small ops that the passes for functions need, in the file's generation of syntax."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.text import location_of
from dmalens_analysis.subjects import File
from dmalens_analysis.transfers.spelling import Spelling
from dmalens_parser.ir import Block, Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.types import INDEX
from dmalens_parser.walks import function_around, name_of, siblings
from dmalens_sim.model.arithmetic import constant_result
from dmalens_sim.model.linear import Linear, variable

_SEE_THROUGH: Final = ("affine.", "scf.", "quidditch_snitch.pipeline")


def top_statement(op: Op) -> Op:
    """Returns the outermost loop or branch around the op, or the op."""
    while op.parent is not None and op.parent.spec.name.startswith(_SEE_THROUGH):
        op = op.parent
    return op


class Writer(Editor):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self._spellings: dict[Op, Spelling] = {}
        self._constants: dict[tuple[Block | None, int], tuple[int, str]] = {}

    def spelling(self, op: Op) -> Spelling:
        op = op.chunk()
        if op not in self._spellings:
            self._spellings[op] = Spelling(op)
        return self._spellings[op]

    def defined(self, near: Op) -> list[Value]:
        """Returns every value of the function around the op."""
        ops = function_around(near).descendants()
        blocks = [block for op in ops for region in op.regions for block in region.blocks]
        return [value for op in ops for value in op.results] + [one for block in blocks for one in block.arguments()]

    def redirect(self, value: Value, name: str) -> None:
        self.substitute(self.users(value.owner).get(value, []), {value: name})

    def renames(self, ops: list[Op], suffix: str) -> dict[str, str]:
        """New names for the results of ops that are about to be copied."""
        return {one.name: self.fresh(op, one.name, suffix) for op in ops for one in op.syntax.results}

    def constant(self, near: Op, number: int) -> str:
        """Returns an index that the op can see. A new one goes before the outermost loop."""
        top = top_statement(near)
        made = self._constants.get((top.block, number))
        if made is not None and made[0] <= top.index:
            return made[1]
        for op in siblings(top):
            if op is top:
                break
            is_index = op.effect() is Effect.CONSTANT and bool(op.results) and op.results[0].type() is INDEX
            if is_index and constant_result(op) == number and not self.is_removed(op):
                return name_of(op.results[0])
        name = self.fresh(top, f"c{number}")
        self.before(top, [f"{name} = {self.spelling(top).arith('constant')} {number} : index"], first=True)
        self._constants[top.block, number] = (top.index, name)
        return name

    def size_of(self, near: Op, buffer: str, kind: str, dimension: int, lines: list[str]) -> str:
        """Adds the op that reads a buffer's size to `lines`."""
        spelling, name = self.spelling(near), self.fresh(near, buffer, f"size{dimension}")
        which = str(dimension) if spelling.bare_maps else self.constant(near, dimension)
        lines.append(f"{name} = {spelling.memref('dim')} {buffer}, {which} : {kind}")
        return name

    def results_of(self, op: Op) -> str:
        """`%a, %b = `, as it is written before the op's name."""
        written = [one.name + (f":{one.count}" if one.count > 1 else "") for one in op.syntax.results]
        return f"{', '.join(written)} = " if written else ""

    def attributes_of(self, op: Op) -> str:
        dictionary = op.syntax.dictionary
        return "" if dictionary is None else f" {self.text_of(op, dictionary)}"

    def applied(self, near: Op, results: list[Linear], kind: str = "map") -> str:
        """Returns a map with these results and its operands, or the set where none is negative."""
        values = list(dict.fromkeys([value for result in results for value in result.values()]))
        names = {value: f"d{at}" for at, value in enumerate(values)}
        written = ", ".join([result.written(names.__getitem__) + " >= 0" * (kind == "set") for result in results])
        body = f"({', '.join(names.values())}) {':' if kind == 'set' else '->'} ({written})"
        return f"{self.spelling(near).affine(kind, body)}({', '.join([name_of(value) for value in values])})"

    def index(self, near: Op, least_of: list[Linear], words: list[str], lines: list[str]) -> str:
        """Returns a value for an expression, or for the least of several. Adds the op that it needs to `lines`."""
        first = least_of[0]
        if len(least_of) == 1 and not first.terms:
            return self.constant(near, first.constant)
        if len(least_of) == 1 and first == variable(first.values()[0]):
            return name_of(first.values()[0])
        name = self.fresh(near, *words)
        lines.append(f"{name} = affine.{'min' if len(least_of) > 1 else 'apply'} {self.applied(near, least_of)}")
        return name

    def complete(self, start: Op) -> None:
        """Put a completed token in the place of a start."""
        if start.results:
            token = self.spelling(start).dma("completed_token")
            self.replace(start, [f"{self.results_of(start)}{token}{location_of(start)}"])
        else:
            self.remove(start)
