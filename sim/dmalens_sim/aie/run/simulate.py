"""Decides one entry point of an AIE design.

More buffering can only remove a hang. So a hang must show with the most that
streams can hold, and completion with the least, in every order of what races.
"""

from typing import Final

from dmalens_parser.attributes import TypeAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.channels import target_of
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.model.registers import Register, address_of, registers_at, split_address
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.run.culprits import name_culprit
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.leftovers import Rest
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.next_dispatch import try_again
from dmalens_sim.aie.run.repeats import SkippingHost
from dmalens_sim.aie.run.reruns import nameless_text, outcome_of_copy
from dmalens_sim.aie.run.sequence_steps import SequenceCompiler
from dmalens_sim.aie.run.siblings import PUSHES, is_dispatched_alone
from dmalens_sim.aie.run.trial_values import describe, summary, trial_values
from dmalens_sim.aie.run.verdicts import QUEUE_OVERFLOW, judge, measure
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.run import Activity, Ending, Run
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import AnyKind
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, UNDECIDED, Outcome
from dmalens_sim.model.request import Request, number_for

MAX_ORDERS: Final = 256
_STEPS_PER_OP: Final = 4  # that each op of a sequence adds to the budget
# By hazard: the quick finding on the same op that it replaces.
_QUICK_CODES: Final[dict[AnyKind, str]] = {AieKind.DROPPED_PUSH: QUEUE_OVERFLOW, AieKind.REWRITTEN: "bd-rewritten"}


def simulate(entry: Op, request: Request) -> Outcome:
    """Runs a sequence, or a device that has none."""
    device = entry.parent if entry.spec.effect is Aie.SEQUENCE else None
    has_peers = device is not None and any(op.spec.effect is Aie.DEVICE and op is not device for op in siblings(device))
    if not has_peers or not request.may_skip or request.traces or request.moves_data():
        return _simulate(entry, request)
    text = (is_dispatched_alone(entry, request), nameless_text(entry))
    model = request.compiled.get(text)
    if isinstance(model, Outcome):
        return outcome_of_copy(model, entry)
    outcome = _simulate(entry, request)
    if outcome.status == COMPLETED and not (outcome.hazards or outcome.assumptions or outcome.unchecked):
        request.compiled[text] = outcome
    return outcome


def _simulate(entry: Op, request: Request) -> Outcome:
    try:
        simulation = _Simulation(entry, request)
        outcome = _decide(simulation)
        reason = "" if outcome.obstacle is None or outcome.is_explained else outcome.obstacle.reason
        if "run time" in reason and "address" not in reason:  # A small number is no likely address.
            outcome = _with_trial_values(simulation, outcome)
        outcome.steps += simulation.steps
    except UndecidedError as obstacle:
        return Outcome(entry).give_up(obstacle)
    for hazard in [] if outcome.status == UNDECIDED and outcome.is_explained else outcome.hazards:
        if hazard.kind in _QUICK_CODES:
            outcome.settled.add((_QUICK_CODES[hazard.kind], hazard.op))
        if isinstance(hazard, Hang):
            outcome.settled.update(hazard.explained_by)
    return outcome


def _decide(simulation: "_Simulation") -> Outcome:
    simulation.first = None
    outcome = simulation.explore(max_buffering=True)
    simulation.look_further(outcome)
    simulation.first = None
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


def _with_trial_values(simulation: "_Simulation", undecided: Outcome) -> Outcome:
    """Runs the sequence on a few values of the arguments that it was not given."""
    passed: list[str] = []
    sequence, obstacle, request = simulation.sequence, undecided.obstacle, simulation.request
    for values in [] if sequence is None or request.moves_data() else trial_values(sequence, request.named):
        if simulation.steps > request.model.max_steps:
            break
        simulation.tried = values
        outcome, condition = simulation.explore(max_buffering=True), describe(values)
        hazard = outcome.hazards[0] if outcome.status in (DEADLOCK, FAULT) else None
        if hazard is not None:
            hazard.certain, hazard.message = False, f"{hazard.message} (when {condition})"
            hazard.advice = "if the host never passes that, say so with a `cf.assert`, or give values in `args`"
            hazard.repeats += [(code, hazard.op) for code in ("await-without-token", *_QUICK_CODES.values())]
            undecided.hazards, undecided.is_explained = [hazard], True
            return undecided
        passed += [condition] if outcome.status == COMPLETED else []
    if passed and obstacle is not None:
        undecided.obstacle = UndecidedError(obstacle.op, f"{obstacle.reason}; it completes {summary(passed)}")
    return undecided


class _Simulation:
    def __init__(self, entry: Op, request: Request) -> None:
        self.entry = entry
        self.request = request
        is_device = entry.spec.container  # the oldest designs lie in a module, with no device around them
        self.device = entry if is_device else entry.enclosing(Aie.DEVICE) or entry.parent or entry
        self.sequence = None if is_device else SequenceCompiler(entry, request.moves_data())
        self.steps = 0
        self.tried: dict[Value, int] = {}  # for arguments that the request leaves unknown
        self.first: tuple[Outcome, Host, Rest | None] | None = None  # of the first order, with the most buffering
        self._is_dispatched_alone = not is_device and is_dispatched_alone(entry, request)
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
            compiled = self.request.compiled[device] = CompiledDevice(device, target, self.request)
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
        if self.sequence is None:
            network, outcome = self._network(self.device, run, max_buffering), Outcome(self.entry)
            ending = run.go()
            if ending is Ending.SEEN_BEFORE:
                return None
            judge(outcome, ending, None, network, None)
            return self._measured(outcome, None, network) if max_buffering else outcome
        program = self.sequence.program
        host = SkippingHost(run, program, lambda op: self._network(op, run, max_buffering), self.request.legacy)
        host.has_linear_addresses = self.sequence.has_linear_addresses()
        run.allow(_STEPS_PER_OP * len(program.steps))
        host.bind(self.request, self.tried)
        host.reload(self.device)
        rests: list[Rest] = []
        if max_buffering and self._is_dispatched_alone:
            host.on_start = lambda: rests.extend([Rest(host.network)] if run.is_settled() else [])
        ending = run.go(lambda: self._dispatches_again(host))
        if ending is Ending.SEEN_BEFORE:
            return None
        outcome, before = Outcome(self.entry), rests[0] if rests and host.loads == 1 else None
        judge(outcome, ending, host, host.network, before)
        if not max_buffering:
            return outcome
        self._measured(outcome, host, host.network)
        if self.first is None and (outcome.status != COMPLETED or ending is not Ending.OUT_OF_STEPS):
            self.first = (outcome, host, before)
        return outcome

    def _dispatches_again(self, host: Host) -> bool:
        is_due = host.done and host.dispatch < self.request.dispatches
        if is_due:
            host.dispatch_again()
        return is_due

    def _measured(self, outcome: Outcome, host: Host | None, network: Network) -> Outcome:
        measure(outcome, host, network)
        outcome.fits = not self.request.asks_fit or network.compiled.fits()
        return outcome

    def look_further(self, outcome: Outcome) -> None:
        """Takes the first run beyond its verdict: to the cause of its hang, or through a second dispatch."""
        if self.first is None or self.first[0] is not outcome:
            return
        _, host, before = self.first
        hang = outcome.hazards[0] if outcome.status == DEADLOCK else None
        if isinstance(hang, Hang) and hang.certain and not self.request.asks_fit:
            name_culprit(hang, host)
        if outcome.status in (DEADLOCK, FAULT) and self.request.dispatches > 1:
            outcome.hazards[0].message = f"in dispatch {host.dispatch}, {outcome.hazards[0].message}"
        is_clean = outcome.status == COMPLETED and all(hazard.may_be_meant for hazard in outcome.hazards)
        network = host.network
        is_plain = self._is_dispatched_alone and host.loads == host.dispatch == 1 and not self.request.moves_data()
        has_token = any(channel.tokens.value for channel in network.wiring.channels)  # That has its own rule.
        if is_clean and is_plain and not has_token and network.doubt is None and not network.pools.is_open():
            try_again(outcome, host, before)


def _may_drive_tile(op: Op) -> bool:
    effect = op.effect()
    if effect is Aie.PUSH or effect is Aie.WRITE_REGISTER or op.spec.name == "aiex.npu.writebd":
        return True
    return op.get("tile") is not None and effect in PUSHES
