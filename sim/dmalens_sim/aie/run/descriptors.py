"""Gives the engine the descriptors and chains that the text has, with the numbers of one run."""

from dmalens_parser.ir import Block, Op
from dmalens_sim.aie.model.descriptors import Form, WrittenDescriptor
from dmalens_sim.aie.model.design import packet_id, stored
from dmalens_sim.aie.model.programs import descriptors_in, is_release, lock_uses_in
from dmalens_sim.aie.run.resolver import Resolver, known
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.jobs import Descriptor
from dmalens_sim.engine.locks import Lock, LockUse
from dmalens_sim.engine.memory import View
from dmalens_sim.model.patterns import Pattern


def to_run(written: WrittenDescriptor, resolve: Resolver) -> Descriptor:
    op, view = written.op, resolve.datum(written.op, written.buffer_field)
    unit = 0 if written.type is None else stored(written.type.element).size
    if not unit:
        raise UndecidedError(op, "the size of this buffer's elements is not known")
    if written.form is Form.MEMCPY and (None in written.sizes or len(written.sizes) != 4):
        raise UndecidedError(op, "the size of this transfer is only known at run time")
    length = known(op, written.length, "the length of this transfer")
    if len(written.dimensions or []) > 4:
        raise UndecidedError(op, "how the compiler divides a pattern of more than four dimensions is not simulated")
    if op.get("length_state_table_idx") is not None:
        raise UndecidedError(op, "this length is only known at run time")
    if op.get("length_parameter") is not None:
        length += resolve.needed(op, "length_parameter", "this length") * (op.integer("length_unit") or 1)
    descriptor = Descriptor(op, None, None, length * unit)
    if isinstance(view, View):
        descriptor.memory, descriptor.pattern = view.memory, _pattern(written, view, unit, resolve)
    descriptor.packet, descriptor.slot = packet_id(op), op.integer("out_of_order_id")
    outer = written.outer()
    if outer:
        descriptor.iteration_size, descriptor.iteration_stride = outer[0][0], outer[0][1] * unit
        descriptor.iteration = descriptor.first_iteration = written.iteration.get("current", 0)
    if length < 0 or descriptor.iteration_size < 1:
        raise UndecidedError(op, "this transfer has a negative or empty size")
    return descriptor


def _pattern(written: WrittenDescriptor, view: View, unit: int, resolve: Resolver) -> Pattern | None:
    moved, offset, dimensions = resolve.field(written.op, "offset_parameter", 0), written.offset, written.dimensions
    if view.offset is None or moved is None or offset is None or dimensions is None:
        return None
    if written.op.get("offset_state_table_idx") is not None:
        return None
    steps = [(size, stride * unit) for size, stride in dimensions[written.outer_count() :]]
    while steps and steps[0][0] == 1 and not written.padding:
        steps.pop(0)
    pattern = Pattern(view.offset + offset * unit + moved * unit // 4 * 4, steps, unit)
    pattern.padding = written.padding
    return pattern


def lock_use(op: Op, resolve: Resolver) -> LockUse:
    lock = resolve.datum(op, "lock")
    if not isinstance(lock, Lock) or op.string("blocking") == "NonBlocking":
        raise UndecidedError(op, "only a blocking use of a known lock is simulated")
    value = resolve.needed(op, "value", "the value of this lock use") if op.get("value") else 1
    return LockUse(op, lock, value, op.string("action") == "Acquire" and lock.zero is None)


def of_block(block: Block, resolve: Resolver, form: Form) -> Descriptor | None:
    bds, uses = descriptors_in(block), lock_uses_in(block)
    if not bds and not uses:
        return None
    releases = [op for op in uses if is_release(op)]
    if len(bds) != 1 or len(releases) > 1 or len(uses) - len(releases) > 1:
        raise UndecidedError((bds + uses)[0], "a block needs one descriptor, and at most one acquire and one release")
    descriptor = to_run(WrittenDescriptor(bds[0], form, resolve), resolve)
    for op in block.ops:
        if op.spec.name == "aie.dma_bd_packet":
            descriptor.packet = op.integer("packet_id")
        elif op in releases:
            descriptor.release = lock_use(op, resolve)
        elif op in uses and op.integer("acq_en") != 0:
            descriptor.acquire = lock_use(op, resolve)
    return descriptor


def of_chain(
    blocks: list[Block], ring_from: int | None, resolve: Resolver, form: Form
) -> tuple[list[Descriptor], int | None]:
    """Returns the descriptors up to the first block that has none, and which of them the last leads back to."""
    chain: list[Descriptor] = []
    for block in blocks:
        descriptor = of_block(block, resolve, form)
        if descriptor is None:
            return chain, None
        if form is Form.TASK and not block.ops[-1].syntax.successors and descriptor.op.get("next_bd_id") is not None:
            raise UndecidedError(descriptor.op, "a task that is chained by `next_bd_id` is not simulated")
        chain.append(descriptor)
    return chain, ring_from
