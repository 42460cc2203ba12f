"""The step that sees a buffer under another type: casts, subviews, reshapes and transposes."""

from math import prod

from dmalens_parser.affine import INPUT
from dmalens_parser.applied import map_of
from dmalens_parser.attributes import ArrayAttr, IntAttr
from dmalens_parser.ir import Op
from dmalens_parser.layouts import kept_dimensions, shaped_type
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.memory import View, dense_view
from dmalens_sim.engine.program import Processor, Step


def with_sizes(shape: list[int], dynamic: list[int] | None) -> list[int]:
    """Returns the shape with its dynamic sizes filled in, if they are all known."""
    if dynamic is None or len(dynamic) != shape.count(DYNAMIC):
        return shape
    rest = dynamic[::-1]
    return [max(rest.pop(), 0) if size == DYNAMIC else size for size in shape]


def _groups(op: Op, rank: int) -> list[list[int]] | None:
    """Returns the reassociation, if it lists each of `rank` dimensions in order."""
    lists = [group for group in op.items("reassociation") if isinstance(group, ArrayAttr)]
    groups = [[item.value for item in group.items if isinstance(item, IntAttr)] for group in lists]
    listed = [index for group in groups for index in group]
    return groups if listed == list(range(rank)) and all(groups) else None


def view_fields(op: Op) -> list[str]:
    """Returns the fields that hold the offsets, the sizes and the strides of a view."""
    offsets = "offsets" if op.items("offsets") else "byte_shift"
    return [offsets, "sizes" if op.items("sizes") else "output_shape", "strides"]


class MakeView(Step):
    """`numbers` are the registers of each of the `view_fields`."""

    def __init__(self, viewer: "Viewer", result: int, source: int, numbers: list[list[int]]) -> None:
        super().__init__(viewer.op)
        self.viewer = viewer
        self.result = result
        self.source = source
        self.numbers = numbers

    def run(self, agent: Processor) -> bool:
        numbers = [agent.integers(registers) for registers in self.numbers]
        agent.registers[self.result] = self.viewer.view(agent.view(self.source), numbers)
        return True


class Viewer:
    """Works out the view that one op makes.

    MLIR counts the offset of a `reinterpret_cast` from the base; mlir-aie, from where its source begins.
    """

    def __init__(self, op: Op, counts_from_base: bool) -> None:
        self.op = op
        self.counts_from_base = counts_from_base
        self.type = shaped_type(op.results[0])
        self.kind = op.spec.name.partition(".")[2]

    def view(self, source: View | None, numbers: list[list[int] | None]) -> View | None:
        found = self.type
        if source is None or found is None:
            return None
        kind, shape = self.kind, found.shape or []
        if kind in ("cast", "memory_space_cast", "sync_tensor", "assume_alignment"):
            return source
        offsets, sizes, strides = numbers
        made: View | None = None
        if kind == "view":
            at = None if offsets is None or source.offset is None else source.offset + sum(offsets)
            made = dense_view(source.memory, at, with_sizes(shape, sizes), found.element)
            made.strays = offsets is not None and not 0 <= sum(offsets) <= source.bytes() - made.bytes()
        elif kind == "reinterpret_cast" and sizes is not None and strides is not None and len(sizes) == len(strides):
            origin = source.base if self.counts_from_base else source.offset
            at = None if origin is None or not offsets else origin + offsets[0] * source.unit
            made = View(source.memory, at, sizes, [stride * source.unit for stride in strides], source.element)
        elif (kind == "subview" or kind == "extract_slice") and sizes is not None and strides is not None:
            made = _slice(source, offsets, sizes, strides, kept_dimensions(self.op, shape))
        elif kind == "collapse_shape":
            made = _collapse(source, _groups(self.op, len(source.shape)), len(shape))
        elif kind == "expand_shape":
            made = _expand(source, _groups(self.op, len(shape)), sizes or shape)
        elif kind == "transpose":
            made = _transpose(source, self.op)
        elif kind == "reshape" and source.is_dense():
            made = dense_view(source.memory, source.offset, shape, source.element)
        if made is None:
            made = dense_view(source.memory, None, shape, source.element)
        made.base = made.offset if kind == "view" else source.base
        if kind != "reinterpret_cast":  # which may reach beyond its source
            made.parent = source
            made.strays = (made.strays and DYNAMIC not in source.shape) or source.strays
        return made


def _slice(source: View, offsets: list[int] | None, sizes: list[int], steps: list[int], kept: list[int]) -> View | None:
    if not len(sizes) == len(steps) == len(source.strides) or min(sizes, default=0) < 0:
        return None
    strides = [steps[index] * source.strides[index] for index in kept]
    made = View(source.memory, source.address(offsets), [sizes[index] for index in kept], strides, source.element)
    if offsets is not None and len(offsets) == len(sizes) and 0 not in sizes:
        last = [offset + (sizes[index] - 1) * steps[index] for index, offset in enumerate(offsets)]
        made.strays = not (source.holds(offsets) and source.holds(last))
    return made


def _collapse(source: View, groups: list[list[int]] | None, rank: int) -> View | None:
    if rank == 0:
        return View(source.memory, source.offset, [], [], source.element)
    if groups is None or DYNAMIC in source.shape:
        return None
    strides: list[int] = []
    for group in groups:
        wide = [index for index in group if source.shape[index] != 1] or group[-1:]
        for outer, inner in zip(wide, wide[1:]):  # noqa: B905, RUF007
            if source.strides[outer] != source.strides[inner] * source.shape[inner] and 0 not in source.shape:
                return None
        strides.append(source.strides[wide[-1]])
    shape = [prod([source.shape[index] for index in group]) for group in groups]
    return View(source.memory, source.offset, shape, strides, source.element)


def _expand(source: View, groups: list[list[int]] | None, wanted: list[int]) -> View | None:
    if not source.shape:
        return dense_view(source.memory, source.offset, wanted, source.element)
    if groups is None or len(groups) != len(source.shape) or len(wanted) != groups[-1][-1] + 1:
        return None
    shape, strides = list(wanted), [0] * len(wanted)
    for outer, group in enumerate(groups):
        rest = prod([shape[index] for index in group if shape[index] != DYNAMIC])
        stride = source.strides[outer]
        for index in group[::-1]:
            if shape[index] == DYNAMIC:
                shape[index] = source.shape[outer] // max(rest, 1)
            strides[index] = stride
            stride *= shape[index]
    return None if min(shape) < 0 else View(source.memory, source.offset, shape, strides, source.element)


def _transpose(source: View, op: Op) -> View | None:
    found = map_of(op, "permutation")
    order = [] if found is None else [result.value for result in found.results if result.kind == INPUT]
    if sorted(order) != list(range(len(source.shape))):
        return None
    shape, strides = [source.shape[index] for index in order], [source.strides[index] for index in order]
    return View(source.memory, source.offset, shape, strides, source.element)
