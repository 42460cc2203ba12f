"""Runs one entry point of an AIE design, in as many orders of what races in it as it takes."""

from functools import partial
from random import Random
from typing import Final

from dmalens_parser.attributes import TypeAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_sim.aie.model.channels import target_of
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.hazards import Hang
from dmalens_sim.aie.model.registers import Register, address_of, registers_at, split_address
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.run.culprits import name_culprit
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.leftovers import Rest
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.next_dispatch import try_again
from dmalens_sim.aie.run.packets import blame_switch
from dmalens_sim.aie.run.repeats import SkippingHost
from dmalens_sim.aie.run.sequence_steps import SequenceCompiler
from dmalens_sim.aie.run.siblings import PUSHES, is_dispatched_alone
from dmalens_sim.aie.run.verdicts import conclude, judge
from dmalens_sim.aie.run.wiring import Buffering
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.run import Activity, Ending, Run
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, UNDECIDED, Outcome
from dmalens_sim.model.request import Request, number_for

MAX_ORDERS: Final = 256
_MAX_ORDERS_OF_PACKETS: Final = 4096  # Most of these end at once, in a state that another has gone on from.
_RANDOM_ORDERS: Final = 64
_RANDOM_CHOICES: Final = 256  # with which each of those begins
_STEPS_PER_OP: Final = 4  # that each op of a sequence adds to the budget
_STEPS_PER_AGENT: Final = 8  # that it costs to set a run up
_PARTS_OF_A_BYTE: Final = 64  # of the time that a stream takes for one, so that a shim can be a little slower


class _Order:
    """One run, with what it takes to go on from its end."""

    def __init__(self, run: Run, outcome: Outcome, host: Host | None, before: Rest | None) -> None:
        self.run = run
        self.script = list(run.choices.taken)
        self.outcome = outcome
        self.failed = outcome.status != COMPLETED
        self.host = host
        self.before = before


def _is_mixed(tried: list[_Order]) -> bool:
    return bool(tried) and tried[0].failed != tried[-1].failed


class Runs:
    def __init__(self, entry: Op, request: Request) -> None:
        self.entry = entry
        self.request = request
        is_device = entry.spec.container  # the oldest designs lie in a module, with no device around them
        self.device = entry if is_device else entry.enclosing(Aie.DEVICE) or entry.parent or entry
        self.sequence = None if is_device else SequenceCompiler(entry, request.moves_data())
        self.steps = 0
        self.tried: dict[Value, int] = {}  # for arguments that the request leaves unknown
        self.paces: dict[Op, tuple[int, int]] = {}  # that host memory allows the shims of each device
        self._shown: _Order | None = None  # the run that the verdict is of
        self.has_switches = False  # whose arbiters or links the packets of a run share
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

    def explore(self, buffering: Buffering) -> Outcome:
        """The first order is the estimated one. The search ends once it is known whether all, some or none fail."""
        scripts: list[list[int]] = [[]]
        seen: set[int] = set()
        tried: list[_Order] = []
        runs, end, racers, racer = 0, self.steps + self.request.model.max_steps // 4, set[int](), self.entry
        most = MAX_ORDERS
        while scripts and runs < most and self.steps <= end and not _is_mixed(tried):
            run = self.new_run(buffering, scripts.pop())
            run.states_seen = seen
            tried += self._try(run, buffering)
            if tried and tried[-1].outcome.status == UNDECIDED:
                self._shown = tried[-1] if buffering is Buffering.LIKELY else self._shown
                return tried[-1].outcome
            scripts += run.choices.alternatives(most)
            runs, most = runs + 1, _MAX_ORDERS_OF_PACKETS if self.has_switches else MAX_ORDERS
            racers, racer = racers | run.racers, racer if run.first_race is None else run.first_race.op
        if scripts:
            self._sample(buffering, tried, sorted(racers), self.steps + self.request.model.max_steps // 4)
        failed = [one for one in tried if one.failed]
        if not failed and (scripts or not tried):
            passed = "; none of those hangs" * bool(tried)
            raise UndecidedError(racer, f"senders or acquirers race here, in more orders than were tried{passed}")
        chosen = (failed or tried)[0]
        if buffering is Buffering.LIKELY:
            self._shown = chosen
            self._look_further(chosen)
        if failed and (scripts or len(failed) < len(tried)):
            chosen.outcome.hazards[0].certain = False
            chosen.outcome.hazards[0].message += self._in_which(chosen is tried[0], len(failed) < len(tried))
        for other in [] if failed else [one.outcome for one in tried[1:]]:
            first = chosen.outcome
            first.settled &= other.settled
            first.hazards += [new for new in other.hazards if all(new.op is not old.op for old in first.hazards)]
        return chosen.outcome

    def _sample(self, buffering: Buffering, tried: list[_Order], racers: list[int], end: int) -> None:
        """Of too many orders, tries those in which one agent always wins or always loses, and then some at random."""
        biases, rng = [(one, side) for one in racers for side in (-1, 1)], Random(0)
        for number in range(len(biases) + _RANDOM_ORDERS):
            if _is_mixed(tried) or self.steps > end:
                return
            script = [] if number < len(biases) else list(rng.randbytes(_RANDOM_CHOICES))
            run = self.new_run(buffering, script)
            run.bias = biases[number] if number < len(biases) else run.bias
            tried += [one for one in self._try(run, buffering) if one.outcome.status != UNDECIDED]

    def _in_which(self, is_estimated: bool, has_other: bool) -> str:
        what = "the packets" if self.has_switches else "the senders or acquirers that race"
        if not is_estimated:
            return f" (in some orders of {what}, though not in the estimated one)"
        others = "though not in all" if has_other else "and in all that were tried"
        return f" (in the estimated order of {what}, {others})"

    def new_run(self, buffering: Buffering, script: list[int], model: Model | None = None) -> Run:
        request, is_main = self.request, buffering is Buffering.LIKELY
        run = Run(model or request.model, Choices(script), is_main, request.moves_data())
        run.cancelled, run.skips_steady_states = request.cancelled, run.skips_steady_states and request.may_skip
        run.schedule.parts = _PARTS_OF_A_BYTE * request.model.bytes_per_cycle
        run.levels = [] if is_main and request.times else None
        return run

    def _try(self, run: Run, buffering: Buffering) -> list["_Order"]:
        """Returns nothing if the run came to a state that another went on from."""
        order = self._run(run, buffering)
        self.steps += run.schedule.steps + _STEPS_PER_AGENT * len(run.schedule.agents) * bool(run.choices.script)
        return [] if order is None else [order]

    def trace(self) -> list[Activity]:
        """Runs the order that the verdict is of once more, and returns what happened in it."""
        if self._shown is None:
            return []
        run = self.new_run(Buffering.LIKELY, self._shown.script)
        run.bias, run.activities, run.levels = self._shown.run.bias, [], []
        self.go(run, Buffering.LIKELY, [])
        return run.activities

    def compiled(self, device: Op) -> CompiledDevice:
        compiled = self.request.compiled.get(device)
        if not isinstance(compiled, CompiledDevice):
            target = target_of(device, self.request.device)
            if target is None or not target.architecture.released:
                raise UndecidedError(device, "the limits of this device are not known; name one with `--device`")
            compiled = self.request.compiled[device] = CompiledDevice(device, target, self.request)
        return compiled

    def _network(self, device: Op, run: Run, buffering: Buffering) -> Network:
        compiled = self.compiled(device)
        paces = self.paces.get(device, (0, 0)) if buffering is Buffering.REAL else (0, 0)
        if device not in self._driven_tiles:
            self._driven_tiles[device] = self._driven(compiled)
        network = Network(compiled, run, buffering, self._driven_tiles[device], self.values, paces)
        self.has_switches = self.has_switches or bool(network.flows.inputs)
        return network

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

    def go(self, run: Run, buffering: Buffering, rests: list[Rest]) -> tuple[Ending, Host | None, Network]:
        """Returns how the run ended, and the device that was loaded last."""
        if self.sequence is None:
            network = self._network(self.device, run, buffering)
            return run.go(), None, network
        host = self._host(self.sequence, run, buffering, rests)
        ending = run.go(partial(self._dispatches_again, host))
        host.traffic.settle(host.network)
        return ending, host, host.network

    def _run(self, run: Run, buffering: Buffering) -> _Order | None:
        rests: list[Rest] = []
        ending, host, network = self.go(run, buffering, rests)
        if ending is Ending.SEEN_BEFORE:
            return None
        outcome, before = Outcome(self.entry), rests[0] if rests and host is not None and host.loads == 1 else None
        judge(outcome, ending, host, network, before)
        if buffering is Buffering.LIKELY:
            conclude(outcome, host, network)
            outcome.fits = not self.request.asks_fit or network.compiled.fits()
        if run.levels is not None:
            from dmalens_sim.aie.timing.usage import measure

            measure(outcome, host, network)
            self.paces = self.paces or ({} if host is None else host.traffic.paces)
        return _Order(run, outcome, None if ending is Ending.OUT_OF_STEPS else host, before)

    def _host(self, sequence: SequenceCompiler, run: Run, buffering: Buffering, rests: list[Rest]) -> Host:
        """It adds to `rests` the array as it finds it."""
        host = SkippingHost(run, sequence.program, lambda op: self._network(op, run, buffering), self.request.legacy)
        host.has_linear_addresses = sequence.has_linear_addresses()
        run.allow(_STEPS_PER_OP * len(sequence.program.steps))
        host.bind(self.request, self.tried)
        host.reload(self.device)
        if buffering is Buffering.LIKELY and self._is_dispatched_alone and not run.choices.script:
            host.on_start = lambda: rests.extend([Rest(host.network)] if run.is_settled() else [])
        return host

    def _dispatches_again(self, host: Host) -> bool:
        is_due = host.done and host.dispatch < self.request.dispatches
        if is_due:
            host.dispatch_again()
        return is_due

    def _look_further(self, order: _Order) -> None:
        """Takes a run beyond its verdict: to the cause of its hang, or through a second dispatch."""
        outcome, host, before = order.outcome, order.host, order.before
        if host is None:
            return
        hang = outcome.hazards[0] if outcome.status == DEADLOCK else None
        if isinstance(hang, Hang) and self.request.asks_fit:
            blame_switch(hang, host)  # A fix that is being tried needs no other cause, and may go on to this switch.
        elif isinstance(hang, Hang):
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
