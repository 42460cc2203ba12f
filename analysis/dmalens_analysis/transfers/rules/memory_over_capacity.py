from typing import Final

from dmalens_analysis.findings import ERROR, INFO, WARNING, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import function
from dmalens_analysis.transfers.rules._verifiers import fault
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Note, Op
from dmalens_parser.layouts import element_size, layout_of, memref_type, resolve_type, shaped_type, space_name
from dmalens_parser.spec import Effect, Role
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.types import INDEX
from dmalens_parser.walks import function_around, maker
from dmalens_sim.engine.views import with_sizes
from dmalens_sim.model.dataflow import first_values, root_of
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import note
from dmalens_sim.transfers.buffers import new_buffer
from dmalens_sim.transfers.compiler import copies_of, is_in_l1
from dmalens_sim.transfers.targets import L1, SNITCH, SNITCH_L1_BYTES

_NOT_FOLLOWED: Final = (Effect.CALL, Effect.UNKNOWN)
_PASS_BUDGET: Final = 112_640
_COMPILER_BUDGET: Final = 100_000
_MAX_NOTES: Final = 6


def check(part: Part) -> list[Finding]:
    config, findings = part.file.config, list[Finding]()
    by_function: dict[Op, list[Op]] = {}
    heap = config.model.fast_bytes or (SNITCH_L1_BYTES if config.device == SNITCH else 0)
    for op in [op for op in part.unit.actors if op.results and op.syntax.fault is None]:
        found = memref_type(op.results[0])
        if op.spec.role is Role.ALLOCATE and found is not None and found.suffix != ">":
            layout = layout_of(op, found)
            if layout.space == L1 or (heap and layout.space_number()):
                by_function.setdefault(function_around(op), []).append(op)
        elif op.effect() is Dma.TENSOR_START and _makes_buffer(op):
            by_function.setdefault(function_around(op), []).append(op)
        elif op.spec.role is Role.GLOBAL and (_bytes(op) or 0) > SNITCH_L1_BYTES:
            findings.append(fault(op, f"this view has {_bytes(op):,} bytes, but L1 has {SNITCH_L1_BYTES:,}"))
    for around, ops in by_function.items():
        static = [
            op for op in ops if has_dma_effect(op) or (op.spec.name == "memref.alloca" and is_in_l1(op.results[0]))
        ]
        findings += _packed(static) or _Heap(set(ops), heap).overflow(around)
    return findings


def _makes_buffer(op: Op) -> bool:
    """A copy of what may be in L1 already can fold away."""
    source = op.operand("source")
    for _ in range(16):
        made = maker(source)
        source = made.operand("source") if made is not None and made.spec.name == "tensor.extract_slice" else source
    is_outside = source is not None and not source.is_result and source.owner.spec.effect is Effect.FUNCTION
    return space_name(resolve_alias(op, op.get("space"))) == L1 and is_outside


def _bytes(op: Op) -> int | None:
    value, found = op.results[0], shaped_type(op.results[0])
    if found is None or found.shape is None or not element_size(op, found):
        return None
    sizes = [CONSTANTS.value(size) for size in op.operand_list("sizes") if size is not None]
    shape = with_sizes(found.shape, [size for size in sizes if size is not None])
    size = new_buffer(value, found, shape).memory.size
    is_index = resolve_type(op, found.element) is INDEX
    return size // 2 if size is not None and is_index else size  # An `index` has at least 32 bits.


def _notes(sized: list[tuple[Op, int]], culprit: Op) -> list[Note]:
    largest = sorted([one for one in sized if one[0] is not culprit], key=lambda one: -one[1])[:_MAX_NOTES]
    return [note(op, f"this takes {size:,} bytes") for op, size in largest]


def _packed(ops: list[Op]) -> list[Finding]:
    ends: list[int] = []
    sized: list[tuple[Op, int]] = []
    for op in ops:
        found, size = shaped_type(op.results[0]), _bytes(op)
        if found is not None and found.kind == "memref":
            layout = layout_of(op, found)
            if found.element_count() is None or layout.offset != 0 or layout.strides is None or None in layout.strides:
                return [fault(op, "an alloca in L1 needs static sizes and strides, and no offset")]
        if found is not None and size is not None:
            alignment, end = max(op.integer("alignment") or found.element.exact_size(), 1), ends[-1] if ends else 0
            padded = -(-size // alignment) * alignment
            ends.append(-(-end // alignment) * alignment + padded * (copies_of(op) - 1) + size)
            sized.append((op, size * copies_of(op)))
    limits = [
        (SNITCH_L1_BYTES + 1, ERROR, f"L1 has {SNITCH_L1_BYTES:,}"),
        (_PASS_BUDGET, WARNING, f"the allocation pass's default budget is {_PASS_BUDGET:,}"),
        (_COMPILER_BUDGET, INFO, f"the compiler's default budget is {_COMPILER_BUDGET:,}"),
    ]
    for limit, severity, reason in limits:
        if ends and ends[-1] >= limit:
            op, size = sized[next(at for at, end in enumerate(ends) if end >= limit)]
            stages = f" for {copies_of(op)} pipeline stages" if copies_of(op) > 1 else ""
            message = f"the function needs {ends[-1]:,} bytes of L1, {size:,} of them here{stages}, but {reason}"
            severity = WARNING if severity == ERROR and any(has_dma_effect(one) for one in ops) else severity
            advice = "use smaller tiles, or one buffer for several purposes: the space of an alloca is never reused"
            return [Finding(severity, op.head_span(), message, _notes(sized, op), advice)]
    return []


class _Heap:
    """Follows allocations and frees in the order of the text."""

    def __init__(self, allocations: set[Op], capacity: int) -> None:
        self._allocations = allocations
        self._capacity = capacity
        self._live: dict[Op, tuple[str, int]] = {}

    def overflow(self, around: Op) -> list[Finding]:
        for block in [block for region in around.regions for block in region.blocks]:
            before = set(self._live)
            for op in block.ops:
                found = self._step(op)
                if found:
                    return found
            # What a branch or an iteration leaves allocated is not counted beyond it.
            if block.index > 0 or around.spec.effect is not Effect.FUNCTION:
                self._live = {op: held for op, held in self._live.items() if op in before}
        return []

    def _step(self, op: Op) -> list[Finding]:
        found = memref_type(op.results[0]) if op in self._allocations else None
        if found is not None:
            space = layout_of(op, found).space
            self._live[op] = (space, _bytes(op) or 0)
            sized = [(one, held[1]) for one, held in self._live.items() if held[0] == space]
            total, capacity = sum([size for _, size in sized]), SNITCH_L1_BYTES if space == L1 else self._capacity
            if total > capacity:
                where = "L1" if space == L1 else f"memory space {space}"
                message = f"with this buffer {total:,} bytes of {where} are in use, but it has {capacity:,}"
                advice = "use smaller tiles, or free one first"
                return [Finding(ERROR, op.head_span(), message, _notes(sized, op), advice)]
        elif op.spec.role is Role.FREE or (op.effect() in _NOT_FOLLOWED and not op.syntax.name.startswith("linalg.")):
            # Code that is not followed may free what it is given.
            for value in op.operands:
                for first in first_values(root_of(value)):
                    self._live.pop(maker(root_of(first)) or op, None)
        return self.overflow(op) if op.regions else []


def _program(rows: int) -> str:
    return function("", *[f"{name} = memref.alloca() : memref<{rows}x128xf64, {L1}>" for name in ("%a", "%b")])


RULE: Final = Rule(
    code="memory-over-capacity",
    summary="Buffers that do not fit Snitch's L1, or the fast memory.",
    severity="error beyond the memory's size; warning or info beyond a compiler's budget",
    explanation="""
Quidditch packs the L1 allocas of a function one after the other, and never reuses their space. A pipeline has one
copy of each for every stage, and a tensor copy to L1 becomes an alloca too. L1 has 131,072 bytes. The allocation pass
allows 112,640 of them by default, and the compiler 100,000, which leaves room for the stacks. The allocas need static
sizes and strides, and no offset.

The numbered memory spaces above 0 are checked if their size is known: from the setting `fast-mem-capacity`, in KiB, or
as 128 KiB on the `snitch` device. There, only buffers that are allocated at the same time count.
""",
    bad=_program(128),
    good=_program(32),
    on_part=check,
)
