"""The ops of a runtime sequence, as steps."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie, has_aie_effect
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.channels import Channel, channel_symbol, synced_channel
from dmalens_sim.aie.model.descriptors import Form, WrittenDescriptor
from dmalens_sim.aie.model.design import loaded_by, packet_id
from dmalens_sim.aie.model.programs import blocks_from
from dmalens_sim.aie.model.tasks import (
    Repeat,
    body_of,
    configures_of,
    flag,
    is_configure,
    issues_token,
    own_repeat,
    task_name,
)
from dmalens_sim.aie.model.unknown_ops import has_unknown_effect
from dmalens_sim.aie.run import register_steps
from dmalens_sim.aie.run.costs import cost_of_command
from dmalens_sim.aie.run.descriptors import of_chain, to_run
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.journal import Task
from dmalens_sim.aie.run.reruns import NoteRun, SkipRerun, is_pure, lone_run, nameless_text
from dmalens_sim.aie.run.resolver import Resolver, known
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.compiler import Compiler
from dmalens_sim.engine.jobs import Descriptor, Job
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.program import Copy, Processor, Step
from dmalens_sim.engine.relevance import call_operands
from dmalens_sim.model.arithmetic import CASTS
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.folding import CONSTANTS

_EVENTS: Final = (
    "aiex.set_lock",
    "aiex.npu.rtp_write",
    "aiex.npu.writebd",
    "aiex.npu.address_patch",
    "aiex.npu.update_from_scratchpad",
    "aiex.buffer_clear",
)
_NOT_SIMULATED: Final = ("aiex.dma_channel_reset_for", "aiex.core_reset", "aiex.dma_bd_pool_pop")
_NO_EFFECT: Final = ("aie.trace.", "aiex.npu.assert_", "aiex.npu.create_scratchpad", "aiex.npu.preempt")
_ADDRESSES: Final = ("buffer", "memref", "offset", "offsets", "strides", "arg_plus", "data", "host")


class Action(Step):
    """One op of the sequence. The others get their turn after each."""

    def __init__(self, op: Op, result: int) -> None:
        super().__init__(op)
        self.result = result
        self.keeps_task = False  # of an await: the task is started again later
        self._model: Model | None = None  # by which it costs so many cycles
        self._cycles = 0

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Host)
        if self._model is not agent.owner.model:
            self._model, self._cycles = agent.owner.model, cost_of_command(self.op, agent.owner.model)
        agent.owed = self._cycles
        if not self._act(agent, agent.resolver):
            return False
        agent.pay(self.op)
        if not agent.is_rehearsing:
            agent.quantum_left = 0
        return True

    def _act(self, host: Host, resolve: Resolver) -> bool:
        op, effect = self.op, self.op.effect()
        if is_configure(op):
            if not host.runs_to_push.value:
                host.registers[self.result] = _configure(host, op, resolve)
            task = host.registers[self.result]
            return effect is Aie.CONFIGURE or (isinstance(task, Task) and _start(host, op, task, resolve))
        if effect is Aie.START or effect is Aie.AWAIT or effect is Aie.FREE:
            return self._use_task(host, resolve.datum(op, "task"), resolve)
        if effect is Aie.MEMCPY:
            return _memcpy(host, op, resolve)
        if effect is Aie.WAIT:
            return _wait(host, op, resolve)
        if effect is Aie.RELOAD:
            return _reload(host, op)
        if op.spec.name == "aiex.set_lock":
            lock = resolve.datum(op, "lock")
            if isinstance(lock, Lock):
                return register_steps.set_lock(host, op, lock, resolve.needed(op, "value", "this lock value"))
        return register_steps.act(host, op, resolve)

    def _use_task(self, host: Host, task: object, resolve: Resolver) -> bool:
        op = self.op
        if not isinstance(task, Task):
            raise UndecidedError(op, "which task this is is not known")
        if op.effect() is Aie.START:
            return _start(host, op, task, resolve)
        if op.effect() is Aie.FREE:
            host.free(op, task)
            return True
        return host.take_token(op, task.channel, task, not self.keeps_task)


def _configure(host: Host, op: Op, resolve: Resolver) -> Task:
    channel, written = host.channel_of(op)
    regions = (body_of(op) or op).regions
    blocks, ring_from = blocks_from(regions[0], regions[0].blocks[0]) if regions else ([], None)
    chain, ring_from = of_chain(blocks, ring_from, resolve, Form.TASK)
    if not chain:
        raise UndecidedError(op, "a task with no descriptor is not simulated")
    for descriptor in chain:
        descriptor.packet = packet_id(op) if descriptor.packet is None else descriptor.packet
        descriptor.slot = descriptor.op.integer("bd_id") if flag(op, "out_of_order") else descriptor.slot
    _give_packet_id(chain, written)
    task = Task(op, task_name(op), channel, chain, ring_from)
    task.repeat = _own_repeat(op, resolve) or 0
    host.network.note_chain(channel, chain)
    host.assign_ids(task, written.index)
    return task


def _give_packet_id(chain: list[Descriptor], channel: Channel) -> None:
    """A descriptor with no id of its own has that of its channel's allocation."""
    for descriptor in chain:
        if descriptor.packet is None and channel.declaration is not None:
            descriptor.packet = packet_id(channel.declaration)


def _own_repeat(op: Op, resolve: Resolver) -> int | None:
    own = Repeat(op, "repeat_parameter", resolve) if op.get("repeat_parameter") else own_repeat(op, resolve)
    if own is None and op.get("repeat_state_table_idx") is None:
        return None
    count = known(op, None if own is None else own.count, "this repeat count")
    if count < 0:
        raise UndecidedError(op, "this repeat count is negative")
    return count


def _start(host: Host, op: Op, task: Task, resolve: Resolver) -> bool:
    """A long repeat is several pushes, of which only the last has the token."""
    left, architecture = host.runs_to_push, host.network.design.target.architecture
    if not left.value:
        own = _own_repeat(op, resolve)
        left.value = (task.repeat if own is None else own) + 1
        left.epoch += 1
    most = architecture.max_repeat + 1
    if left.value > most and (host.legacy or most == 1 or op.get("repeat_parameter") is not None):
        raise UndecidedError(op, f"the compiler rejects a repeat count above {most - 1} here")
    runs = min(left.value, most)
    is_out_of_order = flag(task.op, "out_of_order")
    job = Job(op, task.name, task.chain, runs, None if is_out_of_order else task.ring_from)
    job.is_out_of_order = is_out_of_order
    job.token = runs == left.value and issues_token(op, task.op, False)
    if not host.push(task, job, not host.legacy and architecture.has_registers):
        return False
    left.value -= runs
    if left.value and not host.is_rehearsing:
        host.wake()
    return left.value == 0


def _memcpy(host: Host, op: Op, resolve: Resolver) -> bool:
    (channel, declared_channel), written = host.channel_of(op), WrittenDescriptor(op, Form.MEMCPY, resolve)
    task = Task(op, f"the memcpy on {channel.name}", channel, [to_run(written, resolve)], None)
    _give_packet_id(task.chain, declared_channel)
    job = Job(op, task.name, task.chain, written.sizes[0] or 0)
    job.token = issues_token(op, None, channel.port is not None)
    if host.has_room(channel):  # Otherwise the compiler's poll comes first.
        host.write_id(op, host.network.wiring.tiles[channel], op.integer("id") or 0, task)
    return host.push(task, job, not host.legacy)


def _wait(host: Host, op: Op, resolve: Resolver) -> bool:
    if channel_symbol(op) is not None:
        return host.take_token(op, host.channel_of(op)[0])
    channel = synced_channel(op, resolve)
    if resolve.needed(op, "column_num", "this channel") != 1 or resolve.needed(op, "row_num", "this channel") != 1:
        raise UndecidedError(op, "what a sync over several tiles waits for is not documented")
    if channel.column is None or channel.row is None or channel.direction is None or channel.index is None:
        raise UndecidedError(op, "this channel is only known at run time")
    tile = host.network.design.tile_at(channel.column, channel.row, op)
    return host.take_token(op, host.numbered_channel(op, tile, channel.direction, channel.index))


def _reload(host: Host, op: Op) -> bool:
    device = loaded_by(op)
    if device is None:
        raise UndecidedError(op, "what this loads is not in the file")
    if not host.commands(op, op):
        return True
    host.reload(device)
    if len(host.devices_run) > (device in host.devices_run):
        host.network.distrust(op, "what the tiles keep from an earlier configuration is not known")
    return True


class SequenceCompiler(Compiler):
    def __init__(self, sequence: Op, everything: bool) -> None:
        super().__init__(sequence, everything)
        self._starts: dict[Op, list[Op]] = {}
        self._originals: dict[object, Op] = {}  # by sequence, and by its text: the first sequence with that text

    def callee(self, op: Op) -> Op | None:
        symbol = op.symbol("runtime_sequence_symbol")
        if symbol is None:
            return super().callee(op)
        return next(
            (found for found in lookup(op, symbol.name) if found.effect() is Aie.SEQUENCE and found.regions), None
        )

    def is_event(self, op: Op) -> bool:
        if op.effect() is Aie.DESCRIPTOR or op.syntax.name.startswith(_NO_EFFECT):
            return False
        is_opaque = has_unknown_effect(op) and self.callee(op) is None
        return has_aie_effect(op) or op.spec.name in _EVENTS or op.spec.name in _NOT_SIMULATED or is_opaque

    def is_own(self, op: Op) -> bool:
        return op.spec.name in ("memref.get_global", "aie.get_buffer")

    def steering_operands(self, op: Op) -> list[Value | None]:
        addresses = self.address_operands(op)
        steering = [value for inner in _parts(op) for value in inner.operands if value not in addresses]
        lengths = [value for inner in _parts(op) for value in [inner.operand("len"), *inner.operand_list("sizes")]]
        return steering + lengths

    def address_operands(self, op: Op) -> list[Value | None]:
        found = [inner.operand(field) for inner in _parts(op) for field in _ADDRESSES]
        return found + [value for inner in _parts(op) for field in _ADDRESSES for value in inner.operand_list(field)]

    def event(self, op: Op) -> None:
        result = self.register(op.results[0] if op.results else None)
        if self.is_own(op):
            self.program.outer += [(result, value) for value in op.results]
            return
        run = lone_run(op) if op.effect() is Aie.RELOAD else None
        sequence = None if run is None else self.relevance.inlined.get(run)
        if run is not None and sequence is not None and not any(self.callee(one) for one in sequence.descendants()):
            self._configure_and_run(op, run, sequence)
            return
        body = (body_of(op) or op) if op.effect() is Aie.CONFIGURE_AND_START else op
        if body is not op and body.regions:
            pairs = list(zip(body.regions[0].blocks[0].arguments(), call_operands(op)))  # noqa: B905
            targets, sources = [self.register(a) for a, _ in pairs], [self.register(b) for _, b in pairs]
            self.emit(Copy(op, targets, sources, []))
        parts = _parts(op)
        for inner in parts[1:]:
            if inner.effect() is Effect.COMPUTE:
                self.compute(inner)
        for value in [value for inner in parts for value in inner.operands]:
            self.register(value)
        action = Action(op, result)
        if op.effect() is Aie.AWAIT:
            action.keeps_task = self._is_started_later(op)
        self.emit(action)
        if op.effect() is Aie.RELOAD and op.regions:
            self.region(op.regions[0], [])

    def _configure_and_run(self, configure: Op, run: Op, sequence: Op) -> None:
        for op in siblings(run):
            if is_pure(op) and op.effect() is not Effect.CONSTANT:
                self.operation(op)
        original = self._originals.get(sequence) or self._originals.setdefault(nameless_text(sequence), sequence)
        self._originals[sequence] = original
        skip = SkipRerun(configure, sequence, original, [self.register(value) for value in call_operands(run)])
        first = len(self.program.registers)
        self.emit(skip)
        self.emit(Action(configure, self.register(None)))
        self.operation(run)
        self.emit(NoteRun(skip, first, len(self.program.registers)))
        self.land([skip])

    def has_linear_addresses(self) -> bool:
        """Returns whether each address moves by the same amount in every iteration of a loop."""
        ops = [op for op in self.relevance.addresses if op.effect() is Effect.COMPUTE]
        return all(_is_linear(op) or CONSTANTS.value(op.results[0]) is not None for op in ops)

    def _is_started_later(self, wait: Op) -> bool:
        if not self._starts:
            for op in self.relevance.ops():
                if op.effect() is Aie.START:
                    for configure in configures_of(op):
                        self._starts.setdefault(configure, []).append(op)
        starts = [(configure, start) for configure in configures_of(wait) for start in self._starts.get(configure, [])]
        # In a loop that configures the task anew, a later start is of another task.
        return any(start.block is not configure.block or start.start() > wait.start() for configure, start in starts)


def _parts(op: Op) -> list[Op]:
    """Returns the op, and those of its descriptors."""
    return [op, *(body_of(op) or op).descendants()] if is_configure(op) else [op]


def _is_linear(op: Op) -> bool:
    name, numbers = op.spec.name, [CONSTANTS.value(value) for value in op.operands]
    if name == "arith.muli":
        return any(number is not None for number in numbers)
    return name in CASTS or name in ("arith.addi", "arith.subi") or (name == "arith.shli" and numbers[-1] is not None)
