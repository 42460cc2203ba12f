"""The processor that unfolds a function. It runs the control flow in the order of the text, and never waits."""

from collections.abc import Iterator
from typing import Final

from dmalens_parser.dialects.air.effects import L1, L2, L3, Air, level_of
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import resolve_type
from dmalens_parser.symbols import symbol_name
from dmalens_parser.types import DYNAMIC, ShapedType
from dmalens_sim.air.accesses import AirAccess, AirMemory, Ordering
from dmalens_sim.air.bundles import Bundle
from dmalens_sim.air.capacity import Capacities, Live
from dmalens_sim.air.sides import AirSide
from dmalens_sim.air.tasks import Act, AirLane, AirTask, Member, Slot
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.memory import View, dense_view
from dmalens_sim.engine.program import Processor, Program
from dmalens_sim.engine.run import Run
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.request import Request

_STEPS_PER_TASK: Final = 2


def title_of(grid: Op) -> str:
    name = symbol_name(grid)
    return f"the {grid.spec.name.partition('.')[2]}" if name is None else f"`@{name}`"


def point_text(ids: list[int]) -> str:
    return f"({', '.join([str(one) for one in ids])})"


class Site:
    """Where code runs: on the host, in a segment or on a core. Herds of one name are phases on the same cores."""

    def __init__(self, name: str, op: Op, level: int, host: "Site | None") -> None:
        self.name = name
        self.op = op
        self.level = level
        self.host: Site = host or self
        self.inner: dict[object, Site] = {}
        self.lanes: dict[object, AirLane] = {}
        self.core: AirLane | None = None


class Scope:
    """What the ops of one body start from."""

    def __init__(self, site: Site, member: Member | None, live: Live, begin: AirTask | None) -> None:
        self.site = site
        self.member = member
        self.live = live
        self.floor = begin  # The text promises that what is started comes after this.
        self.gate = begin  # It really waits for this.
        self.is_in_order = False  # Each of its ops holds up the next.
        self.started: list[AirTask] = []


class Walk:
    """One run of a grid."""

    def __init__(self, begin: AirTask | None, points: Iterator[tuple[int, ...]], first_task: int) -> None:
        self.begin = begin
        self.points = points
        self.first_task = first_task
        self.ends: list[AirTask] = []  # of the points
        self.reduced: list[AirTask] = []
        self.count = 0  # of the points that were run


class Skipped:
    def __init__(self, op: Op, tasks: range, run: int, count: int) -> None:
        self.op = op
        self.tasks = tasks  # of the points that were run
        self.run = run
        self.count = count


class Unfolder(Processor):
    def __init__(self, run: Run, program: Program, request: Request, has_tokens: bool, may_skip: bool) -> None:
        super().__init__(run, "the function", program)
        self.may_skip = may_skip
        self.first_points = 0  # If it is set, so many points of a launch are run in place of its corners.
        self.has_tokens = has_tokens
        self.tasks: list[AirTask] = []
        self.lanes: list[AirLane] = []
        self.slots: dict[tuple[Op, tuple[int, ...]], Slot] = {}
        self.scopes = [Scope(Site("the host", program.op, L3, None), None, {}, None)]
        self.walks: list[Walk] = []
        self.skipped: list[Skipped] = []
        self.ordering = Ordering(run.schedule, has_tokens, run.moves_data)
        self.capacities = Capacities(request.device)
        self.hazards: dict[object, Hazard] = {}  # the first of each kind at each op
        self.unchecked: dict[Op, str] = {}
        self.unjudged: UndecidedError | None = None  # why the channels cannot be judged
        self.globals: dict[str, View] = {}

    def buffer(self, value: Value, found: ShapedType, shape: list[int]) -> View:
        element = resolve_type(value.owner, found.element) or found.element
        memory = AirMemory(f"`{value.name()}`", None, element.size, level_of(value))
        view = dense_view(memory, 0, shape if found.shape is not None else [DYNAMIC], element)
        memory.size = view.bytes() if DYNAMIC not in view.shape and view.unit else None
        return view

    def allocate(self, value: Value, found: ShapedType, shape: list[int], before: View | None) -> View | None:
        view, scope = self.buffer(value, found, shape), self.scopes[-1]
        memory = view.memory
        assert isinstance(memory, AirMemory)
        memory.origin, memory.core = value.owner, scope.site.core
        if memory.level == scope.site.level and memory.level != L3:
            self.capacities.allocate(scope.live, value.owner, memory)
        return view

    def tokens(self, registers: list[int]) -> list[AirTask]:
        found = [self.registers[register] for register in registers]
        return [token for token in found if isinstance(token, AirTask)]

    def task(self, act: Act, op: Op, tokens: list[AirTask]) -> AirTask:
        """Returns a new task, which comes after the tokens and what went before in its body."""
        scope, task = self.scopes[-1], self.join(op, [])
        task.act = act
        # The compiler makes a get depend on the herd that feeds it, and then posts it early all the same.
        task.needs += [token for token in tokens if not (act is Act.GET and token.ends_grid)]
        if scope.gate is not None:
            task.needs.append(scope.gate)
        if self.has_tokens:
            task.after = [*tokens] if scope.floor is None else [*tokens, scope.floor]
        return task

    def join(self, op: Op, tasks: list[AirTask]) -> AirTask:
        task = AirTask(Act.JOIN, op, len(self.tasks), self.scopes[-1].member)
        task.needs, task.after = [*tasks], [*tasks]
        self.tasks.append(task)
        self.schedule.steps += _STEPS_PER_TASK
        return task

    def start(self, task: AirTask, token: int | None, holds_up: bool = False) -> None:
        """Gives the task's token to that register. Without one, what follows is written to come after it."""
        scope = self.scopes[-1]
        if token is not None:
            self.registers[token] = task
        else:
            scope.floor = task
            scope.gate = task if holds_up or scope.is_in_order else scope.gate
        if self.has_tokens:
            scope.started.append(task)

    def on_core(self, task: AirTask, holds_up: bool) -> None:
        """A core keeps the order of the text, but goes on from a put at once."""
        core = self.scopes[-1].site.core
        if core is not None and holds_up:
            core.follow(task)
        elif core is not None and core.last is not None:
            task.needs.append(core.last)

    def lane(self, site: Site, key: object, name: str, op: Op, kind: object) -> AirLane:
        lane = site.lanes[key] = AirLane(self.schedule, name, op, (site.op, kind))
        self.lanes.append(lane)
        return lane

    def site_of(self, grid: Op, ids: list[int], is_one: bool) -> Site:
        outer, effect = self.scopes[-1].site, grid.effect()
        key = grid if effect is Air.LAUNCH else (symbol_name(grid) or grid, *ids)
        if key not in outer.inner:
            name, around = title_of(grid), f" in {outer.name}" if outer.level == L2 and "(" in outer.name else ""
            if effect is Air.LAUNCH:
                outer.inner[key] = Site(outer.name, grid, outer.level, None)
            elif effect is Air.SEGMENT:
                outer.inner[key] = Site(name if is_one else f"{name} {point_text(ids)}", grid, L2, outer.host)
            else:
                site = outer.inner[key] = Site(f"core {point_text(ids)} of {name}{around}", grid, L1, outer.host)
                site.core = self.lane(site, None, site.name, grid, None)
                site.core.track = "core"
        return outer.inner[key]

    def slot(self, bundle: Bundle, indices: tuple[int, ...]) -> Slot:
        key = (bundle.op, indices)
        return self.slots.get(key) or self.slots.setdefault(key, Slot(bundle, indices))

    def touch(
        self, task: AirTask, op: Op, side: AirSide, writes: bool, is_exact: bool = True, frees: bool = False
    ) -> None:
        if isinstance(side.view.memory, AirMemory):
            access = AirAccess(task, op, side.value, side.view.memory, writes, side.walk)
            access.is_exact, access.frees = is_exact, frees
            self.ordering.note(access, self.scopes[-1].site.core)

    def report(self, hazard: Hazard) -> None:
        self.hazards.setdefault((hazard.kind, hazard.op), hazard)

    def where(self) -> str:
        """Returns words for the points of the grids that are being run."""
        parts: list[str] = []
        member = self.scopes[-1].member
        while member is not None:
            if member.op.effect() is Air.HERD:
                parts.append(f"on core {point_text(member.ids)}")
            elif any(member.ids):
                parts.append(f"at point {point_text(member.ids)} of {title_of(member.op)}")
            member = member.outer
        return "".join([f" {part}" for part in parts])
