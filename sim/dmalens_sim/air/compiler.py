"""Compiles a function with `air` ops. What only computes on buffers becomes one step, a piece of work."""

from dmalens_parser.dialects.air.effects import Air, is_channel_op, is_token, lists_of, sides_of, token_of
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import UNKNOWN, Effect, Role
from dmalens_parser.walks import is_within, maker, with_inner
from dmalens_sim.air import steps
from dmalens_sim.air.bundles import Bundle, declaration_of
from dmalens_sim.air.grids import reach_of
from dmalens_sim.air.transfer_steps import PostChannelOp, PostCopy, SideRegisters
from dmalens_sim.air.work import Overwrite
from dmalens_sim.engine import summaries
from dmalens_sim.engine.compiler import Compiler
from dmalens_sim.engine.memrefs import Allocate
from dmalens_sim.engine.program import Copy, GiveUp, Jump, LeaveLoop
from dmalens_sim.model.dataflow import view_source
from dmalens_sim.model.kernels import READ, UNSTATED, UNUSED, effect_on
from dmalens_sim.model.touches import Touch, touches_of


def _touches(op: Op) -> list[Touch]:
    """Nothing is known of an undeclared op, so it may write any buffer that it is given."""
    known = touches_of(op)
    if known is not None or op.effect() is not Effect.UNKNOWN:
        return known or []
    return [Touch(slot, True, False) for slot, value in enumerate(op.operands) if memref_type(value) is not None]


def _element_of(value: Value | None) -> str:
    buffer, own = memref_type(value), None if value is None else value.type()
    return buffer.element.text if buffer is not None else "" if own is None else own.text


class AirCompiler(Compiler):
    def __init__(self, body: Op, kernels: dict[str, list[str]], moves_data: bool) -> None:
        super().__init__(body, everything=True)
        self.kernels = kernels
        self._moves_data = moves_data
        self._eventful: set[Op] | None = None
        self._bundles: dict[Op, Bundle] = {}
        self._late: set[Value | None] = set()  # what work computes, and is not known while the function is unfolded
        self._is_in_work = False

    def is_event(self, op: Op) -> bool:
        is_unknown = op.spec is UNKNOWN and op.syntax.name.startswith("air.")
        return is_unknown or (type(op.effect()) is Air and op.effect() is not Air.CHANNEL)

    def steering_operands(self, op: Op) -> list[Value | None]:
        return []

    def address_operands(self, op: Op) -> list[Value | None]:
        return []

    def eventful(self) -> set[Op]:
        """Returns the ops that are events, or hold or call one."""
        if self._eventful is None:
            found = self._eventful = set[Op]()
            pending = [op for op in self.relevance.ops() if self.is_event(op)]
            for op in pending:
                if op not in found:
                    found.add(op)
                    if op.effect() is Effect.FUNCTION:
                        pending.extend([call for call, callee in self.relevance.inlined.items() if callee is op])
                    elif op.parent is not None:
                        pending.append(op.parent)
        return self._eventful

    def operation(self, op: Op) -> None:
        role, freed = op.spec.role, op.operand("memref")
        if self._is_in_work:
            self._in_work(op)
        elif op.syntax.name == "scf.reduce":
            self._post(steps.Reduce(op), [value for value in op.operands if is_token(value)])
        elif op.spec.loop and op in self.eventful() and self._only_computes(op):
            self._work(op)
        elif op in self.eventful():
            if op.spec.grid and op.regions and op.effect() is not Air.RANK:
                self._grid(op)
            else:
                super().operation(op)
        elif role is Role.FREE and freed is not None:
            self._post(steps.FreeBuffer(op, freed, self.register(freed)))
        elif role is Role.GLOBAL and op.results and op.syntax.symbols:
            self.emit(steps.NameGlobal(op, self.register(op.results[0])))
        elif role is not Role.VIEW and role is not Role.ALLOCATE and self._is_work(op):
            self._work(op)
        else:
            super().operation(op)

    def event(self, op: Op) -> None:
        effect, declared, freed = op.effect(), declaration_of(op), op.operand("memref")
        operands = [one for one in [self._operand(op, field) for field in sides_of(op)] if one is not None]
        if is_channel_op(op) and declared is not None and operands:
            bundle = self._bundles.get(declared) or self._bundles.setdefault(declared, Bundle(declared))
            self._post(PostChannelOp(op, bundle, self.numbers(op, "indices"), operands[0]))
        elif is_channel_op(op):
            self.emit(GiveUp(op, "its channel is not declared"))
        elif effect is Air.COPY and len(operands) == 2:
            self._post(PostCopy(op, operands[0], operands[1]))
        elif effect is Air.EXECUTE and op.regions:
            self._post(steps.EnterExecute(op))
            self.region(op.regions[0], op.results[1:])
            ends = [one for one in op.regions[0].entries[-1:] if one.spec.terminator]
            self._late.update(op.results[1:] if any(not self._late.isdisjoint(end.operands) for end in ends) else [])
            self._post(steps.LeaveExecute(op))
        elif effect is Air.KERNEL:
            self._work(op)
        elif effect is Air.FREE and freed is not None:
            self._post(steps.FreeBuffer(op, freed, self.register(freed)))
        elif effect is Air.WAIT or effect is Air.ALLOCATE:
            if effect is Air.ALLOCATE and op.results:
                self.emit(Allocate(op, self.register(op.results[-1]), []))
            self._post(steps.WaitAll(op))
        elif op.spec.grid and not op.regions:
            self.emit(GiveUp(op, "its body is not in the file"))
        else:
            self.emit(GiveUp(op, f"`{op.syntax.name}` is not simulated"))

    def begin_loop(self, head: LeaveLoop) -> None:
        if not self._is_in_work:
            self.emit(steps.CheckStep(head.op, head.step))
        super().begin_loop(head)

    def _operand(self, op: Op, field: str) -> SideRegisters | None:
        value, lists = op.operand(field), [self.numbers(op, one) for one in lists_of(field)]
        return None if value is None else SideRegisters(op, field, value, self.register(value), lists)

    def _post(self, step: steps.AirStep, tokens: list[Value | None] | None = None) -> None:
        """To use a value of an `air.execute` is to wait for it, whether its token is listed or not."""
        op, own = step.op, token_of(step.op)
        makers = [maker(value) for value in op.operands]
        implied = [one.results[0] for one in makers if one is not None and one.effect() is Air.EXECUTE]
        waited = dict.fromkeys([*(op.operand_list("tokens") if tokens is None else tokens), *implied])
        step.tokens = [self.register(value) for value in waited]
        step.token = None if own is None else self.register(own)
        self.emit(step)

    def _bounds(self, op: Op) -> list[tuple[int, int, int]]:
        ends = self.numbers(op, "upper")
        firsts = self.numbers(op, "lower") + [self.constant(0)] * len(ends)
        strides = self.numbers(op, "step") + [self.constant(1)] * len(ends)
        return [(firsts[at], end, strides[at]) for at, end in enumerate(ends)]

    def _grid(self, op: Op) -> None:
        bounds, body = self._bounds(op), op.regions[0]
        arguments = [self.register(value) for value in body.blocks[0].arguments()]
        passed = self.numbers(op, "upper") + self.numbers(op, "args") if op.spec.passes_in else []
        if len(arguments) < len(bounds) + len(passed):
            self.emit(GiveUp(op, "its body does not take its ids and operands"))
            return
        self.emit(Copy(op, arguments[len(bounds) :][: len(passed)], passed, []))
        enter = steps.EnterGrid(op, bounds, reach_of(op, self.eventful(), self.relevance.ops()))
        self._post(enter, op.operand_list("tokens") + [one for one in op.operand_list("inits") if is_token(one)])
        point, top = steps.EnterPoint(enter, arguments[: len(bounds)]), len(self.program.steps)
        self.emit(point)
        self.region(body, [])
        self.emit(steps.LeavePoint(op))
        self.jump(Jump(op)).target = top
        point.target = len(self.program.steps)
        reduced = [] if op.spec.passes_in else [self.register(value) for value in op.results if is_token(value)]
        self._post(steps.LeaveGrid(enter, reduced))

    def _only_computes(self, loop: Op) -> bool:
        """The compiler wraps each op of a kernel's loops in an `air.execute`, and those need not be unfolded."""
        events = [op for op in loop.descendants() if op in self.eventful()]
        others = [op for op in events if self.is_event(op) or op.effect() is Effect.CALL]
        return all(op.effect() is Air.EXECUTE or op.effect() is Air.WAIT for op in others) and self._is_work(loop)

    def _is_work(self, op: Op) -> bool:
        return any(_touches(one) or not self._late.isdisjoint(one.operands) for one in with_inner([op]))

    def _work(self, op: Op) -> None:
        inside, calls = with_inner([op]), dict[str, int]()
        uses = [one for inner in inside for one in self._handled(inner, op)]
        # An unrolled kernel uses each buffer many times over, and one of each sort stands for the rest.
        handled = list({(one.view, one.writes, one.is_whole, one.is_sure, one.is_exact): one for one in uses}.values())
        self._late.update([value for value in op.results if not is_token(value)])
        outer = list(dict.fromkeys([v for one in inside for v in one.operands if v and not is_within(v.owner, op)]))
        given = [self.register(value) for value in op.results if is_token(value)]
        if not (handled or given or self._moves_data):
            return
        step = steps.PostWork(op, handled, summaries.cost_of(op, calls), calls)
        self._post(step, [value for value in outer if is_token(value)])
        step.token = given[0] if given else None
        if self._moves_data:
            step.inputs, step.first = [self.register(value) for value in outer], len(self.program.steps)
            self._is_in_work = True
            self._in_work(op)
            self._is_in_work, step.end = False, len(self.program.steps)
        if len(given) > 1:
            self.emit(Copy(op, given[1:], given[:1] * (len(given) - 1), []))

    def _handled(self, op: Op, work: Op) -> list[steps.Handled]:
        """A view that is made inside the work stands for some part of the buffer that it is taken from."""
        found: list[steps.Handled] = []
        is_kernel = op.effect() is Effect.CALL or op.spec.opaque
        for touch in _touches(op):
            given = value = op.operands[touch.slot]
            while value is not None and is_within(value.owner, work):
                value = view_source(value.owner) if value.is_result and value.owner.spec.role is Role.VIEW else None
            stated = effect_on(op, touch.slot, self.kernels)
            writes = touch.writes if not is_kernel else None if stated == UNSTATED else stated != READ
            if value is not None and stated != UNUSED:
                is_whole = (touch.is_whole or is_kernel) and value is given
                is_sure = touches_of(op) is not None and summaries.may_well_run(op, work)
                found.append(steps.Handled(op, value, self.register(value), writes, is_whole, is_sure))
        return found

    def _in_work(self, op: Op) -> None:
        if op.spec.grid and op.regions and not op.results:
            heads = [self._count(op, at, bounds) for at, bounds in enumerate(self._bounds(op))]
            self.region(op.regions[0], [])
            for head in heads[::-1]:
                self.end_loop(head)
        elif op.effect() is Air.EXECUTE and op.regions:
            self.region(op.regions[0], op.results[1:])
        elif self.is_event(op):
            self.summarize(op)
        else:
            super().operation(op)

    def _count(self, op: Op, dimension: int, bounds: tuple[int, int, int]) -> LeaveLoop:
        counter = self.register(op.regions[0].blocks[0].arguments()[dimension])
        self.emit(Copy(op, [counter], [bounds[0]], []))
        head = LeaveLoop(op, counter, bounds[1], bounds[2])
        self.begin_loop(head)
        return head

    def summarize(self, op: Op) -> None:
        if not self._is_in_work:
            return
        written = [
            one.view for inner in with_inner([op]) for one in self._handled(inner, op) if one.writes is not False
        ]
        elements = {_element_of(value) for value in op.operands}
        is_plain = op.syntax.name in ("linalg.fill", "linalg.copy") and len(op.operands) == 2 and len(elements) == 1
        if written:
            self.emit(Overwrite(op, written, self.register(op.operands[0]) if is_plain else None))
