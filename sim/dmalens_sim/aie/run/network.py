"""A device as it is just after loading: its agents, locks, buffers and streams in one run."""

from typing import Final

from dmalens_parser.attributes import SymbolAttr, TypeAttr
from dmalens_parser.ir import Op, Value
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.model.channels import MM2S, S2MM
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.design import Tile, declared, display_name
from dmalens_sim.aie.model.programs import chains_of, descriptors_in, lock_uses_in
from dmalens_sim.aie.model.routes import Delivery, End
from dmalens_sim.aie.model.targets import AIE2P, TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.run.buffers import array_buffer
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.run.cores import Core, CoreCompiler, Holder
from dmalens_sim.aie.run.descriptors import of_chain
from dmalens_sim.aie.run.pools import Pools
from dmalens_sim.aie.run.resolver import Resolver
from dmalens_sim.aie.run.slices import share_out
from dmalens_sim.aie.run.wiring import Wiring
from dmalens_sim.engine.agents import Agent, Semaphore, UndecidedError
from dmalens_sim.engine.dma import Descriptor, DmaChannel, Job
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.memory import Memory, View
from dmalens_sim.engine.program import Processor
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import Port, Route
from dmalens_sim.model.folding import CONSTANTS

# Measured upstream on npu2: what a packet route from a shim to a core holds.
_MEASURED_PACKET_ROUTE_BYTES: Final = 32
_HEADER_BYTES: Final = 4


class Network:
    def __init__(
        self,
        compiled: CompiledDevice,
        run: Run,
        max_buffering: bool,
        driven: set[Tile] | None,
        values: dict[str, object],
    ) -> None:
        """`driven` are the tiles that the sequence programs; None if there is no sequence."""
        self.compiled = compiled
        self.design = compiled.design
        self.run = run
        self.wiring = Wiring(run, self.design.target, max_buffering)
        self.locks: dict[Op, Lock] = {}
        self.views: dict[Op, View | None] = {}
        self.cores: dict[Tile, Core] = {}
        self.doubt: UndecidedError | None = None  # why a hang or a fault could not be trusted
        self.racy_steering: UndecidedError | None = None  # the same, where a race is to blame
        self.parameter_races: list[Memory] = []  # found while nothing was in doubt
        self.set_by_host: dict[Lock, Op | None] = {}  # with the op that did so while others could be using it
        self.exact_uses: dict[Lock, Op] = {}
        self.shared_locks: list[tuple[Lock, list[Agent]]] = []  # whose acquirers are taken to keep in step
        # Whether code that is not run here may order things, by a stream, a cascade, a lock or a flag.
        ends = [*compiled.routes.outgoing, *compiled.routes.incoming]
        self.has_hidden_order = compiled.polls_memory or any(bundle == "Core" for _, bundle, _ in ends)
        self._driven = driven
        self._values = values
        self._resolver = Resolver(self.object_for, self.named)
        self._channels: dict[tuple[Tile, str, int], DmaChannel] = {}
        self._filled: set[Memory] = set()
        self._bare_locks: dict[tuple[Tile, int], Lock] = {}
        self._acquirers: dict[Semaphore, list[Agent]] = {}
        self.pools = Pools(
            self.wiring,
            list(compiled.fifos.values()),
            compiled.links,
            compiled.absent,
            driven,
            compiled.legacy,
        )
        if self.pools.unclear_rounds is not None:
            self.distrust(self.pools.unclear_rounds, "which depth `iter_count` multiplies here is not documented")
        if compiled.lock_handed_over is not None:
            self.distrust(compiled.lock_handed_over, "what a kernel does with a lock that it is given is not known")
        for tile, compiler in compiled.cores.items():
            self._add_core(tile, compiler)
        self._add_cascades()
        for tile in self.design.tiles():
            for program in tile.programs:
                self._add_program(tile, program)
        for tile, bundle, index in compiled.routes.outgoing:
            if bundle == "DMA" and self._is_described(tile):
                self.channel(tile, MM2S, index)
        self._settle_locks()

    def distrust(self, op: Op, reason: str) -> None:
        self.doubt = self.doubt or UndecidedError(op, reason)

    def doubt_racy_steering(self) -> None:
        """A flag that one core sets and another polls orders them, but only one timing of it was run."""
        for memory in [memory for core in self.cores.values() for memory in core.watched]:
            if memory.race is not None:
                reason = f"what a core reads from {memory.name} is a matter of timing"
                self.racy_steering = self.racy_steering or UndecidedError(memory.race[1].op, reason)

    def doubt_about(self, lock: Lock) -> UndecidedError | None:
        """Returns why the lock may really let more or fewer acquires pass than it did here."""
        setter, use = self.set_by_host.get(lock), self.exact_uses.get(lock)
        if use is not None and lock.was_matched:
            return UndecidedError(use, "what an `Acquire` that passes does to a counting lock is not documented")
        reason = f"whether {lock.name} is set before or after its other uses is a matter of timing"
        return None if setter is None else UndecidedError(setter, reason)

    def is_closed(self) -> bool:
        """Returns whether the run has seen all that moves data or orders it."""
        is_trusted = self.doubt is None and self.racy_steering is None
        return is_trusted and not self.has_hidden_order and not self.pools.is_open()

    def is_acquired(self, lock: Lock) -> bool:
        return bool(self._acquirers.get(lock.count))

    def has_doubted_lock(self) -> bool:
        return any(self.doubt_about(lock) for lock in [*self.set_by_host, *self.exact_uses])

    def object_for(self, value: Value) -> object:
        """Returns what a value that the device defines, or that a symbol leads to, is in this run."""
        op, name = value.owner, value.owner.spec.name
        if name == "aiex.read_scratchpad_parameter":
            return self._resolver.datum(op, "parameter")
        if name in ("aie.get_buffer", "memref.get_global"):
            op = declared(op, "name") or op
        if op.spec.name == "aie.lock":
            return self.lock(op)
        return self.view(op) if op.spec.name.endswith(("buffer", "global")) else CONSTANTS.value(value)

    def named(self, op: Op, symbol: SymbolAttr) -> object:
        """Returns the lock of that name, or the value of that parameter."""
        locks = [self.lock(named) for named in lookup(op, symbol.name) if named.spec.name == "aie.lock"]
        return locks[0] if locks else self._values.get(symbol.name)

    def view(self, op: Op) -> View | None:
        if op not in self.views:
            written = op.get("type")
            found = written.type if isinstance(written, TypeAttr) else next(iter(op.syntax.result_types), None)
            view = self.views[op] = array_buffer(op, display_name(op), found, op.get("initial_value"))
            if view is not None:
                view.memory.checked = op.spec.name == "aie.buffer"
                # A function can reach a buffer through a global of its name, and is not always run.
                has_twin = len(lookup(op, op.string("sym_name") or "")) > 1
                if view.memory.checked and op.get("initial_value") is None and not has_twin:
                    view.memory.written = set()
        return self.views[op]

    def lock(self, op: Op) -> Lock:
        lock = self.locks.get(op)
        if lock is None:
            limit = self.design.target.architecture.max_lock_value
            lock = self.locks[op] = Lock(
                op, display_name(op), max(op.integer("init") or 0, 0), limit, binary=limit == 1
            )
            self.run.semaphores += [lock.count] if lock.zero is None else [lock.count, lock.zero]
        return lock

    def bare_lock(self, user: Op, tile: Tile, number: int) -> Lock:
        """Returns a lock that only raw writes name. It is taken to be 0, as after a reset."""
        if (tile, number) not in self._bare_locks:
            limit = self.design.target.architecture.max_lock_value
            self._bare_locks[tile, number] = Lock(user, f"lock {number} of tile {tile.name}", 0, limit)
            self.run.semaphores.append(self._bare_locks[tile, number].count)
        return self._bare_locks[tile, number]

    def load_outer_values(self, agent: Processor) -> None:
        for register, value in agent.program.outer:
            agent.registers[register] = self.object_for(value)

    def note_use(self, agent: Agent, use: Op, lock: Lock, value: int | None, releases: bool) -> None:
        for semaphore in dict.fromkeys([lock.semaphore(one) for one in ([0, 1] if value is None else [value])]):
            users = semaphore.providers if releases else self._acquirers.setdefault(semaphore, [])
            if agent not in users:
                users.append(agent)
            semaphore.contended = len(self._acquirers.get(semaphore, [])) > 1
        if not releases and lock.zero is None and use.string("action") == "Acquire":
            self.exact_uses.setdefault(lock, use)

    def note_chain(self, channel: DmaChannel, chain: list[Descriptor]) -> None:
        for descriptor in chain:
            if descriptor.memory is not None and not descriptor.memory.is_argument:
                self._filled.update([] if channel.port is None else [descriptor.memory])
                descriptor.memory.needs_kernel = descriptor.memory not in self._filled
            if descriptor.length == 0:
                self.distrust(descriptor.op, "what a descriptor of length 0 does is not documented")
            for use in (descriptor.acquire, descriptor.release):
                if use is not None:
                    self.note_use(channel, use.op, use.lock, use.value, use is descriptor.release)

    def _add_core(self, tile: Tile, compiler: CoreCompiler) -> None:
        core = self.cores[tile] = Core(self.run, tile, compiler.program)
        self.load_outer_values(core)
        for register, lock in compiler.named_locks:
            core.registers[register] = self.lock(lock)
        for index, (fifo, end) in enumerate(compiler.ends):
            holder = Holder(self.pools.at[fifo.op, end], end == 0)
            if index in compiler.released:
                holder.gives.count.providers.append(core)
            else:
                holder.gives.keeper = compiler.first_acquires[index]
            core.holders.append(holder)
        for use, lock, value in compiler.lock_uses:
            if lock.spec.name == "aie.lock":
                self.note_use(core, use, self.lock(lock), value, use.string("action") == "Release")

    def _add_cascades(self) -> None:
        design, compilers = self.design, self.compiled.cores
        for flow in design.named("aie.cascade_flow"):
            source, dest = design.tile(flow, "source"), design.tile(flow, "dest")
            # An end with no such op may have it in a kernel.
            if source in compilers and dest in compilers and compilers[source].puts and compilers[dest].gets:
                port = Port(self.run.model.route_bytes // 4 if self.wiring.max_buffering else 0)
                self.cores[source].cascade_out = self.cores[dest].cascade_in = port
                port.data.providers.append(self.cores[source])
                port.room.providers.append(self.cores[dest])
                self.run.semaphores += [port.room, port.data]
            else:
                self.has_hidden_order = True

    def _add_program(self, tile: Tile, program: Op) -> None:
        for written in chains_of(program):
            op = written.start
            if written.index is None or flag(op, "out_of_order"):
                raise UndecidedError(op, "a channel that is out of order, or named by a symbol, is not simulated")
            blocks = [
                block for block in written.blocks if op.get("dest") or descriptors_in(block) or lock_uses_in(block)
            ]
            chain, ring_from = of_chain(blocks, written.ring_from, self._resolver, Form.STATIC)
            channel = self.channel(tile, written.direction or MM2S, written.index)
            channel.op, channel.fill = op, op.integer("pad_value") or 0
            if chain:
                self.note_chain(channel, chain)
                channel.slots.take(None, min(channel.slots.value, 1))
                channel.push(Job(op, channel.name, chain, max(op.integer("repeat_count") or 0, 0) + 1, ring_from))

    def _is_described(self, tile: Tile) -> bool:
        """Returns whether the file says what the tile's DMA does."""
        driven = self._driven
        return bool(tile.programs) or (driven is not None and (tile.kind is TileKind.SHIM or tile in driven))

    def channel(self, tile: Tile, direction: str, index: int) -> DmaChannel:
        found = self._channels.get((tile, direction, index))
        if found is None:
            end: End = (tile, "DMA", index)
            port = self._port(end) if direction == S2MM else None
            found = self.wiring.channel(f"{direction} channel {index} of tile {tile.name}", tile.op, tile, port)
            self._channels[tile, direction, index] = found
            if port is None:
                self._connect(found, end)
        return found

    def _is_open(self, dest: End) -> bool:
        """Returns whether something that the file does not describe may send to it."""
        senders = self.compiled.routes.incoming.get(dest, [])
        return not senders or any(bundle != "DMA" or not self._is_described(tile) for tile, bundle, _ in senders)

    def _port(self, dest: End) -> Port:
        routes = self.compiled.routes
        senders = routes.incoming.get(dest, [])
        from_shim = (
            len(senders) == 1 and senders[0][0].kind is TileKind.SHIM and None not in routes.outgoing[senders[0]]
        )
        measured = from_shim and dest[0].kind is TileKind.CORE and self.design.target.architecture is AIE2P
        port = self.wiring.port(_MEASURED_PACKET_ROUTE_BYTES if measured else None)
        if self._is_open(dest):
            port.leave_peer_unmodelled()
        elif len(senders) > 1:
            port.take_turns()
        return port

    def _connect(self, sender: DmaChannel, source: End) -> None:
        routes: dict[int | None, Route] = {}
        for packet, deliveries in self.compiled.routes.outgoing.get(source, {}).items():
            routes[packet] = self._route(deliveries)
        merges = any(port.turn is not None for route in routes.values() for port in route.ports)
        self.wiring.connect(sender, routes, source[0].kind is TileKind.SHIM and bool(routes), merges)

    def _route(self, deliveries: list[Delivery]) -> Route:
        route = Route([])
        for delivery in deliveries:
            tile, bundle, index = delivery.end
            if bundle in ("TileControl", "Ctrl"):
                route.obstacle = UndecidedError(delivery.op, "what control packets do is not simulated")
            elif bundle == "DMA" and self._is_described(tile) and not self._is_open(delivery.end):
                header = _HEADER_BYTES if delivery.keeps_header else 0
                if route.ports and header != route.header:
                    route.obstacle = UndecidedError(delivery.op, "only some receivers of this packet keep its header")
                port = self.channel(tile, S2MM, index).port
                route.ports += [] if port is None else [port]
                route.header = header
                route.leaves_cores = route.leaves_cores or tile.kind is not TileKind.CORE
        return route

    def _settle_locks(self) -> None:
        """A lock with only one side in the file has the other in host code or a kernel, if there is room for one."""
        for op, lock in self.locks.items():
            if lock.count.contended and lock.zero is None:
                lanes = share_out(lock, self._acquirers[lock.count], self._acquirers)
                self.run.semaphores += lanes
                self.shared_locks += [(lock, self._acquirers[lock.count])] if lanes else []
            tile = self.design.tile(op)
            if self._driven is None or tile in self.compiled.absent:
                for semaphore in [lock.count] if lock.zero is None else [lock.count, lock.zero]:
                    one_sided = not semaphore.providers or not self._acquirers.get(semaphore)
                    semaphore.unmodelled_peer = one_sided and (self._driven is None or tile not in self._driven)
                    self.has_hidden_order = self.has_hidden_order or semaphore.unmodelled_peer
