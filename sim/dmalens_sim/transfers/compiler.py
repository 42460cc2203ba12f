"""Compiles a function, with its transfers, kernels, tensors and pipelines, for a core."""

from math import prod
from typing import Final

from dmalens_parser.affine import CONSTANT, INPUT, PRODUCT, SUM, AffineMap, Expr, combine, negated
from dmalens_parser.applied import tag_and_sizes
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Region, Value
from dmalens_parser.layouts import layout_of, memref_type, resolve_type, shaped_type
from dmalens_parser.limits import MAX_EXPRESSION_DEPTH
from dmalens_parser.spec import AnyEffect, Effect, Role
from dmalens_parser.types import ShapedType, Type
from dmalens_parser.walks import ancestors
from dmalens_sim.engine.affine import Apply, delinearization, linearization
from dmalens_sim.engine.compiler import Compiler
from dmalens_sim.engine.memrefs import Allocate, LoadOrStore, Place
from dmalens_sim.engine.program import Copy, GiveUp, JumpUnless, LeaveLoop, Work
from dmalens_sim.engine.summaries import kernel_name
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.touches import Touch, touches_of
from dmalens_sim.transfers import buffer_steps, dma_steps, tensor_steps
from dmalens_sim.transfers.dma_steps import Operand
from dmalens_sim.transfers.operands import body_called, kernel_touches
from dmalens_sim.transfers.targets import L1

_STRUCTURE: Final = (
    Effect.COMPUTE,
    Effect.FOR,
    Effect.WHILE,
    Effect.IF,
    Effect.SWITCH,
    Effect.INLINE,
    Effect.AFFINE_FOR,
    Effect.AFFINE_PARALLEL,
    Effect.AFFINE_IF,
)
_PLAIN_VIEWS: Final = ("tensor.cast", "tensor.extract_slice", "quidditch_snitch.sync_tensor")


def is_in_l1(value: Value) -> bool:
    found = memref_type(value)
    return found is not None and layout_of(value.owner, found).space == L1


def copies_of(op: Op) -> int:
    """Returns how many buffers lowering makes of one alloca: a pipeline has one for each stage."""
    return prod([len(around.regions) for around in ancestors(op) if around.spec.effect is Dma.PIPELINE])


class FunctionCompiler(Compiler):
    def __init__(self, function: Op, model: Model) -> None:
        super().__init__(function, True)
        self._model = model
        self._l1_slots = 0
        self._written: dict[Value | None, Type] | None = None

    def is_event(self, op: Op) -> bool:
        return op.effect() not in _STRUCTURE

    def steering_operands(self, op: Op) -> list[Value | None]:
        return []

    def address_operands(self, op: Op) -> list[Value | None]:
        return []

    def callee(self, op: Op) -> Op | None:
        return body_called(op)

    def leave(self, op: Op) -> None:
        super().leave(op)
        self.emit(buffer_steps.Return(op))

    def constant_op(self, op: Op) -> None:
        found = shaped_type(op.results[0]) if op.results else None
        if found is not None and found.kind == "tensor":
            self.emit(buffer_steps.GetShared(op, self._result(op)))

    def event(self, op: Op) -> None:
        if op.syntax.fault is not None or (op.spec.acts and not has_dma_effect(op)) or self.callee(op) is not None:
            self.emit(GiveUp(op, f"`{op.syntax.name}` is not simulated here"))
        elif has_dma_effect(op):
            self._transfer(op, op.effect())
        elif op.effect() is Effect.ASSERT:
            self.emit(buffer_steps.Assert(op, self._field(op, "condition")))
        elif not (self._buffer(op, op.spec.role) or self.tensor(op) or self._index(op)):
            self.opaque(op)

    def registers(self, values: list[Value]) -> list[int]:
        return [self.register(value) for value in values]

    def _field(self, op: Op, field: str) -> int:
        return self.register(op.operand(field))

    def _result(self, op: Op, index: int = 0) -> int:
        return self.register(op.results[index] if index < len(op.results) else None)

    def _operands(self, op: Op, touches: list[Touch]) -> list[Operand]:
        return [
            Operand(op, one.slot, self.register(op.operands[one.slot]), one.writes, one.is_whole) for one in touches
        ]

    def _transfer(self, op: Op, effect: AnyEffect) -> None:
        if effect is Dma.TOKEN_START:
            source = self._field(op, "source") if "source" in op.spec.fields else None
            self.emit(dma_steps.StartWithToken(op, self._result(op), source, self._field(op, "target")))
        elif effect is Dma.TOKEN_WAIT:
            self.emit(dma_steps.WaitForTokens(op, self.numbers(op, "tokens")))
        elif effect is Dma.COMBINE_TOKENS:
            self.emit(dma_steps.Combine(op, self._result(op), self.numbers(op, "tokens")))
        elif effect is Dma.TAGGED_START or effect is Dma.TAGGED_WAIT:
            self._tagged(op)
        elif effect is Dma.TENSOR_START:
            self.start_tensor_copy(op)
        elif effect is Dma.TENSOR_WAIT:
            self.emit(dma_steps.WaitForTokens(op, [self._field(op, "token")]))
            self.emit(Copy(op, [self._result(op)], [self._field(op, "copy")], []))
        elif effect is Dma.KERNEL:
            self._kernel(op)
        elif effect is Dma.PIPELINE:
            self._pipeline(op)
        else:
            self.emit(dma_steps.Fence(op) if effect is Dma.FENCE else dma_steps.Barrier(op))

    def _tagged(self, op: Op) -> None:
        sizes = [self.number(op, use) for use in tag_and_sizes(op)[1]]
        if len(sizes) not in (1, 3):
            self.emit(GiveUp(op, "it needs a count, and both a stride and a chunk or neither"))
        elif op.effect() is Dma.TAGGED_WAIT:
            self.emit(dma_steps.WaitForTag(op, self.place(op, "tag", "tag"), sizes[0]))
        else:
            source, target, tag = [self.place(op, side, side) for side in ("source", "target", "tag")]
            self.emit(dma_steps.StartWithTag(op, source, target, tag, sizes))

    def start_tensor_copy(self, op: Op) -> None:
        if op.results:
            copy, token, source = self._result(op), self._result(op, 1), self._field(op, "source")
            self.emit(tensor_steps.StartCopy(op, copy, token, source, self.numbers(op, "pad")))

    def _kernel(self, op: Op) -> None:
        shown = kernel_touches(op)
        assumed = [one for one in touches_of(op) or [] if one.slot not in [other.slot for other in shown]]
        self.emit(dma_steps.BeginKernel(op, self._operands(op, shown + assumed)))
        if assumed or not op.regions:
            cycles = 0 if op.regions else self._model.cycles_of(kernel_name(op))
            self.emit(buffer_steps.UseWhole(op, self._operands(op, assumed), None, cycles))
        if op.regions:
            self._enter(op, op.regions[0], self.numbers(op, "operands"))
            self.region(op.regions[0], [])
        self.emit(dma_steps.EndKernel(op))

    def _enter(self, op: Op, region: Region, given: list[int]) -> None:
        arguments = self.registers(region.blocks[0].arguments()[: len(given)])
        self.emit(Copy(op, arguments, given[: len(arguments)], []))

    def _pipeline(self, op: Op) -> None:
        """Runs it as lowered: in each round stage `j` is `j` iterations behind. Carried tensors leave no slack."""
        lower, upper, step = self._field(op, "lower"), self._field(op, "upper"), self._field(op, "step")
        carried = [self.constant(None) for _ in op.operand_list("inits")]
        lag, front, end = 0 if carried else 1, self.constant(None), self.constant(None)
        self.emit(Copy(op, [front, *carried], [lower, *self.numbers(op, "inits")], []))
        self.emit(Apply(op, AffineMap(2, 0, [_behind(-lag * (len(op.regions) - 1))]), [upper, step], [end]))
        head = LeaveLoop(op, front, end, step)
        self.begin_loop(head)
        handed: list[int] = []
        received: list[int] = []
        given = carried
        for index, stage in enumerate(op.regions):
            yielded = self._stage(op, stage, index * lag, [front, step, lower, upper], given)
            given = [self.constant(None) for _ in yielded] if lag else yielded
            handed, received = handed + yielded, received + given
        self.emit(Copy(op, received, handed, []) if lag else Copy(op, carried[: len(given)], given[: len(carried)], []))
        self.end_loop(head)
        self.emit(Copy(op, self.registers(op.results[: len(carried)]), carried[: len(op.results)], []))

    def _stage(self, op: Op, stage: Region, lag: int, loop: list[int], given: list[int]) -> list[int]:
        """`loop` holds the first stage's iteration, the step and the bounds. Returns the registers that it yields."""
        induction, runs, own = self.constant(None), self.constant(None), _behind(lag)
        above = combine(SUM, own, negated(Expr(INPUT, 2)))
        below = combine(SUM, combine(SUM, Expr(INPUT, 3), negated(own)), Expr(CONSTANT, -1))
        self.emit(Apply(op, AffineMap(4, 0, [own]), loop, [induction]))
        self.emit(Apply(op, AffineMap(4, 0, [above, below], [False, False]), loop, [runs]))
        skip = self.jump(JumpUnless(op, runs))
        self._enter(op, stage, [induction, *given])
        end = self.block(stage.blocks[0])
        self.land([skip])
        return [] if end is None else self.numbers(end, "operands")

    def _buffer(self, op: Op, role: Role) -> bool:
        if role is Role.LOAD or role is Role.STORE:
            self.memref(op)
        elif role is Role.FREE:
            self.emit(buffer_steps.Free(op, self._field(op, "memref")))
        elif not op.results:
            return role is Role.VIEW or op.spec.name == "affine.prefetch"
        elif role is Role.VIEW:
            self.emit(self.make_view(op, counts_from_base=True))
        elif op.spec.name == "memref.alloca" and is_in_l1(op.results[0]):
            self._l1_slots += 1
            sizes = self.numbers(op, "sizes")
            self.emit(buffer_steps.AllocateInL1(op, self._result(op), sizes, self._l1_slots, copies_of(op)))
        elif role is Role.ALLOCATE:
            self.memref(op)
        elif role is Role.GLOBAL:
            self.emit(buffer_steps.GetShared(op, self._result(op)))
        elif op.spec.name in ("memref.dim", "tensor.dim", "memref.extract_strided_metadata"):
            index = self.number(op, op.get("index")) if op.get("index") else None
            self.emit(buffer_steps.Describe(op, self.registers(op.results), self._field(op, "source"), index))
        else:
            return False
        return True

    def tensor(self, op: Op) -> bool:
        name, result = op.spec.name, self._result(op)
        if not op.results:
            return False
        if name in _PLAIN_VIEWS:
            self.emit(self.make_view(op))
        elif name == "tensor.empty":
            self.emit(Allocate(op, result, self.numbers(op, "sizes")))
        elif name == "tensor.extract":
            self.emit(LoadOrStore(op, result, self.place(op, "tensor"), False))
        elif name == "tensor.insert":
            self.emit(tensor_steps.Duplicate(op, result, self._field(op, "tensor")))
            place = Place("tensor", result, self.indices(op))
            self.emit(LoadOrStore(op, self._field(op, "scalar"), place, True))
        elif name == "tensor.insert_slice" and len(op.operands) > 1:
            self.emit(tensor_steps.Duplicate(op, result, self._field(op, "target")))
            part = self.make_view(op)
            part.viewer.kind, part.viewer.type = "extract_slice", shaped_type(op.operand("source"))
            part.source, part.result = result, self.constant(None)
            self.emit(part)
            self.emit(
                buffer_steps.UseWhole(op, [Operand(op, 1, part.result, True, True)], self._field(op, "source"), 0)
            )
        else:
            return False
        return True

    def _index(self, op: Op) -> bool:
        name, basis = op.spec.name, self.numbers(op, "basis")
        indices = self.numbers(op, "indices") or self.numbers(op, "index")
        rank = max(len(indices), len(op.results))
        fits = 0 <= rank - len(basis) <= 1 and 0 < rank < MAX_EXPRESSION_DEPTH // 2
        if name == "snitch_dma.stat":
            self.emit(dma_steps.Stat(op, self._result(op)))
        elif name == "affine.linearize_index" and fits:
            self.emit(Apply(op, linearization(rank, len(basis)), indices + basis, [self._result(op)]))
        elif name == "affine.delinearize_index" and fits:
            self.emit(Apply(op, delinearization(rank, len(basis)), indices + basis, self.registers(op.results)))
        else:
            return False
        return True

    def opaque(self, op: Op) -> None:
        """An op that is not run: what it is given is handed over, and what it gives is unknown."""
        touches, inside = touches_of(op), op.descendants()
        given = [value for inner in [op, *inside] for value in inner.operands]
        if touches is None or op.effect() is Effect.CALL:
            holds_dma = any(inner.spec.acts or self.callee(inner) for inner in inside)
            registers = [self.register(value) for value in dict.fromkeys(given)]
            self.emit(buffer_steps.HandOver(op, registers, touches is None, holds_dma))
        if touches:
            copies = op.spec.role is Role.COPY or op.syntax.name in ("linalg.copy", "linalg.fill")
            source = self.register(op.operands[0]) if copies and _keeps_type(op) else None
            cycles = (
                0
                if source is not None or not (touches[0].is_whole or op.get("callee"))
                else self._model.cycles_of(kernel_name(op))
            )
            self.emit(buffer_steps.UseWhole(op, self._operands(op, touches), source, cycles))
        elif op.symbol("callee") is not None:
            self.emit(Work(op, f"@{op.syntax.symbols[0].name}", 0, {kernel_name(op): 1}))
        if op.results:
            self.unknown(op)

    def unknown(self, op: Op) -> None:
        types = [self._type_of(value) for value in op.results]
        self.emit(buffer_steps.Unknown(op, types, self.registers(op.results)))

    def is_buffer(self, value: Value | None) -> bool:
        found = self._type_of(value)
        return found is not None and found.kind == "memref"

    def _type_of(self, value: Value | None) -> ShapedType | None:
        """The custom form of an unknown op does not give its type away, but its users do."""
        if value is None or value.type() is not None:
            return shaped_type(value)
        if self._written is None:
            uses = [(op.operands[use.slot], use.type) for op in self.relevance.ops() for use in op.syntax.uses]
            self._written = {used: written for used, written in uses if written is not None}
        found = resolve_type(value.owner, self._written.get(value))
        return found if isinstance(found, ShapedType) else None


def _behind(steps: int) -> Expr:
    """Returns the first input, less so many times the second."""
    return combine(SUM, Expr(INPUT, 0), combine(PRODUCT, Expr(INPUT, 1), Expr(CONSTANT, -steps)))


def _keeps_type(op: Op) -> bool:
    """`linalg` converts between element types, which is not simulated."""
    if len(op.operands) != 2 or op.operands[0] is None:
        return False
    source, target = memref_type(op.operands[0]), memref_type(op.operands[1])
    given = op.operands[0].type() if source is None else source.element
    return given is not None and target is not None and given.text == target.element.text
