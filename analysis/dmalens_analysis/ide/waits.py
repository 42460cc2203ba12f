"""Which transfers a wait completes, and which waits complete a transfer."""

from typing import Final

from dmalens_analysis.aie.survey import survey_of
from dmalens_parser.applied import subscripts
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Unit, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in
from dmalens_sim.aie.queues.events import Trace
from dmalens_sim.model.dataflow import first_values, origins
from dmalens_sim.model.folding import CONSTANTS

Completions = dict[Op, dict[Op, None]]  # by wait: its starts, in order

# How many ops on one tag are looked at on each side of a wait.
_REACH: Final = 64


def trace_of(op: Op) -> Trace | None:
    """Of the runtime sequence that the op is in, as the last analysis left it."""
    unit = op.nearest_unit()
    for sequence in survey_of(unit).sequences if unit is not None else []:
        if sequence.op is op.enclosing(sequence.op.spec.effect):
            return sequence.trace
    return None


class Waits:
    """For one request: what it works out holds until the next edit."""

    def __init__(self) -> None:
        self._by_unit: dict[Unit, Completions] = {}

    def completed_by(self, wait: Op) -> list[Op]:
        """On any path."""
        return list(self._completions(wait).get(wait, {}))

    def waits_for(self, op: Op) -> list[Op]:
        """Of a start. A descriptor or a configure stands for all the starts of its task."""
        starts, trace = {op}, trace_of(op)
        if trace is not None:
            task = op.enclosing(Aie.CONFIGURE) if op.effect() is Aie.DESCRIPTOR else op
            starts.update([start for start, tasks in trace.started.items() if task in tasks])
        return [wait for wait, completed in self._completions(op).items() if not starts.isdisjoint(completed)]

    def counterparts(self, op: Op) -> list[Op]:
        return self.completed_by(op) or self.waits_for(op)

    def _completions(self, op: Op) -> Completions:
        unit = op.nearest_unit()
        if unit is None or not has_dma_effect(op):
            trace = trace_of(op)
            return {} if trace is None else trace.finished_by
        if unit not in self._by_unit:
            ops = [actor for actor in unit.actors if has_dma_effect(actor) and actor.syntax.fault is None]
            self._by_unit[unit] = _by_token(ops) | _by_tag(ops) | _by_fence(ops)
        return self._by_unit[unit]


def _by_token(ops: list[Op]) -> Completions:
    found: Completions = {}
    for wait in ops:
        if wait.effect() is Dma.TOKEN_WAIT or wait.effect() is Dma.TENSOR_WAIT:
            makers = origins(wait.operand("token"))
            makers += [maker for token in wait.operand_list("tokens") for maker in origins(token)]
            starts: dict[Op, None] = {}
            combined: set[Op] = set()
            for maker in makers:
                if maker is None or maker in combined:
                    continue
                if maker.effect() is Dma.COMBINE_TOKENS:
                    combined.add(maker)
                    makers += [inner for token in maker.operand_list("tokens") for inner in origins(token)]
                elif maker.effect() is Dma.TOKEN_START or maker.effect() is Dma.TENSOR_START:
                    starts[maker] = None
            found[wait] = starts
    return found


def _by_fence(ops: list[Op]) -> Completions:
    found: Completions = {}
    running: dict[Op, None] = {}
    for op in ops:
        if op.effect() is Dma.KERNEL:
            running[op] = None
        elif op.effect() is Dma.FENCE:
            found[op], running = running, {}
    return found


class _Element:
    """The element of its tag that a start or a wait names."""

    def __init__(self, op: Op) -> None:
        self.op = op
        applied = subscripts(op, "tag")
        self.written: object = op if applied is None else (applied.map.text(), applied.operands)
        numbers = [] if applied is None else [CONSTANTS.value(one) for one in applied.operands]
        known = [number for number in numbers if number is not None]
        self.indices = applied.map.evaluate(known) if applied is not None and len(known) == len(numbers) else None

    def may_be(self, other: "_Element") -> bool:
        return self.indices is None or other.indices is None or self.indices == other.indices

    def is_surely(self, other: "_Element") -> bool:
        return self.written == other.written or (self.indices is not None and self.indices == other.indices)


def _by_tag(ops: list[Op]) -> Completions:
    by_memory: dict[Value, list[_Element]] = {}
    for op in ops:
        for tag in first_values(op.operand("tag")):
            if tag is not None:
                by_memory.setdefault(tag, []).append(_Element(op))
    found: Completions = {}
    for elements in by_memory.values():
        for index, element in enumerate(elements):
            if element.op.effect() is Dma.TAGGED_WAIT:
                found.setdefault(element.op, {}).update(dict.fromkeys(_starts_reaching(elements, index)))
    return found


def _starts_reaching(elements: list[_Element], index: int) -> list[Op]:
    """Back through the text to the last op that is sure to use the element, and on from the end of a loop."""
    wait = elements[index]
    loop = wait.op.enclosing(Effect.FOR) or wait.op.enclosing(Effect.AFFINE_FOR) or wait.op.enclosing(Effect.WHILE)
    starts: list[Op] = []
    for other in elements[max(index - _REACH, 0) : index][::-1]:
        if other.op.effect() is Dma.TAGGED_START and other.may_be(wait):
            starts.insert(0, other.op)
        if other.is_surely(wait) and _always_precedes(other.op, wait.op):
            loop = loop if loop is not None and other.op.start() < loop.start() else None
            break
    for other in elements[index + 1 : index + 1 + _REACH]:
        if (
            loop is None
            or other.op.start() >= loop.end()
            or (other.op.effect() is Dma.TAGGED_WAIT and other.is_surely(wait))
        ):
            break
        if other.op.effect() is Dma.TAGGED_START and other.may_be(wait):
            starts.append(other.op)
    return starts


def _always_precedes(earlier: Op, op: Op) -> bool:
    return ancestor_in(earlier.block, op) is not None
