"""Buffer descriptors and memcpys as the engine's descriptors."""

from collections.abc import Callable
from math import prod

from dmalens_parser.attributes import ArrayAttr, Attr, DictAttr, IntAttr, Use
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Block, Op, Region
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model.design import packet_id, pairs
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.dma import Descriptor
from dmalens_sim.engine.locks import Lock, LockUse
from dmalens_sim.engine.memory import View, bytes_of
from dmalens_sim.model.patterns import Pattern

# What a field of an op holds in this run: a number, a view, a lock, or None.
Resolve = Callable[[Op, Attr | None], object]


def number(op: Op, field: str, resolve: Resolve, what: str) -> int:
    value = resolve(op, op.get(field))
    if not isinstance(value, int):
        raise UndecidedError(op, f"{what} is only known at run time")
    return value


def _numbers(op: Op, field: str, resolve: Resolve) -> list[int] | None:
    written = op.get(field)
    values = [resolve(op, item) for item in written.items] if isinstance(written, ArrayAttr) else []
    known = [value for value in values if isinstance(value, int)]
    return known if len(known) == len(values) else None


def _view(op: Op, field: str, resolve: Resolve) -> tuple[View | None, int, int | None]:
    """The buffer, the bytes of an element, and the number of elements."""
    view, use = resolve(op, op.get(field)), op.get(field)
    found = use.type if isinstance(use, Use) else None
    if isinstance(found, ShapedType) and bytes_of(found.element):
        return view if isinstance(view, View) else None, bytes_of(found.element), found.element_count()
    raise UndecidedError(op, "the size of this buffer's elements is not known")


def _extra_length(op: Op, resolve: Resolve) -> int:
    if op.get("length_state_table_idx") is not None:
        raise UndecidedError(op, "this length is only known at run time")
    if op.get("length_parameter") is None:
        return 0
    return number(op, "length_parameter", resolve, "this length") * (op.integer("length_unit") or 1)


def _place(
    op: Op, view: View | None, unit: int, offset: object, dimensions: list[tuple[int, int]] | None, resolve: Resolve
) -> Pattern | None:
    moved = resolve(op, op.get("offset_parameter")) if op.get("offset_parameter") else 0
    known = dimensions is not None and op.get("offset_state_table_idx") is None
    if view is None or view.offset is None or not known or not isinstance(offset, int) or not isinstance(moved, int):
        return None
    steps = [(size, stride * unit) for size, stride in dimensions or []]
    while steps and steps[0][0] == 1:
        steps.pop(0)
    return Pattern(view.offset + offset * unit + moved * unit // 4 * 4, unit, steps)


def _checked(descriptor: Descriptor) -> Descriptor:
    if descriptor.length < 0 or descriptor.iteration_size < 1:
        raise UndecidedError(descriptor.op, "this transfer has a negative or empty size")
    return descriptor


def of_memcpy(op: Op, resolve: Resolve) -> tuple[Descriptor, int]:
    """With the number of runs."""
    view, unit, _ = _view(op, "memref", resolve)
    sizes, strides, offsets = (_numbers(op, field, resolve) for field in ("sizes", "strides", "offsets"))
    if sizes is None or len(sizes) != 4:
        raise UndecidedError(op, "the size of this transfer is only known at run time")
    offset = dimensions = None
    if strides is not None and offsets is not None and len(strides) == len(offsets) == 4:
        offset = sum([offsets[index] * strides[index] for index in range(4)])
        dimensions = [(sizes[index], strides[index]) for index in range(1, 4)]
        # The oldest form weighted its offsets by the memref's shape.
        if op.get("x") is not None and (any(offsets[:3]) or (offsets[3] and strides[3] != 1)):
            offset = None
    length = (prod(sizes[1:]) + _extra_length(op, resolve)) * unit
    descriptor = Descriptor(
        op, view.memory if view else None, _place(op, view, unit, offset, dimensions, resolve), length
    )
    descriptor.packet = packet_id(op)
    descriptor.iteration_size = sizes[0]
    descriptor.iteration_stride = strides[0] * unit if strides else 0
    return _checked(descriptor), sizes[0]


def _of_bd(op: Op, resolve: Resolve, in_task: bool) -> Descriptor:
    view, unit, count = _view(op, "buffer", resolve)
    if op.get("len") is not None or count is None:
        count = number(op, "len", resolve, "the length of this transfer")
    sizes, strides = _numbers(op, "sizes", resolve), _numbers(op, "strides", resolve)
    dimensions = None if sizes is None or strides is None or op.get("dimensions") else list(zip(sizes, strides))  # noqa: B905
    if dimensions is not None and len(dimensions) > 4:
        raise UndecidedError(op, "how the compiler divides a pattern of more than four dimensions is not simulated")
    size, stride, current = 1, 0, 0
    if in_task and dimensions is not None and len(dimensions) == 4:
        size, stride = dimensions.pop(0)
    iteration = resolve_alias(op, op.get("iteration"))
    if isinstance(iteration, DictAttr):
        given = {entry.key: entry.value.value for entry in iteration.entries if isinstance(entry.value, IntAttr)}
        size, stride, current = given.get("size", 1), given.get("stride", 0), given.get("current", 0)
    pattern = _place(op, view, unit, resolve(op, op.get("offset")) if op.get("offset") else 0, dimensions, resolve)
    padding = pairs(op, op.get("pad_dimensions"))
    if pattern is not None and dimensions is not None and padding:
        pattern.dimensions, pattern.padding = [(size, step * unit) for size, step in dimensions], padding
    descriptor = Descriptor(op, view.memory if view else None, pattern, (count + _extra_length(op, resolve)) * unit)
    descriptor.packet = packet_id(op)
    descriptor.iteration_size, descriptor.iteration_stride, descriptor.iteration = size, stride * unit, current
    return _checked(descriptor)


def lock_use(op: Op, resolve: Resolve) -> LockUse:
    lock = resolve(op, op.get("lock"))
    if not isinstance(lock, Lock) or op.string("blocking") == "NonBlocking":
        raise UndecidedError(op, "only a blocking use of a known lock is simulated")
    value = number(op, "value", resolve, "the value of this lock use") if op.get("value") else 1
    return LockUse(op, lock, value, op.string("action") == "Acquire" and lock.zero is None)


def of_block(block: Block, resolve: Resolve, in_task: bool) -> Descriptor | None:
    bds = [op for op in block.ops if op.effect() is Aie.DESCRIPTOR]
    uses = [op for op in block.ops if op.spec.name == "aie.use_lock"]
    if not bds and not uses:
        return None
    releases = [op for op in uses if op.string("action") == "Release"]
    if len(bds) != 1 or len(releases) > 1 or len(uses) - len(releases) > 1:
        raise UndecidedError((bds + uses)[0], "a block needs one descriptor, and at most one acquire and one release")
    descriptor = _of_bd(bds[0], resolve, in_task)
    for op in block.ops:
        if op.spec.name == "aie.dma_bd_packet":
            descriptor.packet = op.integer("packet_id")
        elif op in releases:
            descriptor.release = lock_use(op, resolve)
        elif op in uses and op.integer("acq_en") != 0:
            descriptor.acquire = lock_use(op, resolve)
    return descriptor


def of_chain(
    region: Region, first: Block | None, resolve: Resolve, in_task: bool
) -> tuple[list[Descriptor], int | None]:
    """The descriptors from a block on, and which of them the last leads back to, if any."""
    chain: list[Descriptor] = []
    places: dict[Block, int] = {}
    block = first
    while block is not None and block not in places:
        descriptor = of_block(block, resolve, in_task)
        if descriptor is None:
            return chain, None
        places[block] = len(chain)
        chain.append(descriptor)
        successors = block.ops[-1].syntax.successors
        if in_task and not successors and descriptor.op.get("next_bd_id") is not None:
            raise UndecidedError(descriptor.op, "a task that is chained by `next_bd_id` is not simulated")
        block = region.block_named(successors[0].name) if successors else None
    return chain, None if block is None else places[block]
