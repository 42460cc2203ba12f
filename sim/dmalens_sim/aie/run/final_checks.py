"""What is wrong with a run that came to its end: races, unfinished transfers, uneven volumes."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.fifos import PRODUCER
from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.run.explain import WaitChain
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.pools import Pool
from dmalens_sim.engine.dma import MOVING, DmaChannel
from dmalens_sim.engine.jobs import ENDLESS, Descriptor, Job
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.memory import Memory, View
from dmalens_sim.engine.memrefs import AssumedAccess, CopyBuffer, LoadOrStore
from dmalens_sim.engine.program import Step
from dmalens_sim.engine.races import TimedAccess, overlap
from dmalens_sim.engine.streams import HEADER, Port, source_of
from dmalens_sim.model.hazards import AnyKind, Hazard, Kind, note, part_of, words

_SIGNAL_BYTES: Final = 16  # An object this small may be sent only to say that something is done.


def races(network: Network, host_buffers: list[View | None]) -> list[Hazard]:
    views = [*network.views.values(), *[view for pool in network.pools.all for view in pool.objects], *host_buffers]
    return races_in(network, [view.memory for view in views if view is not None])


def races_in(network: Network, memories: list[Memory]) -> list[Hazard]:
    found: dict[object, Hazard] = {}
    for earlier, later in [memory.race for memory in memories if memory.race is not None]:
        has_host = isinstance(earlier.agent, Host) or isinstance(later.agent, Host)
        if has_host and later.memory not in network.parameter_races:
            continue
        if _may_pick(network, earlier, later) or _may_pick(network, later, earlier):
            continue
        memory, byte = later.memory, overlap(later, earlier) or 0
        exact = earlier.footprint is not None and later.footprint is not None
        where = f"element {byte // max(memory.unit, 1)} of {memory.name}" if exact else memory.name
        rival = f"{earlier.agent.name}, which {_verb(earlier)} it"
        message = f"{later.agent.name} {_verb(later)} {where}, and nothing orders that against {rival}"
        notes = [note(earlier.op, f"{earlier.agent.name} {_verb(earlier)} it here")]
        advice = "order the two with a lock or a wait, or give each its own part of the buffer"
        hazard = Hazard(Kind.RACE, later.op, message, False, notes, advice)
        if isinstance(later.agent, Host):
            hazard.op, hazard.notes = earlier.op, [note(later.op, "the sequence writes it here")]
            hazard.message = f"{earlier.agent.name} may read {where} before the sequence has written it"
            hazard.advice = "read it after an acquire of an input that is started later, or after a barrier"
        elif memory.kernel is not None:
            hazard.advice += f"; a kernel is taken to write {memory.name}, as it is sent and nothing else fills it"
        hazard.repeats = [("use-after-release", access.op) for access in (earlier, later)]
        found.setdefault((earlier.op, later.op), hazard)
    return list(found.values())


def _may_pick(network: Network, call: TimedAccess, transfer: TimedAccess) -> bool:
    """A kernel that is handed both ping and pong can choose the one that its core holds."""
    channel = transfer.agent
    if call.op.get("callee") is None or not isinstance(channel, DmaChannel) or channel.last_job is None:
        return False
    handed = [network.views.get(value.owner) for value in call.op.operands if value is not None]
    ring = {descriptor.memory for descriptor in channel.last_job.chain}
    return len({view.memory for view in handed if view is not None and view.memory in ring}) > 1


def _verb(access: TimedAccess) -> str:
    return "writes" if access.writes else "uses" if access.op.get("callee") else "reads"


def lock_ranges(network: Network) -> list[Hazard]:
    found: list[Hazard] = []
    for op, lock in network.locks.items():
        initial, limit = op.integer("init") or 0, lock.limit or 0
        if not 0 <= initial <= limit:
            found.append(Hazard(AieKind.LOCK_RANGE, op, f"{lock.name} starts at {initial}, outside 0 to {limit}", True))
        elif lock.overflowed_by is not None:
            certain = any(agent.waiting is lock.count for agent in lock.overfull)
            takes = "takes" if certain else "can take"
            message = f"this release {takes} {lock.name} above {limit}, the most that a lock holds"
            advice = "release a lock only as often as it is acquired"
            notes = [note(op, "the lock")]
            found.append(Hazard(AieKind.LOCK_RANGE, lock.overflowed_by, message, certain, notes, advice))
    return found


def blank_sends(network: Network) -> list[Hazard]:
    if _may_hide_writes(network):
        return []
    found: dict[Op, Hazard] = {}
    # Cores that write nothing at all are a sketch of the data movement.
    steps = [step for core in network.cores.values() for step in core.program.steps]
    is_sketch = bool(network.cores) and not any(_may_write(step) for step in steps)
    for view in [*network.views.values(), *[view for pool in network.pools.all for view in pool.objects]]:
        op = None if view is None or view.memory.race is not None else view.memory.sent_blank_by
        if view is not None and op is not None:
            when = "which nothing writes" if view.memory.is_blank() else "before anything has written it"
            advice = "give it an initial value or fill it first, or check that this is the right buffer"
            message = f"this sends {view.memory.name}, {when}"
            hazard = found.setdefault(op, Hazard(Kind.UNWRITTEN, op, message, False, advice=advice))
            hazard.may_be_meant = is_sketch or view.bytes() <= _SIGNAL_BYTES
    return list(found.values())


def _may_write(step: Step) -> bool:
    if isinstance(step, AssumedAccess):
        return step.clobbers or step.is_stated
    return isinstance(step, CopyBuffer) or (isinstance(step, LoadOrStore) and step.stores)


def blank_loads(network: Network) -> list[Hazard]:
    """Returns the loads that have stopped a core, since nothing at all has written what they read."""
    found: list[Hazard] = []
    for core in [] if _may_hide_writes(network) else network.cores.values():
        if core.stuck is not None and core.blank_load is not None:
            op, memory, byte = core.blank_load
            if memory.written is not None and byte not in memory.written:
                message = f"nothing writes element {byte // memory.unit} of {memory.name}, and it steers {core.name}"
                advice = "write it in the sequence, or give the buffer an initial value"
                notes = [note(core.stuck.op, "this depends on it")]
                found.append(Hazard(Kind.UNWRITTEN, op, message, False, notes, advice))
    return found


def _may_hide_writes(network: Network) -> bool:
    return network.compiled.has_opaque_core or any(core.has_lost_write for core in network.cores.values())


def unserved_ends(host: Host) -> list[Hazard]:
    """Finds a tile with no core between an input and an output of the sequence."""
    network, used = host.network, dict[Tile, list[Pool]]()
    for pool in network.pools.at.values():
        movers = pool.free[0].count.providers + pool.full[0].count.providers
        is_used = any(isinstance(one, DmaChannel) and one.moved.value for one in movers)
        if is_used and pool.tile.kind is TileKind.CORE and not pool.tile.programs:
            used.setdefault(pool.tile, []).append(pool)
    found: list[Hazard] = []
    for tile, pools in [] if any(tile.core for tile in network.design.tiles()) else used.items():
        inputs, outputs = ([one.fifo for one in pools if (one.end == PRODUCER) == sends] for sends in (False, True))
        if inputs and outputs and not outputs[0].initial:
            message = f"on {tile.describe()}, nothing reads {inputs[0].name} and nothing fills {outputs[0].name}"
            notes, advice = [note(outputs[0].op, "nor is this served there")], "give the tile a core, or link its fifos"
            found.append(Hazard(AieKind.UNSERVED, inputs[0].op, message, False, notes, advice))
    return found


def missing_programs(network: Network) -> list[Hazard]:
    """Finds a core that waits for a lock which nothing releases, on a tile whose flows no DMA program serves."""
    found: list[Hazard] = []
    for tile, core in network.cores.items():
        lock = None if core.waiting is None or core.waiting.providers else core.waiting.meaning
        flows = [op for op, end in network.flows.open_ends if end[0] is tile]
        if isinstance(lock, Lock) and flows and lock not in network.set_by_host:
            message = f"{tile.describe()} has flows and no DMA program, so nothing releases {lock.name} for its core"
            notes, advice = [note(flows[0], "a flow of the tile")], "give the tile an `aie.mem`"
            found.append(Hazard(AieKind.UNSERVED, core.current().op, message, False, notes, advice))
    return found


def shared_locks(network: Network) -> list[Hazard]:
    found: list[Hazard] = []
    for lock, slices in network.shared_locks:
        uses = [one.jobs[0].chain[0].acquire for one in slices if isinstance(one, DmaChannel) and one.jobs]
        notes = [note(use.op, "this takes it") for use in uses[:4] if use is not None]
        message = f"{len(slices)} channels take {lock.name}, each for its own part, so one can take another's count"
        advice = "a part is then moved twice and another not at all; give each channel its own pair of locks"
        found.append(Hazard(AieKind.SHARED_LOCK, lock.op, message, False, notes, advice))
        found[-1].may_be_meant = network.compiled.legacy
    return found


def loose_ends(host: Host, surplus: list[Hang]) -> list[Hazard]:
    """Returns what is unfinished once the sequence has ended and all else has come to rest."""
    network = host.network
    pushed = [channel for channel in network.wiring.channels if channel.last_job and channel.last_job.pushed]
    volumes = {source: hazard for channel in network.wiring.channels for source, hazard in _uneven(host, channel)}
    found: list[Hazard] = [*volumes.values()]
    # What stays behind is the better account, unless a transfer ends within an object or a cause has been named.
    is_named = any(isinstance(one, Hang) and one.explained_by for one in found)
    if surplus and not is_named and (surplus[0].message != surplus[0].opening or not found):
        found = [*surplus]
    outputs_first = [one for one in pushed if one.port is not None] + [one for one in pushed if one.port is None]
    is_output_late = False  # then so are the inputs that feed it, and one wait mends both
    for channel in outputs_first:
        job = channel.jobs[0] if channel.jobs else channel.last_job
        is_routed = (
            not channel.port.data.unmodelled_peer if channel.port else any(r.ports for r in channel.routes.values())
        )
        if job is None or job.runs == ENDLESS or not is_routed or channel in volumes:
            continue
        if network.wiring.tiles[channel].kind is TileKind.SHIM and not host.knows(channel.id, job.finished_tick):
            if channel.port is not None or channel.jobs or not (is_output_late or surplus):
                found += _unfinished(host, channel, job, bool(volumes or surplus))
            is_output_late = is_output_late or channel.port is not None
    return found


def _unfinished(host: Host, channel: DmaChannel, job: Job, is_explained: bool) -> list[Hazard]:
    done = channel.moved.value - channel.moved_before_job.value
    if channel.jobs:
        what = "writes only" if channel.port else "can send only"
        message = f"{job.name} never finishes: it {what} {part_of(done, job.total())}, and the sequence ends without it"
        kind: AnyKind = Kind.UNFINISHED if channel.port else AieKind.VOLUME
        return [] if is_explained else [WaitChain(channel, host).loose_end(kind, job.op, message)]
    what = "writing the output" if channel.port else "reading its input"
    message = f"the sequence can end while {job.name} is still {what}"
    advice = "wait for it, or for an output that needs all of it, before the sequence ends"
    return [Hazard(Kind.UNFINISHED, job.op, message, False, advice=advice)]


def _uneven(host: Host, receiver: DmaChannel) -> list[tuple[DmaChannel, Hazard]]:
    """Finds a stream that the sequence drives at one end, and that stops within a transfer at the other."""
    port = receiver.port
    if port is None or port.data.unmodelled_peer or len(port.data.providers) != 1:
        return []
    sender = source_of(port.data.providers[0])
    if not isinstance(sender, DmaChannel):
        return []
    sent, taken = sender.last_job, receiver.last_job
    if sent is not None and sent.pushed is not None and not sender.jobs and receiver.jobs and receiver.phase == MOVING:
        descriptor, missing = receiver.descriptor(), receiver.remaining.value
        if missing < descriptor.length:
            got = part_of(descriptor.length - missing, descriptor.length)
            volume = f"the transfers on {sender.name} send {words(sender.moved.value)}"
            message = f"{volume}, which is {words(missing)} short of a whole object"
            notes = [note(descriptor.op, f"{receiver.name} is left with {got}")]
            advice = "the next dispatch would begin mid-object"
            return [(sender, Hazard(AieKind.VOLUME, sent.op, message, False, notes, advice))]
    if sent is not None and sent.pushed is not None and not sender.jobs and port.data.value and len(sender.routes) == 1:
        volume = f"the transfers on {sender.name} send {words(sender.moved.value)}"
        message = f"{volume}, and only {words(receiver.moved.value)} are ever taken"
        hazard = WaitChain(receiver, host).loose_end(AieKind.VOLUME, sent.op, message)
        hazard.advice = hazard.advice or "the next dispatch would get the rest first"
        return [(sender, hazard)]
    if taken is not None and taken.pushed is not None and not receiver.jobs and sender.last_job is not None:
        lengths = {_arriving(sender, descriptor, port) for descriptor in sender.last_job.chain}
        size = lengths.pop() if len(lengths) == 1 else 0
        if size and receiver.moved.value % size:
            volume = f"the transfers on {receiver.name} take {words(receiver.moved.value)}"
            message = f"{volume}, which ends inside an object of {words(size)}"
            notes = [note(sender.last_job.chain[0].op, f"{sender.name} sends the rest to nobody")]
            advice = "the next dispatch would get the rest first"
            return [(receiver, Hazard(AieKind.VOLUME, taken.op, message, False, notes, advice))]
    return []


def _arriving(sender: DmaChannel, descriptor: Descriptor, port: Port) -> int:
    """Returns the bytes of one descriptor that reach the port, if its channel has one direct route; or else 0."""
    if len(sender.routes) != 1:
        return 0
    number, route = next(iter(sender.routes.items()))
    if descriptor.packet is None and number is None:
        return descriptor.length
    is_own = descriptor.packet is None
    return descriptor.length + route.header - HEADER * is_own if port in route.ports else 0
