"""The steps of grids, tokens, frees, and the work between transfers."""

from itertools import islice, product
from math import prod

from dmalens_parser.dialects.air.effects import L3, Air
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import shaped_type
from dmalens_parser.symbols import lookup
from dmalens_sim.air.accesses import AirMemory
from dmalens_sim.air.grids import Reach, points_to_run
from dmalens_sim.air.sides import AirSide, whole_side
from dmalens_sim.air.tasks import Act, Member
from dmalens_sim.air.unfolding import Scope, Skipped, Unfolder, Walk
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.contents import initialize
from dmalens_sim.engine.program import Processor, Step


class AirStep(Step):
    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.tokens: list[int] = []  # the registers of those that it waits for
        self.token: int | None = None  # of the one that it gives

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Unfolder)
        self.act(agent)
        return True

    def act(self, agent: Unfolder) -> None:
        raise NotImplementedError


class CheckStep(AirStep):
    """A loop that never ends would only use up the budget."""

    def __init__(self, op: Op, step: int) -> None:
        super().__init__(op)
        self.step = step

    def act(self, agent: Unfolder) -> None:
        step = agent.registers[self.step]
        if isinstance(step, int) and step < 1:
            raise UndecidedError(self.op, "its step is not positive")


class WaitAll(AirStep):
    def act(self, agent: Unfolder) -> None:
        task = agent.task(Act.JOIN, self.op, agent.tokens(self.tokens))
        if self.token is None:
            agent.on_core(task, holds_up=False)
        agent.start(task, self.token, holds_up=True)


class EnterExecute(AirStep):
    def act(self, agent: Unfolder) -> None:
        outer = agent.scopes[-1]
        scope = Scope(outer.site, outer.member, outer.live, agent.task(Act.JOIN, self.op, agent.tokens(self.tokens)))
        scope.is_in_order = True
        agent.scopes.append(scope)


class LeaveExecute(AirStep):
    def act(self, agent: Unfolder) -> None:
        scope = agent.scopes.pop()
        last = scope.floor
        assert last is not None
        agent.start(last if scope.started in ([], [last]) else agent.join(self.op, [last, *scope.started]), self.token)


class EnterGrid(AirStep):
    """`bounds` has the registers of the first id, the end and the step of each dimension."""

    def __init__(self, op: Op, bounds: list[tuple[int, int, int]], reach: Reach) -> None:
        super().__init__(op)
        self.bounds = bounds
        self.reach = reach

    def ranges(self, agent: Unfolder) -> list[range]:
        found: list[range] = []
        for registers in self.bounds:
            first, end, step = [agent.integer(register, self.op, "the size of this grid") for register in registers]
            if step < 1:
                raise UndecidedError(self.op, "its step is not positive")
            found.append(range(first, end, step))
        return found

    def count(self, agent: Unfolder) -> int:
        return prod([max(-((ids.start - ids.stop) // ids.step), 0) for ids in self.ranges(agent)])

    def act(self, agent: Unfolder) -> None:
        reach, most = self.reach if agent.may_skip else Reach.STEERING, agent.owner.allowance
        # No run gets further than its budget, and `product` would first list each dimension whole.
        points = [ids[:most] for ids in points_to_run(self.op, reach, self.ranges(agent), self.count(agent))]
        begin = agent.task(Act.JOIN, self.op, agent.tokens(self.tokens))
        walk = Walk(begin, product(*points), len(agent.tasks))
        if agent.first_points and reach is not Reach.STEERING and self.op.effect() is Air.LAUNCH:
            walk.points = islice(
                product(*[ids[: agent.first_points] for ids in self.ranges(agent)]), agent.first_points
            )
        agent.walks.append(walk)


class EnterPoint(AirStep):
    """Begins the next point of the grid, or jumps to `target` if there is none."""

    def __init__(self, grid: EnterGrid, ids: list[int]) -> None:
        super().__init__(grid.op)
        self.grid = grid
        self.ids = ids
        self.target = 0

    def act(self, agent: Unfolder) -> None:
        op, walk, outer = self.op, agent.walks[-1], agent.scopes[-1]
        point = next(walk.points, None)
        if point is None:
            agent.jump(self.target)
            return
        for at, register in enumerate(self.ids):
            agent.registers[register] = point[at]
        ids, is_own = list(point), op.spec.passes_in
        site = (
            agent.site_of(op, ids, op.effect() is Air.SEGMENT and self.grid.count(agent) == 1) if is_own else outer.site
        )
        scope = Scope(site, Member(op, walk, ids, outer.member), {} if is_own else outer.live, walk.begin)
        if op.effect() is Air.LAUNCH and walk.ends:
            scope.floor = walk.ends[-1]
        walk.count += 1
        agent.scopes.append(scope)
        if op.effect() is Air.HERD:
            agent.on_core(agent.task(Act.JOIN, op, []), holds_up=True)


class Reduce(AirStep):
    def act(self, agent: Unfolder) -> None:
        agent.walks[-1].reduced.extend(agent.tokens(self.tokens))


class LeavePoint(AirStep):
    """A launch, segment or herd ends when all that was started in it has. A parallel loop leaves that running."""

    def act(self, agent: Unfolder) -> None:
        scope, ends = agent.scopes.pop(), agent.walks[-1].ends
        if scope.floor is None or not agent.has_tokens:
            return
        if self.op.spec.passes_in:
            ends.append(agent.join(self.op, [scope.floor, *scope.started]))
        else:
            ends.append(scope.floor)
            agent.scopes[-1].started.extend(scope.started)


class LeaveGrid(AirStep):
    def __init__(self, grid: EnterGrid, results: list[int]) -> None:
        super().__init__(grid.op)
        self.grid = grid
        self.results = results  # the tokens of a parallel loop

    def act(self, agent: Unfolder) -> None:
        op, walk, count = self.op, agent.walks.pop(), self.grid.count(agent)
        begin = [] if walk.begin is None else [walk.begin]
        if walk.count < count:
            agent.skipped.append(Skipped(op, range(walk.first_task, len(agent.tasks)), walk.count, count))
            what = ["the bounds"] * (self.grid.reach is Reach.BENT) + ["races"] * (op.effect() is not Air.LAUNCH)
            if what:
                agent.unchecked[op] = f"{' and '.join(what)} at all but {walk.count} of these {count:,} points"
        end = agent.join(op, begin + walk.ends)
        end.ends_grid = op.spec.passes_in
        if self.results:
            reduced = agent.join(op, begin + walk.reduced)
            for register in self.results:
                agent.registers[register] = reduced
            end.after = [one for one in walk.ends if one is not walk.begin]  # Its `init` holds up only its points.
            floor = agent.scopes[-1].floor
            end.after += [] if floor is None else [floor]
        agent.start(end, self.token)


class FreeBuffer(AirStep):
    def __init__(self, op: Op, value: Value, view: int) -> None:
        super().__init__(op)
        self.value = value
        self.view = view

    def act(self, agent: Unfolder) -> None:
        view, live = agent.view(self.view), agent.scopes[-1].live
        if view is not None and view.memory.origin in live:
            del live[view.memory.origin]
        if agent.has_tokens:
            task = agent.task(Act.JOIN, self.op, agent.tokens(self.tokens))
            if view is not None and not agent.owner.moves_data:
                agent.touch(task, self.op, whole_side(self.value, view), True, frees=True)
            agent.start(task, self.token)


class NameGlobal(AirStep):
    def __init__(self, op: Op, result: int) -> None:
        super().__init__(op)
        self.result = result

    def act(self, agent: Unfolder) -> None:
        op, found = self.op, shaped_type(self.op.results[0])
        name = op.syntax.symbols[0].name
        if found is not None and name not in agent.globals:
            agent.globals[name] = agent.buffer(op.results[0], found, found.shape or [])
            for declared in lookup(op, name)[:1] if agent.owner.moves_data else []:
                initialize(agent.globals[name], declared, declared.get("initial_value"))
        agent.registers[self.result] = agent.globals.get(name)


class Handled:
    """A buffer that some op in a piece of work uses. If `writes` is None, that is a kernel of which nothing is said."""

    def __init__(self, op: Op, value: Value, view: int, writes: bool | None, is_whole: bool, is_sure: bool) -> None:
        self.op = op
        self.value = value
        self.view = view
        self.writes = writes
        self.is_whole = is_whole
        self.is_sure = is_sure
        self.is_exact = op.get("callee") is None and not op.spec.opaque


class PostWork(AirStep):
    """Work is not run as it is posted. With real data its steps follow, up to `end`, and the flow runs them."""

    def __init__(self, op: Op, handled: list[Handled], cycles: int, calls: dict[str, int]) -> None:
        super().__init__(op)
        self.handled = handled
        self.cycles = cycles
        self.calls = calls
        self.inputs: list[int] = []  # the registers that it takes from outside
        self.first = self.end = 0

    def act(self, agent: Unfolder) -> None:
        site, moves_data = agent.scopes[-1].site, agent.owner.moves_data
        task = agent.task(Act.WORK, self.op, agent.tokens(self.tokens))
        task.size = self.cycles + sum([count * agent.owner.model.cycles_of(name) for name, count in self.calls.items()])
        task.is_host = site.level == L3
        task.lane = site.lanes.get(None) or agent.lane(site, None, site.name, site.op, None)
        if moves_data:
            task.job = (self, [agent.registers[register] for register in self.inputs])
            if site.core is None:
                task.lane.follow(task)  # What one piece loads, the next may use.
            agent.jump(self.end)
        agent.on_core(task, holds_up=True)
        for one in self.handled:
            view = agent.view(one.view)
            if view is not None and (one.is_sure or moves_data):
                # A kernel is taken to write the buffers that no transfer has filled.
                is_filled = isinstance(view.memory, AirMemory) and view.memory.is_filled
                writes = (moves_data or not is_filled) if one.writes is None else one.writes
                side = whole_side(one.value, view) if one.is_whole else AirSide(one.value, view, None, None)
                agent.touch(task, one.op, side, writes, one.is_exact)
        agent.start(task, self.token)
