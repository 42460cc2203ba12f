"""Reads every way of writing a buffer descriptor or a memcpy into one form, for the rules and the simulator."""

from enum import Enum
from math import prod
from typing import Final

from dmalens_parser.attributes import Attr, Use
from dmalens_parser.ir import Op, Value
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model.design import items, pairs, record, stored
from dmalens_sim.model.folding import CONSTANTS, Numbers, all_known
from dmalens_sim.model.patterns import Dimensions, Pattern

# Of a task or a memcpy. A fourth is its iteration.
ADDRESS_DIMENSIONS: Final = 3
# What the generic form writes in a list where an operand belongs.
UNFILLED_SLOT: Final = -(2**63)


class Form(Enum):
    STATIC = "static descriptor"
    TASK = "task"
    MEMCPY = "memcpy"


class WrittenDescriptor:
    """Its numbers count elements. None is one that `numbers` does not know."""

    def __init__(self, op: Op, form: Form, numbers: Numbers) -> None:
        self.op = op
        self.form = form
        self.buffer_field = "memref" if form is Form.MEMCPY else "buffer"
        self.buffer: Value | None = op.operand(self.buffer_field)
        use = op.get(self.buffer_field)
        self.type = use.type if isinstance(use, Use) and isinstance(use.type, ShapedType) else None
        self.capacity = None if self.type is None else self.type.element_count()
        self.unit = 0 if self.type is None else stored(self.type.element).exact_size()  # 0 if it is not known
        self.size_attrs: list[Attr] = items(op, op.get("sizes"))
        self.stride_attrs: list[Attr] = items(op, op.get("strides"))
        self.sizes = _read(op, self.size_attrs, numbers)
        self.strides = _read(op, self.stride_attrs, numbers)
        self.padding = pairs(op, op.get("pad_dimensions"))
        self.iteration = record(op, op.get("iteration"))
        # These are outermost first, and None unless all are known.
        self.dimensions = None if op.get("dimensions") is not None else _paired(self.sizes, self.strides)
        self.offset: int | None
        self.length: int | None  # of one run, with its padding
        if form is Form.MEMCPY:
            inner = all_known(self.sizes[1:])
            self.offset, self.length = _flat_offset(op, self.strides, numbers), None if inner is None else prod(inner)
        else:
            self.offset, self.length = numbers.field(op, "offset", 0), numbers.field(op, "len", self.capacity)

    def outer_count(self) -> int:
        """Returns how many of its dimensions step from one run to the next."""
        return 0 if self.form is Form.STATIC else max(len(self.sizes) - ADDRESS_DIMENSIONS, 0)

    def inner(self) -> Dimensions | None:
        """Returns the dimensions of one run."""
        if self.dimensions is None:
            return None
        if self.dimensions:
            return self.dimensions[self.outer_count() :]
        return None if self.length is None else [(self.length, 1)]

    def outer(self) -> Dimensions:
        """Returns the dimensions that its runs step through, as far as they are constants."""
        if self.iteration:
            return [(self.iteration.get("size", 1), self.iteration.get("stride", 0))]
        return (self.dimensions or [])[: self.outer_count()]

    def walk(self) -> Pattern | None:
        """Returns the pattern of one whole round of runs, without its padding."""
        inner = self.inner()
        if inner is None or self.offset is None or any(size < 1 for size, _ in self.outer() + inner):
            return None
        return Pattern(self.offset, self.outer() + inner)

    def grows_at_run_time(self) -> bool:
        return self.op.get("length_parameter") is not None or self.op.get("length_state_table_idx") is not None

    def moves_at_run_time(self) -> bool:
        return self.op.get("offset_parameter") is not None or self.op.get("offset_state_table_idx") is not None


def _read(op: Op, attrs: list[Attr], numbers: Numbers) -> list[int | None]:
    found = [numbers.attr(op, attr) for attr in attrs]
    return [None if number == UNFILLED_SLOT else number for number in found]


def _paired(sizes: list[int | None], strides: list[int | None]) -> Dimensions | None:
    known_sizes, known_strides = all_known(sizes), all_known(strides)
    if known_sizes is None or known_strides is None or len(sizes) != len(strides):
        return None
    return [(size, known_strides[level]) for level, size in enumerate(known_sizes)]


def has_ambiguous_offsets(memcpy: Op, numbers: Numbers = CONSTANTS) -> bool:
    """The form with coordinates has been read two ways: offsets weighted by the memref's shape, or by the strides."""
    if memcpy.get("x") is None:
        return False
    offsets, strides = numbers.listed(memcpy, "offsets"), numbers.listed(memcpy, "strides")
    if not offsets or not strides or any(offset != 0 for offset in offsets[:-1]):
        return True
    return offsets[-1] != 0 and strides[-1] != 1


def _flat_offset(memcpy: Op, strides: list[int | None], numbers: Numbers) -> int | None:
    offsets = _read(memcpy, items(memcpy, memcpy.get("offsets")), numbers)
    if len(offsets) != len(strides) or has_ambiguous_offsets(memcpy, numbers):
        return None
    total = 0
    for level, offset in enumerate(offsets):
        stride = 0 if offset == 0 else strides[level]
        if offset is None or stride is None:
            return None
        total += offset * stride
    return total
