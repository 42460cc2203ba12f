"""Decides one entry point of an AIE design.

More buffering can only remove a hang. So a hang must show with the most that
streams can hold, and completion with the least, in every order of what races.
"""

from typing import Final

from dmalens_parser.attributes import TypeAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.channels import target_of
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.model.registers import Register, address_of, registers_at, split_address
from dmalens_sim.aie.run import final_checks
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.run.explain import WaitChain, explain_hang
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.pools import PoolLock
from dmalens_sim.aie.run.repeats import SkippingHost
from dmalens_sim.aie.run.reruns import nameless_text, outcome_of_copy
from dmalens_sim.aie.run.sequence_steps import SequenceCompiler
from dmalens_sim.aie.run.siblings import PUSHES, set_elsewhere, started_elsewhere
from dmalens_sim.engine.agents import Agent, UndecidedError
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.contents import contents
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.run import Activity, Ending, Run
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import AnyKind, Hazard, Kind
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, UNDECIDED, Outcome, Usage
from dmalens_sim.model.request import Request, number_for

MAX_ORDERS: Final = 256
_STEPS_PER_OP: Final = 4  # that each op of a sequence adds to the budget
_QUEUE_OVERFLOW: Final = "queue-overflow"
# By hazard: the quick finding on the same op that it replaces.
_QUICK_CODES: Final[dict[AnyKind, str]] = {AieKind.DROPPED_PUSH: _QUEUE_OVERFLOW, AieKind.REWRITTEN: "bd-rewritten"}


def simulate(entry: Op, request: Request) -> Outcome:
    """Runs a sequence, or a device that has none."""
    device = entry.parent if entry.spec.effect is Aie.SEQUENCE else None
    has_peers = device is not None and any(op.spec.effect is Aie.DEVICE and op is not device for op in siblings(device))
    if not has_peers or not request.may_skip or request.traces or request.moves_data():
        return _simulate(entry, request)
    text = nameless_text(entry)
    model = request.compiled.get(text)
    if isinstance(model, Outcome):
        return outcome_of_copy(model, entry)
    outcome = _simulate(entry, request)
    if outcome.status == COMPLETED and not outcome.hazards and not outcome.assumptions:
        request.compiled[text] = outcome
    return outcome


def _simulate(entry: Op, request: Request) -> Outcome:
    try:
        simulation = _Simulation(entry, request)
        outcome = _decide(simulation)
        outcome.steps = simulation.steps
    except UndecidedError as obstacle:
        return Outcome(entry).give_up(obstacle)
    for hazard in outcome.hazards:
        if hazard.kind in _QUICK_CODES:
            outcome.settled.add((_QUICK_CODES[hazard.kind], hazard.op))
        if isinstance(hazard, Hang):
            outcome.settled.update(hazard.explained_by)
    return outcome


def _decide(simulation: "_Simulation") -> Outcome:
    outcome = simulation.explore(max_buffering=True)
    if outcome.status != COMPLETED:
        return outcome
    tight = simulation.explore(max_buffering=False)
    if tight.status == COMPLETED:
        return outcome
    if tight.obstacle is not None:
        raise tight.obstacle
    cause = tight.hazards[0]
    reason = f"this completes only if the streams buffer enough; with none, {cause.message}"
    doubtful = Outcome(outcome.entry).give_up(UndecidedError(cause.op, reason))
    doubtful.hazards = outcome.hazards  # these hold however much is buffered
    doubtful.activities = outcome.activities
    return doubtful


class _Simulation:
    def __init__(self, entry: Op, request: Request) -> None:
        self.entry = entry
        self.request = request
        is_device = entry.spec.container  # the oldest designs lie in a module, with no device around them
        self.device = entry if is_device else entry.enclosing(Aie.DEVICE) or entry.parent or entry
        self.sequence = None if is_device else SequenceCompiler(entry, request.moves_data())
        self.steps = 0
        self._driven_tiles: dict[Op, set[Tile] | None] = {}  # by device
        self.values: dict[str, object] = {}
        for region in [region for op in (self.device.parent, self.device) if op for region in op.regions]:
            for op in [op for op in region.entries if op.spec.name == "aiex.scratchpad_parameter"]:
                name, written = op.string("sym_name") or "", op.get("type")
                element = written.type if isinstance(written, TypeAttr) else None
                self.values[name] = number_for(f"@{name}", request.named.get(name, "?"), element)
        if self.sequence is not None:
            self.sequence.compile()
        ops = [] if self.sequence is None else self.sequence.relevance.ops()
        self._drivers = [op for op in ops if _may_drive_tile(op)]

    def explore(self, max_buffering: bool) -> Outcome:
        scripts: list[list[int]] = [[]]
        seen: set[int] = set()
        outcomes: list[Outcome] = []
        runs, steps, racer, traces = 0, 0, self.entry, self.request.traces and max_buffering
        while scripts and runs < MAX_ORDERS and steps <= self.request.model.max_steps // 4:
            run = Run(self.request.model, Choices(scripts.pop()), max_buffering, self.request.moves_data())
            run.states_seen, run.cancelled = seen, self.request.cancelled
            run.skips_steady_states = run.skips_steady_states and self.request.may_skip
            run.activities = [] if traces and not outcomes else None
            outcome = self._run(run, max_buffering)
            if outcome is not None and outcome.status != COMPLETED and traces and outcomes:
                outcome.activities = self._trace_of(run) if all(one.status == COMPLETED for one in outcomes) else []
            outcomes += [] if outcome is None else [outcome]
            if outcome is not None and outcome.status == UNDECIDED:
                return outcome
            scripts += run.choices.alternatives(MAX_ORDERS)
            self.steps += run.schedule.steps
            runs, steps = runs + 1, steps + run.schedule.steps
            racer = racer if run.first_race is None else run.first_race.op
        failed = [outcome for outcome in outcomes if outcome.status != COMPLETED]
        if failed:
            if scripts or len(failed) < len(outcomes):
                failed[0].hazards[0].certain = False
                failed[0].hazards[0].message += " (in some orders of the senders or acquirers that race)"
            return failed[0]
        if scripts or not outcomes:
            raise UndecidedError(racer, "senders or acquirers race here, in more orders than were tried")
        first = outcomes[0]
        for other in outcomes[1:]:
            first.settled &= other.settled
            first.hazards += [new for new in other.hazards if all(new.op is not old.op for old in first.hazards)]
        return first

    def _trace_of(self, untraced: Run) -> list[Activity]:
        """Only the first order is traced as it runs."""
        run = Run(self.request.model, Choices(list(untraced.choices.taken)), True, self.request.moves_data())
        run.activities, run.cancelled = [], self.request.cancelled
        self._run(run, True)
        return run.activities

    def _network(self, device: Op, run: Run, max_buffering: bool) -> Network:
        compiled = self.request.compiled.get(device)
        if not isinstance(compiled, CompiledDevice):
            target = target_of(device, self.request.device)
            if target is None or not target.architecture.released:
                raise UndecidedError(device, "the limits of this device are not known; name one with `--device`")
            compiled = self.request.compiled[device] = CompiledDevice(
                device, target, self.request.moves_data(), self.request.legacy
            )
        if device not in self._driven_tiles:
            self._driven_tiles[device] = self._driven(compiled)
        return Network(compiled, run, max_buffering, self._driven_tiles[device], self.values)

    def _driven(self, compiled: CompiledDevice) -> set[Tile] | None:
        """Returns the tiles whose DMA or locks a sequence of the device may program."""
        if self.sequence is None:
            return None
        design, found = compiled.design, set[Tile]()
        for op in self._drivers:
            if op.effect() in PUSHES and op.get("tile") is not None:
                found.add(design.tile(op))
            elif op.effect() is Aie.PUSH or op.spec.name == "aiex.npu.writebd":
                found.add(design.tile_at(op.integer("column") or 0, op.integer("row") or 0, op))
            elif op.effect() is Aie.WRITE_REGISTER:
                address = address_of(op, CONSTANTS) or 0
                column, row, _ = split_address(address)
                if any(register is Register.QUEUE for register, _ in registers_at(design.target, address, 1)):
                    found.add(design.tile_at(column, row, op))
        return found

    def _run(self, run: Run, max_buffering: bool) -> Outcome | None:
        host: Host | None = None
        if self.sequence is None:
            network = self._network(self.device, run, max_buffering)
        else:
            program = self.sequence.program
            host = SkippingHost(run, program, lambda op: self._network(op, run, max_buffering), self.request.legacy)
            host.has_linear_addresses = self.sequence.has_linear_addresses()
            run.allow(_STEPS_PER_OP * len(program.steps))
            host.bind(self.request)
            host.reload(self.device)
        ending = run.go()
        if ending is Ending.SEEN_BEFORE:
            return None
        network = network if host is None else host.network
        outcome = Outcome(self.entry)
        try:
            self._judge(outcome, ending, host, network)
        except UndecidedError as obstacle:
            outcome.give_up(obstacle)
        if max_buffering:
            _measure(outcome, run, host, network)
            outcome.assumptions = network.pools.assumptions if outcome.status == COMPLETED else []
            outcome.fits = not self.request.asks_fit or network.compiled.fits()
        return outcome

    def _judge(self, outcome: Outcome, ending: Ending, host: Host | None, network: Network) -> None:
        agents = [agent for agent in network.run.schedule.agents if not agent.done]
        stuck = next((agent.stuck for agent in agents if agent.stuck is not None), None)
        if not network.run.moves_data:
            network.doubt_racy_steering()
        is_closed = network.doubt is None and not network.has_hidden_order and not network.pools.is_open()
        hazards = [hazard for hazard in (host.hazards if host else []) if hazard.certain or is_closed]
        hazards += final_checks.lock_ranges(network)
        faults = [hazard for hazard in hazards if hazard.certain]
        if host is not None:
            outcome.settled = {(AieKind.REWRITTEN.value, op) for op in host.safe_writes()}
        if faults and stuck is None:
            outcome.status = FAULT
        elif host is not None and host.done:
            faults = []
            if ending is Ending.AT_REST and stuck is None and is_closed and not started_elsewhere(self.entry, host):
                hazards += final_checks.loose_ends(host)
            outcome.settled |= {(_QUEUE_OVERFLOW, op) for op in host.safe_pushes()}
        elif stuck is not None:
            raise stuck
        elif ending is Ending.OUT_OF_STEPS:
            reason = f"no steady state was found in {network.run.model.max_steps} steps (`max-steps`)"
            raise UndecidedError(self.entry, reason)
        elif host is not None:
            faults = [self._hang(host, ending)]
            outcome.status = DEADLOCK if faults[0].kind is Kind.DEADLOCK else FAULT
            outcome.settled |= {(_QUEUE_OVERFLOW, op) for op in host.safe_pushes()}
        else:
            faults = _cycle(network)
            outcome.status = DEADLOCK if faults else COMPLETED
        if network.doubt is not None and faults:
            raise network.doubt
        if network.doubt is None:
            hazards += [] if network.has_hidden_order else final_checks.races(network, host.buffers if host else [])
            outcome.hazards = faults[:1] + [hazard for hazard in hazards if not hazard.certain]

    def _hang(self, host: Host, ending: Ending) -> Hazard:
        if ending is Ending.SPINNING and not host.waiting:
            raise UndecidedError(self.entry, "this sequence never ends")
        hazard = explain_hang(host)
        last = WaitChain(host, host).agents[-1]
        if hazard.late_starts:
            return hazard
        start = started_elsewhere(self.entry, host).get(last) if isinstance(last, DmaChannel) else None
        if start is not None:
            raise UndecidedError(start, f"this waits for {last.name}, which only another sequence starts")
        setting = set_elsewhere(self.entry)
        if setting is not None:
            raise UndecidedError(setting, "a sequence that hangs on its own may rely on this write by another")
        return hazard


def _may_drive_tile(op: Op) -> bool:
    effect = op.effect()
    if effect is Aie.PUSH or effect is Aie.WRITE_REGISTER or op.spec.name == "aiex.npu.writebd":
        return True
    return op.get("tile") is not None and effect in PUSHES


def _cycle(network: Network) -> list[Hazard]:
    """With no sequence, a core that waits is only wrong if what it waits for waits for it."""
    for core in network.cores.values():
        chain = WaitChain(core, None)
        if chain.is_cycle and _is_cut_off(core):
            for lock in [agent.waiting.meaning for agent in chain.agents if agent.waiting is not None]:
                if isinstance(lock, Lock) and not isinstance(lock, PoolLock) and lock.op.get("init") is None:
                    raise UndecidedError(lock.op, f"the cores wait for each other unless host code sets {lock.name}")
            return [chain.hazard(core.current().op, "this never returns")]
    return []


def _is_cut_off(blocked: Agent) -> bool:
    """Returns whether nothing that still moves could wake it. Elsewhere, agents may go round for ever."""
    reached, pending = {blocked}, [blocked]
    while pending:
        agent = pending.pop()
        if agent.queued:
            return False
        providers = [] if agent.waiting is None else agent.waiting.providers
        pending += [provider for provider in providers if provider not in reached]
        reached.update(providers)
    return True


def _measure(outcome: Outcome, run: Run, host: Host | None, network: Network) -> None:
    if outcome.status == COMPLETED:
        outcome.cycles = run.elapsed.read() if host is None else host.time + run.elapsed.value
    for channel in network.wiring.channels:
        channel.flush()
        if channel.last_job is not None:
            outcome.usage.append(Usage(channel.name, channel.busy.value, channel.moved.value, channel.peak_queue))
    outcome.usage += [Usage(core.name, core.busy.value) for core in network.cores.values()]
    outcome.pools = [
        (f"{pool.fifo.name} on {pool.tile.name}", len(pool.objects), pool.peak) for pool in network.pools.all
    ]
    outcome.activities = run.activities or []
    if host is not None and run.moves_data:
        outcome.outputs = [contents(view) for view in host.buffers if view is not None]
