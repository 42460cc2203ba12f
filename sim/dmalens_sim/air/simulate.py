"""Runs a function with `air` ops, and judges it."""

from typing import Final

from dmalens_parser.dialects.air.effects import Air, is_channel_op, token_of
from dmalens_parser.ir import Op
from dmalens_parser.layouts import memref_type
from dmalens_sim.air import explain, races
from dmalens_sim.air.bundles import declaration_of
from dmalens_sim.air.compiler import AirCompiler
from dmalens_sim.air.flow import AirFlow
from dmalens_sim.air.hazards import AirHazard, AirKind
from dmalens_sim.air.tasks import Act, AirTask
from dmalens_sim.air.unfolding import Unfolder
from dmalens_sim.air.work import Workers
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.contents import contents
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.run import Activity, Doing, Ending, Run
from dmalens_sim.model.hazards import Hazard, Kind, counted
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, Outcome, Usage
from dmalens_sim.model.request import Request, fill_from, scalar_for

_MOST_ROUNDS: Final = 64
_FIRST_POINTS: Final = 16
_FEW_TASKS: Final = 20_000
_TOO_LONG: Final = "it has not ended within `max-steps`"
_RERUNS: Final = "the code on the chip runs again and again, as the compiler usually makes it"
_KEEPS_UP: Final = "the other end of its channel, which is in another function, keeps up"


class _Attempt:
    """One unfolding of the function, and the flow of its tasks."""

    def __init__(self, function: Op, request: Request, moves_data: bool, may_skip: bool) -> None:
        self.outcome = Outcome(function)
        self.run = Run(request.model, Choices([]), ordered=False, moves_data=moves_data)
        self.run.skips_steady_states, self.run.cancelled = False, request.cancelled
        compiler = AirCompiler(function, request.kernels, moves_data)
        program = compiler.compile()
        self.ops = compiler.relevance.ops()
        has_tokens = any(token_of(op) is not None for op in self.ops)
        self.unfolder = Unfolder(self.run, program, request, has_tokens, may_skip)
        self.workers = Workers(self.run, program) if moves_data else None
        self.flow = AirFlow(self.run, self.unfolder.tasks, self.unfolder, self.workers)
        self.buffers = _bind(self.unfolder, request, moves_data)
        self.is_uneven = False
        self._traces = request.traces and not moves_data

    def unfold(self) -> UndecidedError | None:
        unfolder = self.unfolder
        self.run.go()
        for lane in unfolder.lanes:
            if lane.first is not None:
                lane.first.wraps_to = lane.last
        obstacle = unfolder.stuck or unfolder.unjudged
        return obstacle or (None if unfolder.done else UndecidedError(unfolder.op, _TOO_LONG))

    def one_round(self) -> bool:
        """Returns whether it came to rest. Only the first round is drawn."""
        self.run.activities = self.outcome.activities if self._traces and not self.flow.rounds else None
        self.flow.begin_round()
        if self.flow.rounds < 3:
            self.run.renew(self.run.allowance)
        return self.run.go() is Ending.AT_REST and not self.run.is_spent() and self.flow.stuck is None

    def unfinished(self) -> list[AirTask]:
        """Returns the transfers that have not ended, those that the host awaits first."""
        tasks = [task for task in self.unfolder.tasks if task.rounds == 0 and task.act is not Act.JOIN]
        return [task for task in tasks if task.is_awaited] + [task for task in tasks if not task.is_awaited]

    def judge(self, everywhere: list[Op]) -> Outcome:
        outcome, unfolder = self.outcome, self.unfolder
        obstacle, of_channels = self.unfold(), list[Hazard]()
        lost = [one for one in unfolder.hazards.values() if one.kind is AirKind.NO_SLOT]
        if obstacle is None:
            self._excuse_outside_ends(everywhere)
            obstacle = None if self.one_round() else UndecidedError(outcome.entry, _TOO_LONG)
        if obstacle is None:
            self._measure()
            of_channels = self._of_channels(lost)
        rivals = unfolder.ordering.unordered() if obstacle is None else []
        rivals = rivals or [one for one in unfolder.ordering.rivals.values() if one.members is not None]
        said = {(one.kind, one.op) for one in of_channels}
        others = [one for one in unfolder.hazards.values() if (one.kind, one.op) not in said]
        reason = obstacle or outcome.obstacle
        if reason is not None:
            outcome.give_up(reason)
        capacity = unfolder.capacities.hazards()
        outcome.hazards = of_channels + capacity + others + races.hazards_of(rivals)
        if outcome.status != DEADLOCK and obstacle is None and any(one.certain for one in capacity):
            outcome.status, outcome.obstacle, outcome.cycles = FAULT, None, None
            outcome.hazards.sort(key=lambda one: not one.certain)
        outcome.unchecked, outcome.steps = list(unfolder.unchecked.items()), self.run.schedule.steps
        return outcome

    def _excuse_outside_ends(self, everywhere: list[Op]) -> None:
        own, slots = set(self.ops), self.unfolder.slots.values()
        outside = {(declaration_of(op), op.effect()) for op in everywhere if is_channel_op(op) and op not in own}
        inside = {(declaration_of(op), op.effect()) for op in own if is_channel_op(op)}
        excused: dict[Op, Op] = {}
        for slot in slots:
            lacking = (slot.bundle.op, Air.GET if slot.puts else Air.PUT)
            if lacking in outside and lacking not in inside:
                slot.is_outside = True
                excused.setdefault(slot.bundle.op, (slot.puts or slot.gets)[0].op)
        self.outcome.assumptions += [(op, _KEEPS_UP) for op in excused.values()]

    def _of_channels(self, lost: list[Hazard]) -> list[Hazard]:
        """What fails even if the chip reruns its code is an error. What fails if it runs once is a warning."""
        outcome, left = self.outcome, self.unfinished()
        uneven = explain.out_of_balance(list(self.unfolder.slots.values()))
        self.is_uneven = bool(left or uneven)
        if not left:
            return [explain.imbalance(uneven[0], uneven)] if uneven and not lost else []
        once, reruns = explain.hang(left[0], uneven, lost, reruns=False), 0
        while left and left[0].is_awaited:
            gets, reruns = self.flow.gets, reruns + 1
            if reruns > _MOST_ROUNDS or not self.one_round():
                outcome.obstacle = UndecidedError(once.op, "whether reruns of the code on the chip get past this")
                return [once]
            left = self.unfinished()
            if left and left[0].is_awaited and self.flow.gets == gets:
                return self._hangs(explain.hang(left[0], uneven, lost, reruns=True))
        never_fed = next((task for task in left if task.act is Act.GET and not task.slots[0].puts), None)
        if never_fed is not None and not any(_puts_to(op, never_fed) for op in self.ops):
            hazard = explain.imbalance(never_fed.slots[0], uneven)
            hazard.certain = True
            return self._hangs(hazard)
        if not any(task.is_awaited for task in self.unfolder.tasks):
            return self._hangs(once)
        outcome.assumptions += [(once.op, _RERUNS)] * bool(reruns)
        return [once]

    def _hangs(self, hazard: Hazard) -> list[Hazard]:
        hazard.kind, self.outcome.status, self.outcome.cycles = Kind.DEADLOCK, DEADLOCK, None
        self.unfolder.hazards.pop((AirKind.NO_SLOT, hazard.op), None)
        for lane in self.unfolder.lanes:
            lane.done = lane.last is None or lane.last.rounds > 0
        return [hazard]

    def _measure(self) -> None:
        """The points of a launch that were not run follow at the pace of those that were."""
        outcome, unfolder = self.outcome, self.unfolder
        end = cycles = max([task.end for task in unfolder.tasks], default=0)
        factors: dict[object, tuple[int, int]] = {}
        for skipped in [one for one in unfolder.skipped if one.op.effect() is Air.LAUNCH]:
            tasks = unfolder.tasks[skipped.tasks.start : skipped.tasks.stop]
            first = max([task.end for task in tasks[: len(tasks) // skipped.run]], default=0)
            others = max([task.end for task in tasks], default=0) - first
            fold = Activity("", "", cycles, cycles + others * (skipped.count - skipped.run) // max(skipped.run - 1, 1))
            fold.doing, fold.amount, fold.shown, cycles = Doing.SKIP, skipped.count - skipped.run, (end, end), fold.end
            outcome.activities += [fold] * self._traces
            factors.update({task.lane: (skipped.count, skipped.run) for task in tasks})
        outcome.cycles = cycles
        for lane in unfolder.lanes:
            count, run = factors.get(lane, (1, 1))
            outcome.usage.append(Usage(lane.name, lane.busy.value * count // run, lane.moved * count // run or None))
            outcome.kinds[lane.name], lane.done = lane.kind, True
        for ending in [one for one in outcome.activities if one.doing is Doing.END]:
            count, run = factors.get(ending.agent, (1, 1))
            ending.amount = ending.amount * count // run


def _puts_to(op: Op, get: AirTask) -> bool:
    return op.effect() is Air.PUT and declaration_of(op) is get.slots[0].bundle.op


def _bind(unfolder: Unfolder, request: Request, moves_data: bool) -> list[View]:
    arguments, buffers = unfolder.op.regions[0].blocks[0].arguments(), list[View]()
    for at, texts in enumerate(request.texts_for(arguments)):
        argument, found = arguments[at], memref_type(arguments[at])
        datum = scalar_for(argument, texts) if found is None else unfolder.buffer(argument, found, found.shape or [])
        if isinstance(datum, View):
            buffers.append(datum)
            if request.moves_data():
                fill_from(datum, argument.name(), texts)
        unfolder.registers[unfolder.program.arguments[at]] = datum
    return buffers


def _with_data(function: Op, request: Request, outcome: Outcome) -> None:
    """Runs it again with every point, and with each write held back for the reads before it."""
    attempt = _Attempt(function, request, moves_data=True, may_skip=False)
    obstacle = attempt.unfold()
    has_ended = obstacle is None and attempt.one_round()
    unfolder, stuck, reason = attempt.unfolder, attempt.flow.stuck, ""
    if not has_ended:
        reason = _TOO_LONG if obstacle is None and stuck is None else str(obstacle or stuck)
    elif attempt.unfinished():
        reason = "it ends only if the chip reruns its code, or keeps a second copy of a buffer"
    elif unfolder.ordering.unplaced is not None:
        reason = f"the compiler decides whether the cores share `{unfolder.ordering.unplaced.name()}`"
    elif attempt.workers is not None and attempt.workers.has_lost_write():
        reason = "a buffer is written that cannot be told from the others"
    results = [unfolder.registers[register] for register in unfolder.program.results]
    for datum in [*results, *attempt.buffers]:
        is_known = not reason and (not isinstance(datum, View) or min(datum.shape, default=0) >= 0)
        known = contents(datum) if isinstance(datum, View) and is_known else [datum]
        outcome.outputs.append(known if is_known and not isinstance(datum, AirTask) else [None])
    outcome.unchecked += [(function, f"the data, as {reason}")] * bool(reason)


def _of_first_points(function: Op, request: Request, everywhere: list[Op]) -> Outcome | None:
    """Returns the verdict of a few points, if twice as many show that their fault only grows."""
    left: list[int] = []
    ended: list[int] = []
    for count in (_FIRST_POINTS // 2, _FIRST_POINTS):
        attempt = _Attempt(function, request, moves_data=False, may_skip=True)
        attempt.unfolder.first_points = count
        outcome = attempt.judge(everywhere)
        if outcome.obstacle is not None or not attempt.is_uneven:
            return None
        awaited = [task for task in attempt.unfolder.tasks if task.is_awaited]
        ended.append(len([task for task in awaited if task.rounds]))
        left.append(len(awaited) - ended[-1])
    cause = outcome.hazards[0]
    is_cycle = isinstance(cause, AirHazard) and bool(cause.waiters)
    if any(left) and not is_cycle and not (left[0] < left[1] and ended[0] < ended[1]):
        return None
    cause.message = cause.message if is_cycle else f"in the first {_FIRST_POINTS} launch points, {cause.message}"
    return outcome


def _with_more_points(sample: _Attempt, request: Request, everywhere: list[Op]) -> Outcome:
    """If neither a few points nor the budget settle it, what the corners found stands as a warning."""
    outcome, hazards = sample.outcome, sample.outcome.hazards
    tasks = sum([len(one.tasks) * one.count // one.run for one in sample.unfolder.skipped])
    is_large = tasks > _FEW_TASKS and all(one.count > _FIRST_POINTS for one in sample.unfolder.skipped)
    found = _of_first_points(outcome.entry, request, everywhere) if is_large else None
    if found is not None:
        return found
    if tasks < request.model.max_steps // 2:
        whole = _Attempt(outcome.entry, request, moves_data=False, may_skip=False)
        if whole.judge(everywhere).obstacle is None or whole.is_uneven:
            return whole.outcome
    outcome.give_up(UndecidedError(outcome.entry, _TOO_LONG)).hazards = hazards
    for hazard in hazards[:1]:
        hazard.certain, hazard.message = False, f"in the launch points that were run, {hazard.message}"
    return outcome


def run_function(function: Op, request: Request, everywhere: list[Op]) -> Outcome:
    """`everywhere` has the ops of the file that name a symbol. Raises BadInputError."""
    attempt = _Attempt(function, request, moves_data=False, may_skip=request.may_skip)
    outcome = attempt.judge(everywhere)
    if attempt.is_uneven and attempt.unfolder.skipped:
        # Bytes pass from one launch point to the next, so no point stands for another.
        outcome = _with_more_points(attempt, request, everywhere)
    if request.advises and outcome.cycles:
        model, cycles = request.model, counted(request.model.kernel_cycles, "cycle")
        costs = f"a slot carries {model.bytes_per_cycle} bytes a cycle and never fills up"
        outcome.assumptions.append((function, f"{costs}, and a kernel of no stated cost takes {cycles}"))
    if request.moves_data() and outcome.status == COMPLETED:
        _with_data(function, request, outcome)
    return outcome
