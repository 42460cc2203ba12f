"""Indices and buffer sizes as linear expressions, seen through more ops than a pass may rewrite."""

from typing import Final

from dmalens_parser.applied import application, initial_values
from dmalens_parser.attributes import Attr, Use
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import kept_dimensions, shaped_type
from dmalens_parser.spec import UNKNOWN, Effect, Role
from dmalens_parser.syntax import Definition, OpSyntax
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import maker
from dmalens_sim.model.arithmetic import CASTS, bits_of
from dmalens_sim.model.dataflow import sources
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.linear import Linear, variable
from dmalens_sim.model.nests import Indices
from dmalens_sim.model.ranges import Loop, greatest, least

_MAX_DEPTH: Final = 40


class Sizes(Indices):
    def __init__(self) -> None:
        super().__init__()
        self._dynamic: dict[tuple[Value, int], Linear] = {}
        self._carried: dict[Value, Linear] = {}

    def of(self, value: Value | None, depth: int = 0) -> Linear:
        if value is None:  # an op that lacks an operand
            return variable(Value(Op(OpSyntax(UNKNOWN, "", 0)), Definition(0, 0, "?", 1, None), 0, False))
        if value.is_result or value.index == 0 or value.block is None or depth >= _MAX_DEPTH:
            return super().of(value, depth)
        if value not in self._carried:
            self._carried[value] = variable(value)
            self._carried[value] = self._counted(value, value.block.region.owner, depth + 1) or variable(value)
        return self._carried[value]

    def _counted(self, value: Value, op: Op, depth: int) -> Linear | None:
        """Returns a value that a loop carries and adds a constant to, in terms of the loop's counter."""
        loops = self.loops(op) if op.effect() in (Effect.FOR, Effect.AFFINE_FOR) else []
        given = sources(value) or []
        add = maker(given[1]) if len(given) == 2 and len(loops) == 1 and len(loops[0].lowers) == 1 else None
        if add is None or add.spec.name != "arith.addi" or value not in add.operands or None in initial_values(op):
            return None
        other = add.operands[1 if add.operands[0] is value else 0]
        step = self.of(other, depth).number() if other is not value else None
        if step is None or given[0] is None:
            return None
        iteration = variable(loops[0].counter).minus(loops[0].lowers[0]).divided(loops[0].step)
        return self.of(given[0], depth).plus(iteration.times(step))

    def computed(self, op: Op, depth: int) -> Linear | None:
        name = op.spec.name
        number = CONSTANTS.value(op.results[0]) if op.effect() in (Effect.CONSTANT, Effect.COMPUTE) else None
        if number is not None:
            return Linear(number)
        if name in CASTS and op.operands:
            return self._cast(op, self.of(op.operands[0], depth))
        if bits_of(op.results[0]) < 32:
            return None
        if name == "memref.dim" or name == "tensor.dim":
            index = self.number(op, op.get("index"), depth)
            at = None if index is None else index.number()
            return None if at is None else self.size(op.operand("source"), at, depth)
        if name.startswith("arith.") and ("div" in name or ".rem" in name) and len(op.operands) == 2:
            return self._divided(op, self.of(op.operands[0], depth), self.of(op.operands[1], depth).number() or 0)
        return super().computed(op, depth)

    def _cast(self, op: Op, source: Linear) -> Linear | None:
        """A cast that is signed and wide is taken to keep its value. Any other must be shown to."""
        bits = bits_of(op.results[0])
        if op.spec.name in ("arith.index_cast", "arith.extsi") and bits >= 32:
            return source
        lowest, highest = least(source, self.around(op)), greatest(source, self.around(op))
        bits = min(bits, bits_of(op.operands[0]))
        return source if lowest is not None and highest is not None and 0 <= lowest <= highest < 1 << bits - 1 else None

    def _divided(self, op: Op, dividend: Linear, divisor: int) -> Linear | None:
        name, lowest = op.spec.name, least(dividend, self.around(op))
        rounds_down = name in ("arith.floordivsi", "arith.ceildivsi") or (lowest is not None and lowest >= 0)
        if divisor <= 0 or not rounds_down or name.endswith("f"):
            return None
        return dividend.shifted(divisor - 1 if "ceil" in name else 0).divided(divisor, ".rem" in name)

    def number(self, op: Op, attr: Attr | None, depth: int = 0) -> Linear | None:
        if isinstance(attr, Use):
            return self.of(op.operands[attr.slot], depth)
        number = CONSTANTS.attr(op, attr)
        return None if number is None else Linear(number)

    def numbers(self, op: Op, field: str, depth: int = 0) -> list[Linear]:
        found = [self.number(op, item, depth) for item in op.items(field)]
        return [one for one in found if one is not None]

    def size(self, buffer: Value | None, dimension: int, depth: int = 0) -> Linear | None:
        """A size that nothing in the function decides stands for itself."""
        found = shaped_type(buffer)
        if buffer is None or found is None or found.shape is None or not 0 <= dimension < len(found.shape):
            return None
        if found.shape[dimension] != DYNAMIC:
            return Linear(found.shape[dimension])
        if (buffer, dimension) not in self._dynamic:
            name = f"dim({buffer.definition.name}, {dimension})"
            own = Value(buffer.owner, Definition(0, 0, name, 1, None), buffer.index, buffer.is_result)
            own.block = buffer.block
            self._dynamic[buffer, dimension] = variable(own)
            op = maker(buffer) if depth < _MAX_DEPTH else None
            given = None if op is None else self._size_given(op, found.shape, dimension, depth + 1)
            self._dynamic[buffer, dimension] = given or variable(own)
        return self._dynamic[buffer, dimension]

    def _size_given(self, op: Op, shape: list[int], dimension: int, depth: int) -> Linear | None:
        name, sizes = op.spec.name, self.numbers(op, "sizes", depth)
        if name in ("memref.cast", "memref.memory_space_cast", "tensor.cast"):
            return self.size(op.operand("source"), dimension, depth)
        if op.spec.role is Role.ALLOCATE or name == "memref.view" or name == "tensor.empty":
            return sizes[shape[:dimension].count(DYNAMIC)] if len(sizes) == shape.count(DYNAMIC) else None
        kept = kept_dimensions(op, shape) if op.get("offsets") is not None else []
        return sizes[kept[dimension]] if len(kept) == len(shape) and kept[dimension] < len(sizes) else None

    def extremum(self, value: Value) -> tuple[bool, list[Linear]] | None:
        """Returns whether it is the least or the greatest, and of what."""
        op = maker(value)
        name = "" if op is None else op.spec.name
        if op is None or name not in ("affine.min", "affine.max", "arith.minsi", "arith.maxsi", "arith.minui"):
            return None
        parts = self.all_results(application(op)) if name.startswith("affine.") else [self.of(v) for v in op.operands]
        return ("min" in name, parts) if parts else None

    def loops_of(self, op: Op, inner: Op) -> list[Loop]:
        """The op as loops, for `inner`, which lies directly in it. Each stage of a pipeline has its own counter."""
        if not op.spec.staged or inner.block is None:
            return self.loops(op)
        counters, step = inner.block.arguments(), self.of(op.operand("step")).number() or 0
        lower, upper = self.of(op.operand("lower")), self.of(op.operand("upper"))
        return [Loop(op, counters[0], [lower], [upper], step)] if counters and step > 0 else []
