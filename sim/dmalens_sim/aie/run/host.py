"""The agent that runs a sequence: its pushes, waits and descriptor ids."""

from collections.abc import Callable

from dmalens_parser.attributes import SymbolAttr
from dmalens_parser.ir import Op, Value
from dmalens_sim.aie.model.budgets import pin_field
from dmalens_sim.aie.model.channels import MM2S, Channel, channel_of
from dmalens_sim.aie.model.descriptor_words import RawDescriptor
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.ids import IdTable, IdTables, wanted_ids
from dmalens_sim.aie.run.buffers import array_buffer
from dmalens_sim.aie.run.journal import Command, Journal, PushCommand, Rewrite, Task
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.passages import Passages
from dmalens_sim.aie.run.resolver import Resolver
from dmalens_sim.aie.run.traffic import Traffic
from dmalens_sim.engine.agents import Countdown, Gauge, UndecidedError
from dmalens_sim.engine.dma import ACQUIRING, DmaChannel
from dmalens_sim.engine.jobs import Job
from dmalens_sim.engine.loop_registers import LoopRegisters
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.paths import Shares
from dmalens_sim.engine.program import Processor, Program
from dmalens_sim.engine.races import STILL_GOING
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.steady import Recurrence, mixed
from dmalens_sim.model.hazards import Hazard, note
from dmalens_sim.model.request import Request, fill_from, scalar_for


class Mark:
    """Where the sequence stood at one moment, and what it had under way, by the numbers of the journal."""

    def __init__(self, host: "Host") -> None:
        self.next = host.next
        self.laps = host.laps
        self.jumps = host.jumps
        self.paid = host.paid.value
        self.count = host.journal.count
        self.passages = len(host.passages.log)
        self.is_mid_op = host.runs_to_push.value != 0
        unfinished = host.journal.catch_up()
        self.pushes = [push.number for push in unfinished]
        tasks = [*host.holders(), *[push.task for push in unfinished]]
        self.tasks = {task.number: task for task in tasks if task is not None}
        self.ids = {number: task.ids for number, task in self.tasks.items()}


class PastRun:
    """What loading a device and running its sequence took."""

    def __init__(self, sequence: Op, time: int, skipped: int, moved: list[int]) -> None:
        self.sequence = sequence
        self.time = time
        self.skipped = skipped
        self.moved = moved  # from and to host memory
        self.shares = Shares()


class Host(Processor):
    def __init__(self, run: Run, program: Program, load: Callable[[Op], Network], legacy: bool) -> None:
        super().__init__(run, "the sequence", program)
        self.runs_last, self.track = True, "sequence"
        run.schedule.ready.remove(self)
        run.driver = self
        self.legacy = legacy
        self._load_device = load
        self._network: Network | None = None
        self.loads = 0
        self.devices_run: set[Op] = set()  # those loaded before, if they had anything to run
        self.runs_done: dict[object, PastRun] = {}
        self.copies: set[tuple[Op, Op]] = set()  # each sequence that was skipped, and the copy of it that was run
        self.run_began = (0, 0)
        self.traffic = Traffic()
        self.owed = 0  # the cycles of the op under way, until it has taken effect
        self.paid = Gauge()  # those of all its ops
        self.rehearsed = 0  # and of those that it only rehearsed
        self.journal = Journal(self)
        self.is_rehearsing = False  # Its commands go only to the journal.
        self.has_linear_addresses = False
        self.laps = 0  # backward jumps
        self.last_laps: dict[int, int] = {}  # by the step that a loop begins at
        self.jumps = 0  # skips that left no commands in the journal
        self._landmarks = Recurrence()
        self._loops = LoopRegisters(program)
        self.buffers: list[View | None] = []  # by argument
        self.hazards: list[Hazard] = []
        self.passages = Passages()
        self.passages.is_open = run.schedule.ordered
        self.dispatch = 1
        self.on_start: Callable[[], None] | None = None  # It is called once, when the array first lets it move.
        self.relies_on_loading: Op | None = None  # the first op that overwrote a descriptor which was running
        self._bound: list[object] = []  # its registers at the start
        self._pushes: dict[Op, DmaChannel] = {}  # on the device that is loaded
        self._unproven: set[DmaChannel] = set()  # where a push may have found the queue full
        self._found_room: dict[Op, bool] = {}  # by op that pushes: whether it always did, on the devices before
        self.is_dropping = False
        self.has_scalars = False
        self.runs_to_push = Countdown()  # of the start under way
        self.raw: dict[tuple[Tile, int], RawDescriptor] = {}
        self._found_idle: dict[Op, bool] = {}  # by op that writes a descriptor: whether it always found it idle
        self.resolver = Resolver(self.datum, self._named)
        self._ids: IdTables[Task] | None = None

    @property
    def network(self) -> Network:
        assert self._network is not None
        return self._network

    def bind(self, request: Request, tried: dict[Value, int]) -> None:
        """Fills the registers of the sequence's arguments."""
        arguments = self.op.regions[0].blocks[0].arguments()
        for index, texts in enumerate(request.texts_for(arguments)):
            argument = arguments[index]
            view = array_buffer(self.op, f"`{argument.definition.name}`", argument.type())
            self.buffers.append(view)
            if view is not None:
                view.memory.is_argument = True
            if view is not None and request.moves_data():
                fill_from(view, argument.definition.name, texts)
            datum = view or (tried[argument] if argument in tried else scalar_for(argument, texts))
            self.registers[self.program.arguments[index]] = datum
        self.has_scalars = None in self.buffers
        self._bound = self.registers.copy()

    def run(self) -> None:
        on_start, self.on_start = self.on_start, None
        if on_start is not None:
            on_start()
        super().run()

    def dispatch_again(self) -> None:
        """Starts the sequence anew, on the array as it is. The host has had its buffers back in between."""
        self.registers, self.next, self.done, self.dispatch = self._bound.copy(), 0, False, self.dispatch + 1
        self.network.load_outer_values(self)
        self.journal, self.passages.is_open = Journal(self), False
        self._ids = IdTables(self.network.design.target, self.network.compiled.static_ids)
        self._forget_accesses()
        for core in self.network.cores.values():
            core.parameters.give(1 - core.parameters.value, self.stamp())
        self.wake()

    def _forget_accesses(self) -> None:
        for view in self.buffers:
            if view is not None:
                view.memory.histories = []

    def reload(self, device: Op) -> None:
        if self._network is not None:
            if self._network.wiring.channels or self._network.cores:
                self.devices_run.add(self._network.design.device)
            self.traffic.settle(self._network)
            self.owner.retire_all_but_driver()
            self._settle_pushes()
            self._forget_accesses()
        self._network, self.journal, self.loads = self._load_device(device), Journal(self), self.loads + 1
        self.network.load_outer_values(self)
        self._ids, self.raw = IdTables(self.network.design.target, self.network.compiled.static_ids), {}

    def _settle_pushes(self) -> None:
        for op, channel in self._pushes.items():
            self._found_room[op] = channel not in self._unproven and self._found_room.get(op, True)
        self._pushes, self._unproven = {}, set()

    def safe_pushes(self) -> list[Op]:
        """Returns the ops that found room in their queue each time, in every schedule."""
        self._settle_pushes()
        return self._always(self._found_room)

    def safe_writes(self) -> list[Op]:
        """Returns the ops that found their descriptor idle each time, in every schedule."""
        return self._always(self._found_idle)

    def _always(self, verdicts: dict[Op, bool]) -> list[Op]:
        found = dict(verdicts)
        for copy, ran in self.copies:
            for op, model in zip(copy.descendants(), ran.descendants()):  # noqa: B905
                if model in verdicts:
                    found[op] = verdicts[model] and found.get(op, True)
        return [op for op, holds in found.items() if holds]

    def _named(self, op: Op, symbol: SymbolAttr) -> object:
        return self.network.named(op, symbol)

    def channel_of(self, op: Op) -> tuple[DmaChannel, Channel]:
        """Returns the agent that runs the op's channel, and that channel as the loaded device declares it."""
        network, design = self.network, self.network.design
        written = channel_of(op, next(iter(design.device.regions[0].entries), op))
        named = written.declaration or op
        if len(network.pools.shim_ends.get(named, [])) == 1:
            return network.pools.shim_ends[named][0], written
        has_tile = named.get("tile") is not None
        if written.direction is None or written.index is None or (written.column is None and not has_tile):
            raise UndecidedError(op, "which channel this is on is not known")
        tile = design.tile(named) if has_tile else design.tile_at(written.column or 0, written.row or 0, op)
        channel = self.numbered_channel(op, tile, written.direction, written.index)
        if written.symbol is not None:
            channel.name = written.describe()
        return channel, written

    def numbered_channel(self, op: Op, tile: Tile, direction: str, index: int) -> DmaChannel:
        """The compiler gives a shim's fifos its lowest free channels. With one fifo, there is no doubt which."""
        network = self.network
        routes, end = network.compiled.routes, (tile, "DMA", index)
        used = routes.outgoing if direction == MM2S else routes.incoming
        ends = [channel for channels in network.pools.shim_ends.values() for channel in channels]
        ends = [one for one in ends if (one.port is None) == (direction == MM2S)]
        is_unplaced = any(network.wiring.tiles[one].column is None for one in ends)
        ends = [one for one in ends if network.wiring.tiles[one] is tile]
        is_pinned = any(one.op.get(pin_field(one.op, int(direction != MM2S))) for one in ends)
        if end not in used and (is_unplaced or is_pinned):
            raise UndecidedError(op, "which fifo is on this channel is not known")
        if end in used or not ends:
            return network.flows.channel(tile, direction, index)
        free = [number for number in range(index) if (tile, "DMA", number) not in used]
        if len(ends) > 1:
            network.distrust(op, "which fifo the compiler puts on this channel is not known")
        return ends[len(free)] if len(free) < len(ends) else network.flows.channel(tile, direction, index)

    def push(self, task: Task, job: Job, guarded: bool) -> bool:
        channel = task.channel
        if self.is_rehearsing:
            self.pay(job.op)
            self.journal.add_push(task, job, guarded, False)
            return True
        self._pushes[job.op] = channel
        if channel.port is None and not channel.routes:
            reason = f"no flow leaves {channel.name}; it may carry control packets over the compiler's own routes"
            self.network.distrust(job.op, reason)
        room = channel.slots.oldest()
        if channel.slots.value == 0 or (room is not None and not self.knows(room.agent, room.tick)):
            self._unproven.add(channel)
        self.is_dropping = not guarded and channel.slots.value == 0
        if channel.slots.value == 0:
            return channel.slots.block(self)
        channel.slots.wait_for_first(self)  # A push that is not lost has found room, guarded or not.
        channel.slots.take(self if guarded else None, 1)
        self.pay(job.op)
        job.pushed = self.stamp()
        self.passages.add(self.journal.add_push(task, job, guarded, True))
        if self.owner.levels is not None and self.schedule.ordered:
            self.traffic.note(self.network, self.journal.unfinished, self.paid.value)
        channel.push(job)
        task.last_job = job
        self._pass_landmark(2 * channel.id)
        return True

    def pay(self, op: Op) -> None:
        began, cycles, self.owed = self.time, self.owed, 0
        if self.is_rehearsing:
            self.rehearsed += cycles
        elif cycles:
            self.paid.value += cycles
            self.spend(cycles)
            self.owner.record(self, op.spec.name.rpartition(".")[2], began)

    def has_room(self, channel: DmaChannel) -> bool:
        return self.is_rehearsing or channel.slots.value > 0

    def take_token(self, op: Op, channel: DmaChannel, task: Task | None = None, frees: bool = False) -> bool:
        """With `frees`, the task gives its ids back if the token shows that it has finished."""
        token, began = channel.tokens.oldest(), self.time
        if not self.is_rehearsing and not channel.tokens.try_take(self, 1):
            return False
        if token is not None and self.time > max(began, token.time):
            self.owner.record(self, "the token's way to the sequence", max(began, token.time))
        self.journal.add(op, ("wait", channel, frees), task)
        if not self.is_rehearsing:
            self._pass_landmark(2 * channel.id + 1)
            job = None if task is None else task.last_job
            if task is not None and frees and (self.legacy or (job and self.journal.has_finished(job, channel))):
                self._give_back(task)
        return True

    def commands(self, op: Op, key: object) -> bool:
        """Notes any other effect on the array, and returns whether to carry it out."""
        self.journal.add(op, key)
        return not self.is_rehearsing

    def _pass_landmark(self, kind: int) -> None:
        self.journal.trim()
        self.owner.at_landmark = self._landmarks.comes_again(mixed(kind, kind))

    def _table(self, tile: Tile) -> IdTable[Task] | None:
        return None if self._ids is None or self.is_rehearsing else self._ids.of(tile)

    def holders(self) -> list[Task]:
        """Returns the tasks that hold descriptor ids."""
        tables = [] if self._ids is None else list(self._ids.by_tile.values())
        return [task for table in tables for task in table.held.values()]

    def assign_ids(self, task: Task, channel: int | None) -> None:
        pinned = [(one.op.integer("bd_id"), one.op.get("bd_id_val") is None) for one in task.chain]
        command = self.journal.add(task.op, (task.channel, channel, pinned, task.op.get("bd_id") is None), task)
        table = self._table(self.network.wiring.tiles[task.channel])
        if table is not None:
            rewrites = {
                one.descriptor: self._rewrite(one.descriptor, table, one.number, one.overwritten)
                for one in table.assign(task, wanted_ids(task.op), channel)
            }
            command.writes = {at: rewrites[one.op] for at, one in enumerate(task.chain) if one.op in rewrites}
            self._report(command)

    def write_id(self, op: Op, tile: Tile, number: int, task: Task | None) -> None:
        """Writes a descriptor that the op names by its id. A raw write has no task until it is pushed."""
        command, table = self.journal.add(op, (tile, number), task), self._table(tile)
        if table is not None:
            command.writes = {0: self._rewrite(op, table, number, table.write(number, task))}
            self._report(command)

    def use_ids(self, task: Task, numbers: list[int]) -> None:
        """Notes that a raw push runs descriptors that were written before."""
        self.journal.add(task.op, numbers, task)
        table = self._table(self.network.wiring.tiles[task.channel])
        if table is not None:
            for number in numbers:
                table.write(number, task)

    def free(self, op: Op, task: Task) -> None:
        self.journal.add(op, "free", task)
        if not self.is_rehearsing:
            self._give_back(task)

    def _give_back(self, task: Task) -> None:
        table, task.freed = self._table(self.network.wiring.tiles[task.channel]), True
        if table is not None:
            table.give_back(task)

    def _rewrite(self, op: Op, table: IdTable[Task], number: int, overwritten: list[Task]) -> Rewrite | None:
        for task in overwritten:
            job, channel = task.last_job, task.channel
            if job is None or self.journal.has_finished(job, channel):
                continue
            if table.held.get(number) is not task and self._is_loaded(job, channel):
                self.relies_on_loading = self.relies_on_loading or op
                continue
            # A descriptor that is being run for the last time has been read already.
            is_last = job is next(iter(channel.jobs), None) and channel.runs_left.value == 1 and len(job.chain) == 1
            needed = job.finished_tick == STILL_GOING and not (is_last and channel.phase != ACQUIRING)
            certain = needed and self.owner.is_settled() and not self.has_scalars
            state = "is still queued" if needed else "is still running" if is_last else "may still be queued or running"
            pushes = [push.number for push in self.journal.unfinished if push.job is job]
            back = self.journal.count - 1 - pushes[0] if pushes else None
            return Rewrite(f"descriptor {number} of tile {table.tile.name}", job, back, state, certain)
        return None

    def _is_loaded(self, job: Job, channel: DmaChannel) -> bool:
        """An idle channel reads a descriptor as it is pushed, and reads it again only for a repeat."""
        ahead = next((push.job for push in self.journal.catch_up() if push.channel is channel), None)
        return job.runs == 1 and len(job.chain) == 1 and ahead is job and job not in channel.jobs[1:]

    def _report(self, command: Command) -> None:
        for at, rewrite in command.writes.items():
            op = command.op if command.task is None else command.task.chain[at].op
            if rewrite is not None and self._found_idle.get(op, True):
                push = None if rewrite.back is None else self.journal.push_at(command.number - rewrite.back)
                name, pushed = (rewrite.job.name, rewrite.job.op) if push is None else (push.name, push.op)
                message, notes = (
                    f"this overwrites {rewrite.what} while {name} {rewrite.state}",
                    [note(pushed, "pushed here")],
                )
                advice = "wait for that transfer, or for an output that it feeds, before its descriptor is used again"
                self.hazards.append(Hazard(AieKind.REWRITTEN, op, message, rewrite.certain, notes, advice))
            self._found_idle[op] = rewrite is None and self._found_idle.get(op, True)

    def repeat_outcome(self, command: Command, model: Command) -> None:
        """Gives a command that was skipped what came of the one that it repeats."""
        if isinstance(command, PushCommand):
            self._pushes[command.op] = command.channel
            self.passages.add(command)
        if command.store is not None:
            command.store[0].write(command.store[1], command.store[2])
        command.writes = model.writes
        self._report(command)

    def jump(self, target: int) -> bool:
        if target < self.next:
            self.laps += 1
            self.last_laps[target] = self.laps
            self.passages.pass_back_to(target)
        return super().jump(target)

    def totals(self) -> list[Gauge]:
        return [self.busy, self.paid]

    def mark(self) -> Mark:
        return Mark(self)

    def steering(self) -> list[int]:
        return self._loops.at(self.next)

    def state_key(self, datum: object) -> object:
        if isinstance(datum, Task):
            lengths = tuple([descriptor.length for descriptor in datum.chain])
            return (datum.op, datum.repeat, lengths, datum.freed)
        return super().state_key(datum)

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        super().describe(key, gauges)
        key += [self.loads, len(self.holders())]
        gauges += [self.runs_to_push, self.paid]
