"""The bounds of transfers, loads and stores, over whole loop nests."""

from typing import Final

from dmalens_analysis.findings import ERROR, WARNING, Finding
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._quick_bounds import QuickBounds
from dmalens_parser.applied import subscript_span, subscripts, tag_and_sizes
from dmalens_parser.attributes import ArrayAttr
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Note, Op, Span, Value
from dmalens_parser.layouts import element_size, layout_of, memref_type, shaped_type
from dmalens_parser.spec import Role
from dmalens_parser.walks import name_of
from dmalens_sim.model.dataflow import views_behind
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.iterations import Iterations, Witness
from dmalens_sim.model.linear import Linear
from dmalens_sim.model.sizes import Sizes
from dmalens_sim.transfers.dma_steps import strided_side

EXPLANATION: Final = """
In functions, the indices of loads, stores and tags, the elements that a `dma_start` moves, and the subviews and views
that any of these goes through are checked over the whole loop nest, with its conditions. The message names the first
iteration that fails. Where arguments or dynamic sizes take part, it is a warning, given only if the access fails for
all their values that let it run.
"""


def check(part: Part) -> list[Finding]:
    unit = part.unit
    ops = [op for op in unit.actors if op.spec.role is Role.LOAD or op.spec.role is Role.STORE]
    if not unit.children and any(has_dma_effect(op) or op.spec.role is Role.GLOBAL for op in unit.actors):
        ops = [op for op in unit.op.descendants() if has_dma_effect(op) or _touches_memory(op)]
    if not ops or unit.problems:
        return []
    quick = QuickBounds()
    doubtful = [op for op in ops if not quick.fits(op)]
    if not doubtful or any(None in op.operands for op in unit.op.descendants() if op.spec.name):
        return []
    checker = _Bounds()
    found = [checker.finding(op) for op in doubtful]
    return [finding for finding in found if finding is not None]


def _touches_memory(op: Op) -> bool:
    role = op.spec.role
    return role is Role.LOAD or role is Role.STORE or role is Role.COPY or op.syntax.name.startswith("linalg.")


class _Bounds:
    def __init__(self) -> None:
        self.sizes = Sizes()
        self._reported: set[Op] = set()  # views

    def finding(self, op: Op) -> Finding | None:
        nest, effect = Iterations(op, self.sizes), op.effect()
        for buffer in [value for value in op.operands if memref_type(value) is not None]:
            found = self._views(nest, op, buffer)
            if found is not None:
                return found
        sides = ["memref"] if op.spec.role is Role.LOAD or op.spec.role is Role.STORE else []
        if effect is Dma.TAGGED_START:
            sides = ["source", "target", "tag"]
        elif effect is Dma.TAGGED_WAIT and not self._follows_start(op):
            sides = ["tag"]
        for side in sides:
            is_stretch = side == "source" or side == "target"
            found = self._transfer(nest, op, side) if is_stretch else self._indices(nest, op, side, [])
            if found is not None:
                self._reported.add(op)
                return found
        return None

    def _follows_start(self, wait: Op) -> bool:
        """A wait on a tag element that does not exist repeats the fault of its start."""
        return any(op.operand("tag") is wait.operand("tag") for op in self._reported)

    def _indices(self, nest: Iterations, op: Op, side: str, given: list[Linear]) -> Finding | None:
        buffer, prefix = op.operand(side), "" if side == "memref" else side
        found, indices = memref_type(buffer), self.sizes.results(subscripts(op, prefix))
        if found is None or found.shape is None or len(indices) != len(found.shape):
            return None
        moved = op.operand("value") or (op.results[0] if op.results else None)
        vector = shaped_type(moved) if op.spec.name.startswith("affine.vector") else None
        for at, index in enumerate(indices):
            width = vector.shape[-1] if vector and vector.shape and at == len(indices) - 1 else 1
            span = subscript_span(op, prefix, at)
            last = None if index is None else index.shifted(width - 1 if vector is not found.element else 0)
            finding = None if index is None or last is None else self._range(nest, span, buffer, at, index, last, given)
            if finding is not None:
                return finding
        return None

    def _range(
        self,
        nest: Iterations,
        span: Span,
        buffer: Value | None,
        at: int,
        first: Linear,
        last: Linear,
        given: list[Linear],
    ) -> Finding | None:
        size, found = self.sizes.size(buffer, at), memref_type(buffer)
        if size is None or found is None:
            return None
        along = f" along dimension {at}" if len(found.shape or []) > 1 else ""
        witness = nest.first_failure(first.times(-1).shifted(-1), given, [first])
        if witness is not None:
            message = f"this reaches index {witness.of(first)}{along} of `{name_of(buffer)}`, before its start"
            return _finding(witness, span, message, buffer)
        witness = nest.first_failure(last.minus(size), given, [last, size])
        if witness is None:
            return None
        has = counted(witness.of(size), "element")
        message = f"this reaches index {witness.of(last)} of `{name_of(buffer)}`, which has {has}{along}"
        return _finding(witness, span, message, buffer)

    def _transfer(self, nest: Iterations, op: Op, side: str) -> Finding | None:
        """The copy runs on across the ends of rows, so only its last element has to lie in the buffer."""
        buffer, sizes = op.operand(side), self.sizes
        numbers = [sizes.of(op.operands[use.slot]) for use in tag_and_sizes(op)[1]]
        found, indices = memref_type(buffer), sizes.subscripts(op, side)
        if len(numbers) not in (1, 3) or found is None or found.shape is None:
            return None
        moves = [numbers[0].shifted(-1)]
        start = self._indices(nest, op, side, moves)
        if start is not None or indices is None or len(indices) != len(found.shape):
            return start
        first, total = Linear(0), Linear(1)
        for at, index in enumerate(indices):
            size = sizes.size(buffer, at) or Linear(0)
            if at and size.terms:
                return None
            first, total = first.times(size.constant).plus(index), total.times(size.constant) if at else size
        reach = numbers[0].shifted(-1)
        if len(numbers) == 3 and strided_side(op) == side:
            stride, chunk = numbers[1].number(), numbers[2].number()
            if stride is None or chunk is None or chunk <= 0 or not layout_of(op, found).is_identity:
                return None
            reach = reach.divided(chunk).times(stride).plus(reach.divided(chunk, True))
        elif len(numbers) == 3 and strided_side(op) is None and (numbers[1].minus(numbers[2]).number() or -1) < 0:
            return None
        last = first.plus(reach)
        witness = nest.first_failure(last.minus(total), moves, [last, total, numbers[0]])
        if witness is None:
            return None
        verb, count = "reads" if side == "source" else "writes", counted(witness.of(numbers[0]), "element")
        extent = f"from element {witness.of(first)} up to element {witness.of(last)}"
        message = f"this {verb} {count} {extent} of `{name_of(buffer)}`, which has {witness.of(total)}"
        use = op.get(side)
        return _finding(witness, op.head_span() if use is None else op.span_of(use), message, buffer)

    def _views(self, nest: Iterations, user: Op, buffer: Value | None) -> Finding | None:
        """Checks a view only where it is used, as it may be made before the condition that protects its use."""
        for view in views_behind(buffer):
            if view in self._reported:
                break
            found = self._subview(nest, view) if view.spec.name == "memref.subview" else self._bytes(nest, view)
            if found is not None:
                self._reported.add(view)
                found.notes.insert(0, Note(user.head_span(), "the view is used here"))
                return found
        return None

    def _subview(self, nest: Iterations, view: Op) -> Finding | None:
        offsets, sizes, strides = (self.sizes.numbers(view, field) for field in ("offsets", "sizes", "strides"))
        written = view.get("offsets")
        if not len(offsets) == len(sizes) == len(strides) or not isinstance(written, ArrayAttr):
            return None
        for at, offset in enumerate(offsets):
            stride, given = strides[at].number(), [sizes[at].shifted(-1)]
            if stride is None:
                continue
            ends = [offset, offset.plus(given[0].times(stride))][:: -1 if stride < 0 else 1]
            span = view.head_span() if view.syntax.generic else view.span_of(written.items[at])
            found = self._range(nest, span, view.operand("source"), at, ends[0], ends[1], given)
            if found is not None:
                found.message = found.message.replace("this reaches", "this subview reaches")
                return found
        return None

    def _bytes(self, nest: Iterations, view: Op) -> Finding | None:
        source, made = view.operand("source"), memref_type(view.results[0])
        if view.spec.name != "memref.view" or made is None or view.operand("byte_shift") is None:
            return None
        needed, total = Linear(element_size(view, made)), self.sizes.size(source, 0)
        for at in range(len(made.shape or [])):
            size = self.sizes.size(view.results[0], at)
            if size is None or (size.terms and needed.terms):
                return None
            needed = size.times(needed.constant) if size.terms else needed.times(size.constant)
        shift = self.sizes.of(view.operand("byte_shift"))
        if total is None:
            return None
        witness = nest.first_failure(shift.plus(needed).minus(total).shifted(-1), [needed.shifted(-1)], [shift, total])
        if witness is None:
            return None
        extent = f"{witness.of(needed)} bytes from byte {witness.of(shift)}"
        message = f"this view takes {extent} of `{name_of(source)}`, which has {witness.of(total)}"
        return _finding(witness, view.head_span(), message, source)


def _finding(witness: Witness, span: Span, message: str, buffer: Value | None) -> Finding:
    notes = [] if buffer is None else [Note(buffer.span(), "the buffer is defined here")]
    when = witness.when()
    advice = "shorten the loop, guard its last iterations, or enlarge the buffer" if when else ""
    return Finding(
        ERROR if witness.is_certain else WARNING, span, f"{message}{',' if when else ''}{when}", notes, advice
    )
