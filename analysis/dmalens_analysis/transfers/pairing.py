"""Pairs the starts of a function with their waits, from the text alone, for the editor, the fixes and the passes."""

from typing import Final

from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Unit, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in, siblings
from dmalens_sim.model.dataflow import first_values, origins
from dmalens_sim.model.sizes import Sizes

Completions = dict[Op, dict[Op, None]]  # by wait: its starts, in order

# How many ops on one tag are looked at on each side of a wait.
_REACH: Final = 64


def completions(unit: Unit) -> Completions:
    """Returns, for each wait, the starts that it may finish on some path."""
    ops = [actor for actor in unit.actors if has_dma_effect(actor) and actor.syntax.fault is None]
    return _by_token(ops) | _by_tag(ops) | _by_fence(ops)


def wait_of(start: Op) -> Op | None:
    """Returns the wait later in the start's own block that is sure to finish it."""
    tag, tokens, indices = start.operand("tag"), with_combinations(start, start.results), Sizes()
    element = _Element(start, indices)
    for op in siblings(start):
        effect = op.effect()
        if op.index <= start.index:
            continue
        if start.effect() is Dma.KERNEL:
            if effect is Dma.FENCE:
                return op
        elif effect is Dma.TOKEN_WAIT and any(token in tokens for token in op.operands):
            return op
        elif tag is not None and op.operand("tag") is tag and element.is_surely(_Element(op, indices)):
            return op if effect is Dma.TAGGED_WAIT else None
    return None


def with_combinations(maker: Op, tokens: list[Value]) -> list[Value]:
    """Returns the op's tokens, and those that ops of its block combine them into."""
    for op in siblings(maker):
        if op.effect() is Dma.COMBINE_TOKENS and any(value in tokens for value in op.operands):
            tokens = tokens + op.results
    return tokens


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

    def __init__(self, op: Op, sizes: Sizes) -> None:
        self.op = op
        self.indices = sizes.subscripts(op, "tag")

    def is_constant(self) -> bool:
        return self.indices is not None and not any(index.terms for index in self.indices)

    def may_be(self, other: "_Element") -> bool:
        return not (self.is_constant() and other.is_constant()) or self.indices == other.indices

    def is_surely(self, other: "_Element") -> bool:
        return self.indices is not None and self.indices == other.indices


def _by_tag(ops: list[Op]) -> Completions:
    by_memory: dict[Value, list[_Element]] = {}
    sizes = Sizes()
    for op in ops:
        for tag in first_values(op.operand("tag")):
            if tag is not None:
                by_memory.setdefault(tag, []).append(_Element(op, sizes))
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
        if other.is_surely(wait) and ancestor_in(other.op.block, wait.op) is not None:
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
