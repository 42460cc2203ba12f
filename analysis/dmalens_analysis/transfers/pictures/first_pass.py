"""What numbers and buffers are when each loop is in its first iteration, found without running it."""

from dmalens_parser.applied import Applied, dimensions
from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr, Use
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.symbols import resolve_alias
from dmalens_sim.engine.inputs import Choices
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.program import Processor, Program
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.views import MakeView
from dmalens_sim.model.arithmetic import compute, constant_value
from dmalens_sim.model.assumptions import Model
from dmalens_sim.transfers.buffer_steps import new_buffer

_MOST_VALUES = 60  # each is three calls deep, and `constant_value` recurses below the last
_MOST_VIEWS = 64


class FirstPass:
    def __init__(self) -> None:
        self._used_a_loop = False
        self._known: dict[Value, int | None] = {}

    def number(self, value: Value | None) -> int | None:
        if value is None or len(self._known) > _MOST_VALUES:
            return None
        if value not in self._known:
            self._known[value] = None  # also the answer for a value that depends on itself
            constant = constant_value(value)
            self._known[value] = self._varying(value) if constant is None else constant
        return self._known[value]

    def numbers(self, values: list[Value | None]) -> list[int] | None:
        found = [number for value in values if (number := self.number(value)) is not None]
        return found if len(found) == len(values) else None

    def listed(self, op: Op, field: str) -> list[int | None]:
        """A field's numbers, whether they are written in place or are operands."""
        written = op.get(field)
        items = written.items if isinstance(written, ArrayAttr) else [] if written is None else [written]
        return [self._written(op, item) for item in items]

    def notes(self) -> list[str]:
        return ["This is the first iteration of the loops that it depends on."] * self._used_a_loop

    def _written(self, op: Op, attr: Attr) -> int | None:
        if isinstance(attr, Use):
            return self.number(op.operands[attr.slot])
        resolved = resolve_alias(op, attr)
        return resolved.value if isinstance(resolved, IntAttr) else None

    def results(self, applied: Applied | None) -> list[int] | None:
        inputs = None if applied is None else self.numbers(applied.operands)
        return None if applied is None or inputs is None else applied.map.evaluate(inputs)

    def _varying(self, value: Value) -> int | None:
        op, first = value.owner, None
        if value.is_result:
            operands = self.numbers(op.operands) if op.effect() is Effect.COMPUTE else None
            return None if operands is None else compute(op, operands)
        if value.block is not None and value.block.index == 0:
            op = value.block.region.owner
        if op.effect() in (Effect.FOR, Dma.PIPELINE) and value.index == 0:
            first = self.number(op.operand("lower"))
        elif op.effect() in (Effect.AFFINE_FOR, Effect.AFFINE_PARALLEL):
            for dimension in (dimensions(op) or [])[value.index : value.index + 1]:
                first = max(self.results(dimension.lower) or [], default=None)
        self._used_a_loop = self._used_a_loop or first is not None
        return first

    def view(self, value: Value) -> tuple[Value, View, View] | None:
        """The buffer that the value is a view of, that buffer as a view, and the value as one."""
        makers: list[Op] = []
        while value.is_result and value.owner.spec.role is Role.VIEW and len(makers) < _MOST_VIEWS:
            source = value.owner.operand("source") or value.owner.operand("memref")
            if source is None or memref_type(source) is None or _carves(value.owner):
                break
            makers.append(value.owner)
            value = source
        found = memref_type(value)
        if found is None or found.shape is None:
            return None
        whole = view = new_buffer(value, found, found.shape)
        for maker in makers[::-1]:
            made = self._made(maker, view)
            if made is None:
                return None
            view = made
        return value, whole, view

    def _made(self, op: Op, source: View) -> View | None:
        """The simulator's own step works it out."""
        program = Program(op)
        program.registers = [None, source]

        def registers(field: str) -> list[int]:
            first = len(program.registers)
            program.registers += self.listed(op, field)
            return list(range(first, len(program.registers)))

        sizes = registers("sizes") or registers("output_shape")
        step = MakeView(op, 0, 1, registers("offsets"), sizes, registers("strides"))
        step.counts_from_base = True
        scratch = Processor(Run(Model(), Choices([]), ordered=False, moves_data=False), "", program)
        step.run(scratch)
        made = scratch.registers[0]
        return made if isinstance(made, View) else None


def _carves(op: Op) -> bool:
    """A buffer that is cut from a pool of bytes is drawn as a buffer of its own."""
    return op.spec.name == "memref.view"
