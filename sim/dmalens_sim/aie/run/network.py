"""A device as it is just after loading: its agents, locks, buffers and streams in one run."""

from dmalens_parser.attributes import SymbolAttr, TypeAttr
from dmalens_parser.ir import Op, Value
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.model.channels import MM2S
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.design import Tile, declared, display_name
from dmalens_sim.aie.model.programs import chains_of, descriptors_in, lock_uses_in
from dmalens_sim.aie.model.registers import LOCK_STRIDE, control_writes
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.run.buffers import array_buffer
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.run.cores import Core, CoreCompiler, Holder
from dmalens_sim.aie.run.descriptors import of_chain
from dmalens_sim.aie.run.flows import Flows
from dmalens_sim.aie.run.pools import Pools
from dmalens_sim.aie.run.resolver import Resolver
from dmalens_sim.aie.run.slices import share_out
from dmalens_sim.aie.run.wiring import Buffering, Wiring
from dmalens_sim.engine.agents import Agent, Semaphore, UndecidedError
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.jobs import Descriptor, Job
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.memory import Memory, View
from dmalens_sim.engine.program import Processor
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import Port
from dmalens_sim.model.folding import CONSTANTS


class Network:
    def __init__(
        self,
        compiled: CompiledDevice,
        run: Run,
        buffering: Buffering,
        driven: set[Tile] | None,
        values: dict[str, object],
        paces: tuple[int, int],
    ) -> None:
        """`driven` are the tiles that the sequence programs; None if there is no sequence."""
        self.compiled = compiled
        self.design = compiled.design
        self.run = run
        self.wiring = Wiring(run, self.design.target, buffering, paces)
        self.locks: dict[Op, Lock] = {}
        self.views: dict[Op, View | None] = {}
        self.cores: dict[Tile, Core] = {}
        self.doubt: UndecidedError | None = None  # why a hang or a fault could not be trusted
        self.racy_steering: UndecidedError | None = None  # the same, where a race is to blame
        self.parameter_races: list[Memory] = []  # found while nothing was in doubt
        self.unsure_headers: list[Op] = []  # descriptors whose own header a core may overwrite
        self.set_by_host: dict[Lock, Op | None] = {}  # with the op that did so while others could be using it
        self.exact_uses: dict[Lock, Op] = {}
        self.shared_locks: list[tuple[Lock, list[Agent]]] = []  # whose acquirers are taken to keep in step
        # Whether code that is not run here may order things, by a stream, a cascade, a lock or a flag.
        ends = [*compiled.routes.outgoing, *compiled.routes.incoming]
        self.has_hidden_order = compiled.polls_memory or any(bundle == "Core" for _, bundle, _ in ends)
        self._driven = driven
        self._values = values
        self._resolver = Resolver(self.object_for, self.named)
        self.flows = Flows(compiled, self.wiring, driven, self._take_control_words)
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
        self.flows.add_senders()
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

    def acquirers_of(self, lock: Lock) -> list[Agent]:
        return self._acquirers.get(lock.count, [])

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
            if descriptor.packet is None and channel.routes and None not in channel.routes:
                word = self.compiled.first_word(descriptor.op)
                descriptor.own_header = None if word is None else word.header()
                if word is not None and descriptor.own_header is not None and word.may_be_any:
                    self.unsure_headers += [] if descriptor.op in self.unsure_headers else [descriptor.op]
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
            if written.index is None:
                raise UndecidedError(op, "a channel that is named by a symbol is not simulated")
            blocks = [
                block for block in written.blocks if op.get("dest") or descriptors_in(block) or lock_uses_in(block)
            ]
            chain, ring_from = of_chain(blocks, written.ring_from, self._resolver, Form.STATIC)
            channel = self.flows.channel(tile, written.direction or MM2S, written.index)
            channel.op, channel.fill = op, op.integer("pad_value") or 0
            if chain:
                self.note_chain(channel, chain)
                channel.slots.take(None, min(channel.slots.value, 1))
                is_out_of_order, runs = flag(op, "out_of_order"), max(op.integer("repeat_count") or 0, 0) + 1
                job = Job(op, channel.name, chain, runs, None if is_out_of_order else ring_from)
                job.is_out_of_order = is_out_of_order
                numbers = {one: number for number, one in self.compiled.static_ids.get(tile.key(), {}).items()}
                for descriptor in chain if is_out_of_order else []:
                    descriptor.slot = numbers.get(descriptor.op)
                channel.push(job)

    def _take_control_words(self, sender: Agent, op: Op, tile: Tile, data: list[int]) -> None:
        """Carries out control packets whose words are known, if all that they do is to set locks."""
        layout = self.design.target.architecture.tiles[tile.kind].registers
        locks = {one.integer("lockID"): one for one in self.design.named("aie.lock") if self.design.tile(one) is tile}
        for address, value in control_writes(op, data):
            number, rest = divmod(address - (0 if layout is None else layout.locks), LOCK_STRIDE)
            if layout is None or rest or number not in locks:
                raise UndecidedError(op, "only control packets that set a lock are simulated")
            lock = self.lock(locks[number])
            self.note_setting(lock, op)
            lock.set(sender, value & 0x3F)

    def note_setting(self, lock: Lock, op: Op) -> None:
        is_in_use = bool(lock.count.value or lock.count.providers)
        self.set_by_host[lock] = self.set_by_host.get(lock) or (op if is_in_use else None)
        lock.count.unmodelled_peer = False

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
