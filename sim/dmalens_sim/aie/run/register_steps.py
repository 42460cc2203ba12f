"""The ops of a lowered sequence, which write and poll registers."""

from typing import Final

from dmalens_parser.applied import integers_of
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model import registers
from dmalens_sim.aie.model.descriptor_words import ADDRESS_WORD, WORDS, RawDescriptor
from dmalens_sim.aie.model.design import Tile, declared
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.registers import Register
from dmalens_sim.aie.model.targets import Registers, TileKind
from dmalens_sim.aie.model.tasks import issues_token
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.journal import Task
from dmalens_sim.aie.run.resolver import Resolver, known
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.contents import read_view
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.jobs import Descriptor, Job
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.memory import UNKNOWN_BYTE, Memory, View
from dmalens_sim.engine.races import TimedAccess
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.patterns import Pattern

_DESCRIPTOR_STRIDE: Final = 0x20
_RESET_BIT: Final = 2
_CORE_CONTROL: Final = 0x32000
# A mem tile's descriptors number the locks of its west neighbour first, then its own, then the east one's.
_MEM_TILE_LOCKS: Final = 64


def act(host: Host, op: Op, resolve: Resolver) -> bool:
    name, design = op.spec.name, host.network.design
    if name == "aiex.npu.rtp_write":
        return _write_buffer(host, op, op.integer("index") or 0, [resolve.datum(op, "value")])
    if name == "aiex.buffer_clear":
        start, words = resolve.needed(op, "address", "this address"), resolve.needed(op, "length", "this length")
        for word in range(min(words, design.target.architecture.tiles[design.tile(op).kind].memory // 4)):
            _write_memory(host, op, design.tile(op), start + 4 * word, 0)
        return True
    if name == "aiex.control_packet" and design.target.architecture.has_registers:
        if op.integer("opcode") != 0 or op.get("data") is None:
            raise UndecidedError(op, "only control packets that write are simulated")
        return _touch_address(host, op, resolve)
    is_lowered = op.effect() is not Effect.UNKNOWN and name.startswith("aiex.npu.")
    if not is_lowered or not design.target.architecture.has_registers:
        raise UndecidedError(op, f"`{op.syntax.name}` is not simulated")
    if op.effect() is Aie.PUSH:
        if op.get("repeat_state_table_idx") is not None:
            raise UndecidedError(op, "this repeat count is only known at run time")
        first = resolve.needed(op, "bd_id", "this descriptor id")
        count = resolve.needed(op, "repeat_count", "this repeat count")
        return _push(host, op, host.channel_of(op)[0], first, count, issues_token(op, None, False), not host.legacy)
    if name == "aiex.npu.writebd":
        tile = design.tile_at(op.integer("column") or 0, op.integer("row") or 0, op)
        _rewrite(host, op, tile, op.integer("bd_id") or 0).write_fields(op)
        return True
    if name == "aiex.npu.update_from_scratchpad":
        return _update(host, op, resolve)
    return _touch_address(host, op, resolve)


def _update(host: Host, op: Op, resolve: Resolver) -> bool:
    """The host's value is not known. It may change a buffer's word, or where in host memory a descriptor begins."""
    if op.get("buffer") is not None:
        return _write_buffer(host, op, resolve.needed(op, "address", "this address"), [None])
    column, row, offset = registers.split_address(known(op, registers.address_of(op, resolve), "this address"))
    tile = host.network.design.tile_at(column, row, op)
    number, word = divmod((offset - _layout(host, op, tile).descriptors) // 4, WORDS)
    raw = host.raw.get((tile, number))
    if raw is not None and word == ADDRESS_WORD and tile.kind is TileKind.SHIM:
        raw.offset = None
    elif not _write_descriptor(host, op, tile, offset, [None], -1):
        return _write(host, op, tile, known(op, registers.address_of(op, resolve), "this address"), None, -1)
    return True


def _touch_address(host: Host, op: Op, resolve: Resolver) -> bool:
    patches = op.spec.name == "aiex.npu.address_patch"
    address = known(op, registers.address_of(op, resolve), "this address")
    data = resolve.datum(op, "data")
    values = _words_of(data) if isinstance(data, View) else [resolve.datum(op, "value")]
    is_packet = op.spec.name == "aiex.control_packet"
    if is_packet:
        values = [*integers_of(op.get("data"))]
    if op.get("values") is not None:
        values = [resolve.value(value) for value in op.operand_list("values")]
    if op.get("buffer") is not None and op.effect() is not Aie.POLL:
        return _write_buffer(
            host, op, resolve.needed(op, "address", "this address"), [None] if op.get("mask") else values
        )
    if op.get("data") is not None and not is_packet and not isinstance(data, View):
        raise UndecidedError(op, "what this writes is not known")
    column, row, offset = registers.split_address(address)
    tile = host.network.design.tile_at(column, row, op)
    if op.effect() is Aie.POLL:
        return _poll(host, op, tile, address, resolve)
    if patches:
        return _patch(host, op, tile, offset, resolve)
    mask = resolve.needed(op, "mask", "this mask") if op.get("mask") else -1
    if len(values) > 1 and any(found[0] is Register.QUEUE for found in _registers(host, address, len(values))):
        raise UndecidedError(op, "a block write to a task queue is not simulated")
    at, is_done = 0, True
    while at < len(values):
        taken = _write_descriptor(host, op, tile, offset + 4 * at, values[at : at + WORDS], mask)
        is_done = (taken > 0 or _write(host, op, tile, address + 4 * at, values[at], mask)) and is_done
        at += max(taken, 1)
    return is_done


def _words_of(view: View) -> list[object]:
    data = read_view(view)
    data += [0] * (-len(data) % 4)
    # An unknown byte is -1, which makes its whole word negative.
    words = [data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24 for at in range(0, len(data), 4)]
    return [None if word < 0 else word for word in words]


def _layout(host: Host, op: Op, tile: Tile) -> Registers:
    layout = host.network.design.target.architecture.tiles[tile.kind].registers
    if layout is None:
        raise UndecidedError(op, "the registers of this tile are not known")
    return layout


def _registers(host: Host, address: int, words: int) -> list[tuple[Register, str, int]]:
    found = registers.registers_at(host.network.design.target, address, words)
    return [(register, channel.direction or "", channel.index or 0) for register, channel in found]


def _write_descriptor(host: Host, op: Op, tile: Tile, offset: int, values: list[object], mask: int) -> int:
    """Writes as many of the words as lie in the descriptor at that offset, and returns how many do."""
    place, limits = offset - _layout(host, op, tile).descriptors, host.network.design.target.architecture.tiles
    if not 0 <= place < limits[tile.kind].descriptors * _DESCRIPTOR_STRIDE:
        return 0
    number, first = divmod(place // 4, WORDS)
    raw, end = _rewrite(host, op, tile, number), min(first + len(values), WORDS)
    for word in range(first, end):
        old, value = raw.words[word] if mask != -1 else 0, values[word - first]
        raw.words[word] = old & ~mask | value & mask if isinstance(value, int) and old is not None else None
    if first <= ADDRESS_WORD < end:
        raw.buffer = None
    return end - first


def _write(host: Host, op: Op, tile: Tile, address: int, value: object, mask: int) -> bool:
    network, layout = host.network, _layout(host, op, tile)
    limits, offset = network.design.target.architecture.tiles[tile.kind], registers.split_address(address)[2]
    is_lock = 0 <= offset - layout.locks < limits.locks * registers.LOCK_STRIDE
    found = _registers(host, address, 1)
    if (is_lock or found) and not isinstance(value, int):
        raise UndecidedError(op, "what this writes to a lock or a channel is only known at run time")
    if is_lock and isinstance(value, int):
        lock = _lock(host, op, tile, (offset - layout.locks) // registers.LOCK_STRIDE)
        return set_lock(host, op, lock, value & mask & 0x3F)
    for register, direction, index in found:
        word = value & mask if isinstance(value, int) else 0
        if register is Register.QUEUE:
            channel = host.numbered_channel(op, tile, direction, index)
            first = word & (0x3F if tile.kind is TileKind.MEM else 0xF)
            return _push(host, op, channel, first, word >> 16 & 0xFF, word & registers.TOKEN_BIT != 0, False)
        if register is Register.CONTROL and word & _RESET_BIT:
            raise UndecidedError(op, "the reset of a channel is not simulated")
    if offset >= layout.switch or (tile.kind is TileKind.CORE and offset == _CORE_CONTROL):
        if offset - layout.switch < 0x1000:
            network.distrust(op, "a write to a stream switch or to a core's control is not simulated")
    elif offset < limits.memory:
        _write_memory(host, op, tile, offset, value if mask == -1 else None)
    return True


def _write_memory(host: Host, op: Op, tile: Tile, offset: int, value: object) -> None:
    """A buffer with no address may lie anywhere."""
    network = host.network
    for buffer in network.design.named("aie.buffer"):
        view = network.view(buffer) if network.design.tile(buffer) is tile else None
        at = buffer.integer("address")
        if view is not None and at is None and host.commands(op, view.memory):
            view.memory.clobber()
        elif view is not None and at is not None and 0 <= offset - at < (view.memory.size or 0):
            _store(host, op, view, (offset - at) // 4, [value])


def _write_buffer(host: Host, op: Op, word: int, values: list[object]) -> bool:
    buffer = declared(op, "buffer")
    view = host.network.view(buffer) if buffer is not None else None
    if view is not None:
        _store(host, op, view, word, values)
    return True


def _store(host: Host, op: Op, view: View, word: int, values: list[object]) -> None:
    data = [value >> shift & 0xFF if isinstance(value, int) else -1 for value in values for shift in (0, 8, 16, 24)]
    # A value that no core has looked at may differ from round to round.
    command = host.journal.add(op, (view.memory, word, data if view.memory.loaded else len(data)))
    if host.is_rehearsing:
        command.store = (view.memory, 4 * word, data)
    else:
        _write_parameter(host, op, view.memory, 4 * word, data)


def _write_parameter(host: Host, op: Op, memory: Memory, start: int, data: list[int]) -> None:
    """The sequence moves last, so a read that races with this write has always been made by now."""
    network, is_changed = host.network, UNKNOWN_BYTE in data or memory.read(start, len(data)) != data
    if is_changed and host.schedule.ordered and memory.checked and host.dispatch == 1:
        access = TimedAccess(host, op, memory, True, Pattern(start, [], len(data)), 0)
        access.is_for_all = True
        access.happen()
        if (
            memory.race is not None
            and memory.race[1].op is op
            and network.is_closed()
            and not network.has_doubted_lock()
        ):
            network.parameter_races.append(memory)
    memory.write(start, data)


def set_lock(host: Host, op: Op, lock: Lock, value: int) -> bool:
    if not host.commands(op, (lock, value)):
        return True
    if lock.limit is not None and not 0 <= value <= lock.limit:
        message = f"{lock.name} is set to {value}, outside 0 to {lock.limit}"
        host.hazards.append(Hazard(AieKind.LOCK_RANGE, op, message, True))
    host.network.note_setting(lock, op)
    lock.set(host, max(value, 0))
    return True


def _lock(host: Host, op: Op, tile: Tile, number: int) -> Lock:
    network = host.network
    for lock in network.design.named("aie.lock"):
        if lock.integer("lockID") == number and network.design.tile(lock) is tile:
            return network.lock(lock)
    reason = f"the file gives no lock of tile {tile.name} the id {number}"
    if any(network.design.tile(lock) is tile for lock in network.design.named("aie.lock") if not lock.get("lockID")):
        raise UndecidedError(op, reason)
    network.distrust(op, f"{reason}, so what it holds at first is not known")
    return network.bare_lock(op, tile, number)


def _rewrite(host: Host, op: Op, tile: Tile, number: int) -> RawDescriptor:
    host.write_id(op, tile, number, None)
    if tile.programs:
        host.network.distrust(op, "this may change a descriptor of the tile's own DMA program")
    raw = host.raw.get((tile, number)) or host.raw.setdefault((tile, number), RawDescriptor(op, tile.kind))
    raw.op = op
    return raw


def _patch(host: Host, op: Op, tile: Tile, offset: int, resolve: Resolver) -> bool:
    raw = host.raw.get((tile, (offset - _layout(host, op, tile).descriptors) // _DESCRIPTOR_STRIDE))
    index, plus = op.integer("arg_idx"), resolve.datum(op, "arg_plus")
    named = host.buffers[index] if index is not None and 0 <= index < len(host.buffers) else resolve.datum(op, "host")
    if raw is not None and isinstance(named, View):
        raw.buffer, raw.offset = named, plus if isinstance(plus, int) else None
    return True


def _push(host: Host, op: Op, channel: DmaChannel, first: int, count: int, token: bool, guarded: bool) -> bool:
    network = host.network
    tile = network.wiring.tiles[channel]

    def lock_by_id(number: int) -> Lock:
        if tile.kind is not TileKind.MEM or tile.column is None or tile.row is None:
            return _lock(host, op, tile, number)
        side, own = divmod(number, _MEM_TILE_LOCKS)
        return _lock(host, op, network.design.tile_at(tile.column + side - 1, tile.row, op), own)

    chain: list[Descriptor] = []
    numbers: list[int] = []
    following: int | None = first
    while following is not None and following not in numbers:
        raw = host.raw.get((tile, following))
        if raw is None:
            raise UndecidedError(op, f"no raw write of this sequence fills descriptor {following} of tile {tile.name}")
        numbers.append(following)
        chain.append(raw.decode(lock_by_id))
        following = raw.following()
    for use in [descriptor.acquire for descriptor in chain]:
        if use is not None and use.exact:
            network.exact_uses.setdefault(use.lock, use.op)
    network.note_chain(channel, chain)
    ring_from = None if following is None else numbers.index(following)
    task = Task(op, f"the push on {channel.name}", channel, chain, ring_from)
    job = Job(op, task.name, chain, max(count, 0) + 1, ring_from)
    job.token = token
    is_pushed = host.push(task, job, guarded)
    if is_pushed:
        host.use_ids(task, numbers)
    return is_pushed


def _poll(host: Host, op: Op, tile: Tile, address: int, resolve: Resolver) -> bool:
    found = [one for one in _registers(host, address, 1) if one[0] is Register.STATUS]
    value, mask = resolve.needed(op, "value", "this poll"), resolve.needed(op, "mask", "this poll")
    if not found or op.get("buffer") is not None or value & mask:
        raise UndecidedError(op, "only a poll for a channel's queue to shorten is simulated")
    channel = host.numbered_channel(op, tile, found[0][1], found[0][2])
    allowed = registers.most_waiting(value, mask) + (0 if mask & registers.RUNNING_BIT else 1)
    if len(channel.jobs) > allowed and not host.is_rehearsing:
        return channel.slots.block(host)
    if host.commands(op, (channel, allowed)):
        channel.slots.observe(host, channel.slots.value + len(channel.jobs) - allowed)
    return True
