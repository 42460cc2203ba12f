"""`specialize-dma-code`: one function for the compute cores and a twin for the DMA core, kept in step by barriers."""

import re
from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError
from dmalens_analysis.edit.rounds import Rounds
from dmalens_analysis.edit.text import location_of, set_attribute
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.values import is_pure, left_unused, read_by, roots, written_by
from dmalens_parser.attributes import Attr
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.symbols import lookup, resolve_symbol
from dmalens_parser.tokens import region_offsets
from dmalens_parser.walks import maker, name_of, siblings, with_inner
from dmalens_sim.transfers.targets import L1

_NAME: Final = "specialize-dma-code"
_ATTRIBUTE: Final = "quidditch_snitch.dma_specialization"
_SUFFIX: Final = "$dma"
_BARRIER: Final = "quidditch_snitch.barrier"
_CORE_INDEX: Final = "quidditch_snitch.compute_core_index"
_IN_STEP: Final = (Dma.TOKEN_START, Dma.TOKEN_WAIT, Dma.FENCE, Dma.BARRIER)
_SHARED_OUT: Final = (Dma.TOKEN_START, Dma.TOKEN_WAIT, Dma.FENCE, Dma.BARRIER, Dma.KERNEL)
_PLAIN_SYMBOL: Final = re.compile(r"[A-Za-z_][\w$.]*")


def _has_twin(function: Op) -> bool:
    return any(one.get(_ATTRIBUTE) is not None for one in function.syntax.dictionaries())


def _is_candidate(op: Op) -> bool:
    if op.spec.effect is not Effect.FUNCTION or not op.regions:
        return False
    return not _has_twin(op) and not (op.string("sym_name") or "").endswith(_SUFFIX)


def _callee(op: Op) -> Op | None:
    symbol = op.symbol("callee") if op.effect() is Effect.CALL else None
    found = [] if symbol is None else resolve_symbol(op, symbol)
    return found[0] if found else None


def _twin_symbol(function: Op) -> str:
    name = (function.string("sym_name") or "") + _SUFFIX
    return f"@{name}" if _PLAIN_SYMBOL.fullmatch(name) else f'@"{name}"'


def _functions(call: PassCall) -> list[Op]:
    """Returns the functions that give the cores different work, themselves or through a call."""
    bodies = {op: op.descendants() for op in call.document.ops() if _is_candidate(op)}
    callees = {op: [found for inner in body if (found := _callee(inner)) is not None] for op, body in bodies.items()}
    split = {op for op, body in bodies.items() if any(inner.effect() in _SHARED_OUT for inner in body)}
    split |= {op for op, body in bodies.items() if any(inner.effect() is Dma.TENSOR_START for inner in body)}
    while more := [
        op for op in bodies if op not in split and any(one in split or _has_twin(one) for one in callees[op])
    ]:
        split.update(more)
    chosen = [op for op in bodies if op in split and call.covers(op)]
    for function in chosen:
        chosen += [callee for callee in dict.fromkeys(callees[function]) if callee in split and callee not in chosen]
    return chosen


class _Split:
    """Who runs each op of one function."""

    def __init__(self, function: Op, twinned: list[Op]) -> None:
        self.function = function
        inner = function.descendants()
        in_kernels = {op for kernel in inner if kernel.effect() is Dma.KERNEL for op in kernel.descendants()}
        self.ops = [op for op in inner if op not in in_kernels]
        self.calls: dict[Op, Op] = {}
        for op in self.ops:
            callee = _callee(op)
            if callee is not None and (callee in twinned or _has_twin(callee)):
                self.calls[op] = callee
        # Loads, stores and the like outside kernels. They are the compute cores' work too.
        self.loose = [op for op in self.ops if op.effect() not in _SHARED_OUT and op not in self.calls]
        self.loose = [op for op in self.loose if op.spec.role is not Role.FREE and (written_by(op) or read_by(op))]
        self.loose = [op for op in self.loose if not _holds_dma(op)]
        self.computing = [op for op in self.ops if op.effect() is Dma.KERNEL or op.effect() is Dma.FENCE]

    def dropped_from_twin(self, users: dict[Value, list[Op]]) -> list[Op]:
        unused = [op for op in self.loose if not any(result in users for result in op.results)]
        dropped = self.computing + unused
        if self.loose:
            feeding = [op for op in self.ops if is_pure(op) or op in self.loose]
            dropped += left_unused(feeding, with_inner(dropped), users)
        return dropped

    def barriers(self, editor: Editor) -> None:
        """Barriers follow each wait and fence. Loose work has no fence, so then one precedes a run of starts."""
        for op in self.ops:
            effect, neighbours = op.effect(), siblings(op)
            if effect is Dma.TOKEN_WAIT or effect is Dma.FENCE:
                following = [other for other in neighbours if other.index > op.index][:1]
                if not following or following[0].effect() is not Dma.BARRIER:
                    editor.after(op, [_BARRIER])
            elif self.loose and (effect is Dma.TOKEN_START or op in self.calls):
                earlier = [other for other in neighbours if other.index < op.index and not is_pure(other)][-1:]
                if not earlier or earlier[0].effect() not in _IN_STEP:
                    editor.before(op, [_BARRIER])


def _holds_dma(op: Op) -> bool:
    return any(inner.effect() in _SHARED_OUT for inner in op.descendants())


def _check_buffers(split: _Split) -> None:
    for op in split.ops:
        if op.effect() is Dma.TENSOR_START:
            raise RefusedError(op, "a tensor copy cannot be given to another core", "bufferize the function first")
        buffers = op.operands if op.effect() is Dma.TOKEN_START or op in split.calls else []
        for root in [root for buffer in buffers for root in roots(buffer)]:
            alloc = maker(root) if isinstance(root, Value) else None
            if alloc is None or alloc.spec.role is not Role.ALLOCATE:
                continue
            found = memref_type(alloc.results[0])
            if alloc.spec.name == "memref.alloc" or found is None or layout_of(alloc, found).space != L1:
                reason = f"each core would allocate its own `{name_of(alloc.results[0])}`, so the compute cores"
                advice = "pass the buffer in, or make it a `memref.alloca` in L1 or a view of `l1_memory_view`"
                raise RefusedError(alloc, f"{reason} would not see what the DMA core transfers", advice)


def _check_divergence(split: _Split, users: dict[Value, list[Op]]) -> None:
    """Every core must meet the same barriers."""
    reached = [op for op in split.ops if op.spec.name == _CORE_INDEX]
    seen = set(reached)
    for op in reached:
        steers = any(inner.effect() in _IN_STEP or inner in split.calls for inner in op.descendants())
        if steers or op.effect() is Effect.BRANCH:
            reason = "this depends on `compute_core_index`, so the cores might not all meet the same barriers"
            raise RefusedError(op, reason, "move the transfers, waits and fences out of it")
        owner = op.parent if op.effect() is Effect.YIELD and op.parent is not None else op
        for user in [user for result in owner.results for user in users.get(result, [])]:
            if user not in seen:
                seen.add(user)
                reached.append(user)


def _check_reads(split: _Split, dropped: list[Op]) -> None:
    """The twin may read only what no barrier-less work writes."""
    gone = set(with_inner(dropped))
    written = {root for op in split.loose for buffer in written_by(op) for root in roots(buffer)}
    for op in split.loose:
        for buffer in read_by(op):
            if op not in gone and not written.isdisjoint(roots(buffer)):
                reason = (
                    f"the DMA core needs this op's result too, but `{name_of(buffer)}` may be written outside a kernel"
                )
                raise RefusedError(op, reason, "move the writes into a `quidditch_snitch.memref.microkernel`")


def _rename(editor: Editor, op: Op, symbol: Attr | None, function: Op) -> None:
    if symbol is not None:
        name = _twin_symbol(function)
        is_string = op.syntax.text.startswith('"', symbol.start)
        editor.write(op, symbol.start, symbol.end, '"' + name.strip('@"') + '"' if is_string else name)


def _twin(writer: Writer, split: _Split, dropped: list[Op]) -> list[str]:
    copy, function = Editor(writer.file), split.function
    _rename(copy, function, function.get("sym_name"), function)
    split.barriers(copy)
    for op in dropped:
        copy.remove(op)
    for op in split.ops:
        if op.spec.name == _CORE_INDEX and not copy.is_removed(op):
            copy.replace(op, [f"{writer.results_of(op)}arith.constant 0 : index{location_of(op)}"])
        elif op in split.calls:
            _rename(copy, op, op.get("callee"), split.calls[op])
    return copy.copy_of(function, {})


def _specialize(writer: Writer, function: Op, twinned: list[Op]) -> None:
    if lookup(function, (function.string("sym_name") or "") + _SUFFIX):
        raise RefusedError(function, f"`{_twin_symbol(function)}` is already defined")
    split, users = _Split(function, twinned), writer.users(function)
    dropped = split.dropped_from_twin(users)
    _check_buffers(split)
    _check_divergence(split, users)
    _check_reads(split, dropped)
    writer.after(function, ["", *_twin(writer, split, dropped)])
    if function.syntax.generic and function.syntax.dictionary is None:
        at = function.syntax.dictionary_at
        writer.write(function, at, at, f" {{{_ATTRIBUTE} = {_twin_symbol(function)}}}")
    elif function.syntax.dictionary is not None:
        writer.make(set_attribute(function, _ATTRIBUTE, _twin_symbol(function)))
    else:
        at = region_offsets(function.regions[0])[0]
        gap = "" if writer.text(at - 1, at).isspace() else " "
        writer.splice(at, at, f"{gap}attributes {{{_ATTRIBUTE} = {_twin_symbol(function)}}} ")
    split.barriers(writer)
    for op in split.ops:
        if op.effect() is Dma.TOKEN_START:
            writer.complete(op)
        elif op.effect() is Dma.TOKEN_WAIT:
            writer.remove(op)


def _run(call: PassCall) -> PassResult:
    rounds, functions = Rounds(call, _NAME, Writer), _functions(call)
    rounds.rewrite(functions, lambda writer, function: _specialize(writer, function, functions))
    return rounds.result(partly=False)


def _title(op: Op) -> str | None:
    starts = (
        _is_candidate(op) and op.unit is not None and any(one.effect() is Dma.TOKEN_START for one in op.unit.actors)
    )
    return "Split into compute-core and DMA-core functions" if starts else None


PASS: Final[Pass] = Pass(
    _NAME, "Give each function's transfers to a twin for the DMA core, with barriers between.", _run, title_at=_title
)
