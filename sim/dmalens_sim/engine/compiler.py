"""Turns the regions of a core or a sequence into a flat program. A front end adds its own ops."""

from typing import Final

from dmalens_parser.applied import Applied, Dimension, application, dimensions, initial_values, subscripts
from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr, Use
from dmalens_parser.ir import Block, Op, Region, Value
from dmalens_parser.layouts import shaped_type
from dmalens_parser.spec import Effect, Role
from dmalens_sim.engine import memrefs, summaries
from dmalens_sim.engine.affine import Apply
from dmalens_sim.engine.counters import Counters
from dmalens_sim.engine.program import Compute, Copy, Count, GiveUp, Jump, JumpUnless, LeaveLoop, Program, Step, Work
from dmalens_sim.engine.relevance import Events, Relevance, call_operands, is_buffer
from dmalens_sim.engine.scalars import constant_of
from dmalens_sim.engine.views import MakeView, Viewer, view_fields
from dmalens_sim.model.dataflow import case_values, edges, root_of, view_source
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.kernels import READ, UNSTATED, UNUSED, WRITE, effect_on

_MAX_STEPS: Final = 1_000_000
_MAX_CALL_DEPTH: Final = 8


class Compiler(Events):
    def __init__(self, body: Op, everything: bool) -> None:
        self.program = Program(body)
        self.passed: dict[Value, Value | None] = {}  # what each argument of the calls now open was given
        self.max_steps = _MAX_STEPS
        self.kernels: dict[str, list[str]] = {}  # what the user says that they do with their arguments
        self._everything = everything
        self._counter_of: dict[int, int] = {}  # by register
        self._open: list[Op] = [body]
        self._relevance: Relevance | None = None
        self.counters = Counters()

    def event(self, op: Op) -> None:
        """Emit the steps of an op for which `is_event` holds, or that `is_own` claims."""
        raise NotImplementedError

    def is_own(self, op: Op) -> bool:
        """Returns whether the front end compiles this op although it is no event."""
        return False

    def constant_op(self, op: Op) -> None:
        """A number is in its register from the start. A front end may emit steps for other constants."""

    def before(self, op: Op) -> None:
        """A front end may emit steps around those of an op. Wrapping `operation` would deepen the recursion."""

    def after(self, op: Op) -> None:
        pass

    def selector(self, op: Op, register: int, cases: list[int | None]) -> int:
        """Returns the register that a branch goes by. A front end may first settle what is not known."""
        return register

    def compile(self) -> Program:
        body = self.program.op
        self._relevance = Relevance(body, self, self._everything)
        if self.uses_memory() and not self._everything:
            self.counters.find(self._relevance)
        if body.regions:
            self.program.arguments = [self.register(value) for value in body.regions[0].blocks[0].arguments()]
            self.region(body.regions[0], [])
        return self.program

    @property
    def relevance(self) -> Relevance:
        assert self._relevance is not None
        return self._relevance

    def emit(self, step: Step) -> None:
        self.program.steps.append(step)

    def constant(self, value: object) -> int:
        self.program.registers.append(value)
        return len(self.program.registers) - 1

    def register(self, value: Value | None) -> int:
        if value is None:
            return self.constant(None)
        places = self.program.places
        found = places.get(value)
        if found is not None:
            return found
        if value in self.counters.aliases:
            found = places[value] = self.register(self.counters.aliases[value])
            return found
        is_constant = value.is_result and value.owner.effect() is Effect.CONSTANT
        found = places[value] = self.constant(constant_of(value.owner) if is_constant else None)
        if value in self.counters.moduli:
            self._counter_of[found] = len(self.program.counters)
            self.program.counters.append((found, self.counters.moduli[value]))
        elif not is_constant and value.is_result and self._is_outer(value.owner):
            self.program.outer.append((found, value))
        elif not is_constant and value in self.relevance.control.values and value not in self.counters.increments:
            self.program.steering.append(found)
        return found

    def _is_outer(self, op: Op) -> bool:
        return op.parent is None or op.parent.spec.symbol_table

    def number(self, op: Op, attr: Attr | None) -> int:
        """Returns the register of an operand, or of an integer that is written in its place."""
        if isinstance(attr, Use):
            return self.register(op.operands[attr.slot])
        return self.constant(CONSTANTS.attr(op, attr))

    def numbers(self, op: Op, field: str) -> list[int]:
        return [self.number(op, item) for item in op.items(field)]

    def region(self, region: Region, results: list[Value]) -> None:
        """Control leaves at the end, with `results` set to what was yielded or returned."""
        starts: dict[str, int] = {}
        jumps: list[tuple[Jump, str]] = []
        exits: list[Jump] = []
        labelled = {block.label.syntax.name: block for block in region.blocks if block.label is not None}
        for block in region.blocks:
            if block.label is not None:
                starts[block.label.syntax.name] = len(self.program.steps)
            end = self.block(block)
            if end is not None and end.effect() is Effect.BRANCH:
                self._branch(end, labelled, jumps)
                continue
            if end is not None and end.parent is self.program.op:
                self.leave(end)
            elif end is not None:
                self._copy(end, results, end.operand_list("operands"))
            if block is not region.blocks[-1]:
                exits.append(self.jump(Jump(region.owner)))
        for jump, name in jumps:
            jump.target = starts.get(name, len(self.program.steps))
        self.land(exits)

    def leave(self, op: Op) -> None:
        sources, results = [self.register(value) for value in op.operand_list("operands")], self.program.results
        results += [self.constant(None) for _ in sources[len(results) :]]
        self.emit(Copy(op, results[: len(sources)], sources, []))

    def jump(self, jump: Jump) -> Jump:
        self.emit(jump)
        return jump

    def land(self, jumps: list[Jump]) -> None:
        for jump in jumps:
            jump.target = len(self.program.steps)

    def block(self, block: Block) -> Op | None:
        for op in block.ops:
            if op.spec.terminator and op.syntax.fault is None:
                return op
            if len(self.program.steps) > self.max_steps:
                self.emit(GiveUp(op, "the program is too large once its calls are expanded"))
                break
            if op.effect() is Effect.CONSTANT:
                self.constant_op(op)
            else:
                self.before(op)
                self.operation(op)
                self.after(op)
        return None

    def _copy(self, op: Op, targets: list[Value], sources: list[Value | None]) -> None:
        copied: list[tuple[int, int]] = []
        counts: list[Step] = []
        for target, source in zip(targets, sources):  # noqa: B905
            if source is not None and self.counters.increments.get(source) is target:
                counts.append(Count(op, self.register(target), self.register(source.owner.operand("rhs"))))
            elif self.relevance.keeps(target) or target in self.counters.moduli or is_buffer(target):
                copied.append((self.register(target), self.register(source)))
        if copied:
            registers = [target for target, _ in copied]
            restarted = [self._counter_of[register] for register in registers if register in self._counter_of]
            self.emit(Copy(op, registers, [source for _, source in copied], restarted))
        self.program.steps += counts

    def _branch(self, op: Op, labelled: dict[str, Block], jumps: list[tuple[Jump, str]]) -> None:
        ways, selector = edges(op), self.register(op.operand("condition") or op.operand("flag"))
        cases: list[int | None] = [None]
        if op.get("flag") is not None:
            ways, cases = ways[1:] + ways[:1], [*case_values(op)]
            if len(cases) != len(ways) - 1:
                self.emit(GiveUp(op, "the cases of this switch cannot be read"))
                return
        if len(ways) > 1:
            selector = self.selector(op, selector, cases)
        for index, (name, passed) in enumerate(ways):
            has_other = index + 1 < len(ways)
            other = [self.jump(JumpUnless(op, selector, cases[index]))] if has_other else []
            block = labelled.get(name)
            self._copy(op, block.arguments() if block else [], passed)
            jumps.append((self.jump(Jump(op)), name))
            self.land(other)

    def operation(self, op: Op) -> None:
        effect, callee = op.effect(), self.relevance.inlined.get(op)
        if callee is not None:
            self._call(op, callee)
        elif self.is_event(op) or (self.is_own(op) and self.relevance.runs(op)):
            self.event(op)
        elif not self.relevance.runs(op):
            self.summarize(op)
        elif effect is Effect.COMPUTE:
            self.compute(op)
        elif effect is Effect.FOR and op.regions:
            self._for(op)
        elif (effect is Effect.AFFINE_FOR or effect is Effect.AFFINE_PARALLEL) and op.regions:
            self._affine_loops(op)
        elif effect is Effect.WHILE and len(op.regions) == 2:
            self._while(op)
        elif effect in (Effect.IF, Effect.AFFINE_IF, Effect.SWITCH, Effect.INLINE):
            self._choice(op)
        elif not self.memref(op):
            if self.callee(op) is not None or any(self.is_event(inner) for inner in op.descendants()):
                self.emit(GiveUp(op, f"how `{op.syntax.name}` runs what it holds is not known"))
            self.summarize(op)

    def compute(self, op: Op) -> None:
        if not op.results or op.results[0] in self.counters.aliases:
            return
        if op.results[0] in self.counters.increments and op not in self.relevance.addresses:
            return
        if op.spec.name.startswith("affine."):
            keeps = "min" if op.spec.name == "affine.min" else "max"
            self.apply(op, application(op), [self.register(op.results[0])], keeps)
            return
        step = Compute(op, self.register(op.results[0]), [self.register(value) for value in op.operands])
        counters = [self._counter_of[register] for register in step.operands if register in self._counter_of]
        if op.spec.name == "arith.cmpi" and counters:
            step.compared = counters[0]
        self.emit(step)

    def apply(self, op: Op, applied: Applied | None, results: list[int], keeps: str = "") -> None:
        if applied is None:
            self.emit(GiveUp(op, "its affine map does not fit its operands"))
        else:
            self.emit(Apply(op, applied.map, [self.register(value) for value in applied.operands], results, keeps))

    def indices(self, op: Op, side: str = "") -> list[int]:
        """Emits what computes the indices of an access, and returns their registers."""
        applied = subscripts(op, side)
        if applied is not None and applied.map.is_identity():
            return [self.register(value) for value in applied.operands[: applied.map.dimensions]]
        results = [self.constant(None) for _ in (applied.map.results if applied else [])]
        self.apply(op, applied, results)
        return results

    def _call(self, op: Op, callee: Op) -> None:
        if callee in self._open or len(self._open) > _MAX_CALL_DEPTH:
            self.emit(GiveUp(op, "calls that recurse or nest this deep are not simulated"))
            return
        arguments, operands = callee.regions[0].blocks[0].arguments(), call_operands(op)
        pairs = list(zip(arguments, operands))  # noqa: B905
        targets, sources = [self.register(argument) for argument, _ in pairs], [self.register(v) for _, v in pairs]
        self.emit(Copy(op, targets, sources, []))
        self.passed.update(pairs)
        self._open.append(callee)
        self.region(callee.regions[0], op.results)
        self._open.pop()

    def _for(self, op: Op) -> None:
        body = op.regions[0]
        arguments = body.blocks[0].arguments()
        if not arguments:
            self.emit(GiveUp(op, "this loop has no induction value"))
            return
        induction, carried = self.register(arguments[0]), arguments[1:]
        counter = self._counter_of.get(induction)
        if counter is None and arguments[0] not in self.relevance.control.values:
            self.program.steering.append(induction)
        self.emit(Copy(op, [induction], [self.register(op.operand("lower"))], [] if counter is None else [counter]))
        self._copy(op, carried, op.operand_list("inits"))
        head = LeaveLoop(op, induction, self.register(op.operand("upper")), self.register(op.operand("step")))
        head.counter = counter
        self.begin_loop(head)
        self.region(body, carried)
        self.end_loop(head)
        self._copy(op, op.results, list(carried))

    def begin_loop(self, head: LeaveLoop) -> None:
        head.top = len(self.program.steps)
        self.emit(head)

    def end_loop(self, head: LeaveLoop) -> None:
        self.emit(Count(head.op, head.register, head.step))
        self.jump(Jump(head.op)).target = head.top
        self.land([head])

    def _affine_loops(self, op: Op) -> None:
        """The iterations of a parallel nest run in order, and what it reduces stays unknown."""
        nest, arguments = dimensions(op), op.regions[0].blocks[0].arguments()
        if nest is None or len(nest) > len(arguments):
            self.emit(GiveUp(op, "the bounds of this loop cannot be read"))
            return
        carried = arguments[len(nest) :]
        self._copy(op, carried, initial_values(op))
        heads = [self._enter_loop(op, one, self.register(arguments[index])) for index, one in enumerate(nest)]
        self.region(op.regions[0], carried)
        for head in heads[::-1]:
            self.end_loop(head)
        self._copy(op, op.results, list(carried))

    def _enter_loop(self, op: Op, dimension: Dimension, induction: int) -> LeaveLoop:
        bound = self.constant(None)
        self.program.steering += [induction, bound]
        self.apply(op, dimension.lower, [induction], "max")
        self.apply(op, dimension.upper, [bound], "min")
        head = LeaveLoop(op, induction, bound, self.constant(dimension.step))
        self.begin_loop(head)
        return head

    def _while(self, op: Op) -> None:
        before, after = op.regions[0].blocks[0], op.regions[1]
        self._copy(op, before.arguments(), op.operand_list("inits"))
        top = len(self.program.steps)
        end = self.block(before)
        if end is None:
            self.emit(GiveUp(op, "this loop has no condition"))
            return
        self._copy(end, op.results, end.operand_list("operands"))
        leave = self.jump(JumpUnless(op, self.selector(end, self.register(end.operand("condition")), [None])))
        self._copy(end, after.blocks[0].arguments(), end.operand_list("operands"))
        self.region(after, before.arguments())
        self.jump(Jump(op)).target = top
        self.land([leave])

    def _choice(self, op: Op) -> None:
        """Emits an `if` or an `index_switch`, or an `execute_region`, which has only a default."""
        written, regions = op.get("cases"), op.regions
        cases: list[int | None] = [None] if op.effect() in (Effect.IF, Effect.AFFINE_IF) else []
        if isinstance(written, ArrayAttr):
            cases = [item.value for item in written.items if isinstance(item, IntAttr)]
            regions = [*regions[1:], *regions[:1]] if op.syntax.generic else regions
        selector = self.register(op.operand("condition") or op.operand("index"))
        if op.effect() is Effect.AFFINE_IF:
            self.apply(op, application(op), [selector])
        if cases:
            selector = self.selector(op, selector, cases)
        exits: list[Jump] = []
        for index, region in enumerate(regions):
            other = [self.jump(JumpUnless(op, selector, cases[index]))] if index < len(cases) else []
            self.region(region, op.results)
            exits.append(self.jump(Jump(op)))
            self.land(other)
        self.land(exits)

    def make_view(self, op: Op, counts_from_base: bool = False) -> MakeView:
        numbers = [self.numbers(op, field) for field in view_fields(op)]
        result, source = self.register(op.results[0]), self.register(view_source(op))
        return MakeView(Viewer(op, counts_from_base), result, source, numbers)

    def place(self, op: Op, field: str, side: str = "") -> memrefs.Place:
        return memrefs.Place(field, self.register(op.operand(field)), self.indices(op, side))

    def memref(self, op: Op) -> bool:
        """Emits the step of an op on buffers, and returns whether the op is one."""
        role = op.spec.role if op.syntax.fault is None else Role.NONE
        result = op.results[0] if op.results else None
        if role is Role.VIEW and result is not None:
            self.emit(self.make_view(op))
        elif role is Role.ALLOCATE and result is not None:
            self.emit(memrefs.Allocate(op, self.register(result), self.numbers(op, "sizes")))
        elif role is Role.LOAD or role is Role.STORE:
            value = op.operand("value") if role is Role.STORE else result
            vector = shaped_type(value) if op.spec.name.startswith("affine.vector") else None
            width = vector.shape[-1] if vector is not None and vector.shape else 1
            self.emit(
                memrefs.LoadOrStore(op, self.register(value), self.place(op, "memref"), role is Role.STORE, width)
            )
        elif role is Role.COPY:
            self.emit(memrefs.CopyBuffer(op, self.register(op.operand("source")), self.register(op.operand("target"))))
        else:
            return False
        return True

    def summarize(self, op: Op) -> None:
        """Emits which buffers an op that is not run touches, and roughly how long it takes."""
        if op.effect() is Effect.COMPUTE or op.spec.role is Role.FREE:
            return
        seen: set[object] = set()
        for inner in [one for one in [op, *op.descendants()] if summaries.touches(one)]:
            callee = inner.symbol("callee")
            for slot, value in enumerate(inner.operands):
                stated = UNSTATED if callee is None else effect_on(inner, slot, self.kernels)
                if not is_buffer(value) or stated == UNUSED:
                    continue
                target = inner.operand("target") or (inner.operand("memref") if inner.get("value") else None)
                writes = value is target or stated == WRITE
                reads_only = (inner.spec.role in (Role.LOAD, Role.COPY) and not writes) or stated == READ
                certain = inner.effect() is not Effect.UNKNOWN and summaries.may_well_run(inner, op)
                view = self.register(value if inner is op else root_of(value))
                at = summaries.constant_indices(inner) if inner is op or root_of(value) is value else None
                key = (view, writes, reads_only, certain, None if writes or at is None else tuple(at))
                if key not in seen:
                    seen.add(key)
                    access = memrefs.AssumedAccess(inner, view, writes, not reads_only, certain, at)
                    access.kernel = (callee.name, slot) if callee is not None and stated == UNSTATED else None
                    access.is_stated = stated != UNSTATED
                    self.emit(access)
        calls: dict[str, int] = {}
        cycles = summaries.cost_of(op, calls)
        if op.regions or calls:
            symbol = op.symbol("callee")
            self.emit(Work(op, "compute" if symbol is None else f"@{symbol.name}", cycles, calls))
