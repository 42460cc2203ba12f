"""The steps that post a put, a get or a copy."""

from dmalens_parser.dialects.air.effects import L1, L3, Air, level_of
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_sim.air.accesses import AirMemory
from dmalens_sim.air.bundles import Bundle, sends_of
from dmalens_sim.air.hazards import AirHazard, AirKind
from dmalens_sim.air.sides import AirSide, padding_of, part_side, walk_of, whole_side
from dmalens_sim.air.steps import AirStep
from dmalens_sim.air.tasks import Act, AirTask
from dmalens_sim.air.unfolding import Unfolder
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.hazards import Kind, counted


class SideRegisters:
    """The registers of one side of a transfer."""

    def __init__(self, op: Op, field: str, value: Value, view: int, lists: list[list[int]]) -> None:
        self.op = op
        self.value = value
        self.view = view
        self.offsets, self.sizes, self.strides = lists
        self.writes = field == "target"
        self.type = memref_type(value)
        self.level = level_of(value)
        self.padding = padding_of(op, field)

    def side(self, agent: Unfolder) -> AirSide:
        view, name = agent.view(self.view), f"`{self.value.name()}`"
        if view is None and self.type is not None and not agent.owner.moves_data:
            # What an undeclared op has made is taken for a buffer of its own.
            view = agent.buffer(self.value, self.type, self.type.shape or [])
            view.offset = view.offset if layout_of(self.op, self.type).is_identity else None
        if view is None:
            raise UndecidedError(self.op, f"which buffer {name} is cannot be worked out")
        sizes, strides = agent.integers(self.sizes), agent.integers(self.strides)
        if sizes is None or strides is None or len(sizes) != len(strides):
            side = AirSide(self.value, view, None, None)
        elif sizes:
            first, dimensions = walk_of(agent.integers(self.offsets), sizes, strides, self.level == L3)
            side = part_side(self.value, view, first, dimensions, self.padding)
        else:
            side = whole_side(self.value, view)
        if side.walk is not None:
            self._check_bounds(agent, side)
        elif view.memory.size is not None:
            agent.unchecked.setdefault(self.op, f"the bounds of this transfer, as its place in {name} is not known")
        return side

    def _check_bounds(self, agent: Unfolder, side: AirSide) -> None:
        walk, size, unit = side.walk, side.view.memory.size, side.view.unit
        if walk is None or size is None or not side.size or (walk.lowest() >= 0 and walk.highest() + unit <= size):
            return
        if (Kind.OUT_OF_BOUNDS, self.op) not in agent.hazards:
            element = (walk.lowest() if walk.lowest() < 0 else walk.highest()) // unit
            own = side.view.offset == 0 and side.view.bytes() == size
            buffer = f"`{self.value.name()}`" if own else f"the buffer that `{self.value.name()}` is a view of"
            verb, has = "writes" if self.writes else "reads", counted(size // unit, "element")
            message = f"this {verb} element {element:,} of {buffer}{agent.where()}, and that has {has}"
            advice = "each offset is multiplied by the stride in its place, and missing offsets are the leading ones"
            hazard = AirHazard(Kind.OUT_OF_BOUNDS, self.op, message, False, advice=advice)
            hazard.values = agent.arguments_now()
            agent.report(hazard)

    def touch(self, agent: Unfolder, task: AirTask, side: AirSide) -> None:
        memory = side.view.memory
        if self.writes:
            task.target, task.is_awaited = side, self.level == L3
            if isinstance(memory, AirMemory):
                memory.is_filled = True
        else:
            task.source = side
        agent.touch(task, self.op, side, self.writes)


class PostChannelOp(AirStep):
    def __init__(self, op: Op, bundle: Bundle, indices: list[int], operand: SideRegisters) -> None:
        super().__init__(op)
        self.bundle = bundle
        self.indices = indices
        self.operand = operand
        self.is_put = op.effect() is Air.PUT
        self.sends = sends_of(op, bundle) if self.is_put else 1

    def act(self, agent: Unfolder) -> None:
        op, bundle, is_put, operand = self.op, self.bundle, self.is_put, self.operand
        side, slot = operand.side(agent), self._slot(agent)
        if side.size is None:
            raise UndecidedError(op, "how much this moves depends on a value that is only known at run time")
        if bundle.is_routed or op.get("dest") is not None:
            reason = f"where the packets of `{bundle.name}` go is decided by their headers"
            agent.unjudged = agent.unjudged or UndecidedError(op, reason)
        task = agent.task(Act.JOIN if slot is None else Act.PUT if is_put else Act.GET, op, agent.tokens(self.tokens))
        if slot is not None:
            task.size, task.is_host = side.size * self.sends, operand.level == L3
            self._queue(agent, task, slot)
            operand.touch(agent, task, side)
        agent.start(task, self.token)

    def _slot(self, agent: Unfolder) -> tuple[int, ...] | None:
        bundle, is_put = self.bundle, self.is_put
        indices = [] if bundle.ignores_indices(is_put) else agent.integers(self.indices)
        if indices is None:
            raise UndecidedError(self.op, "its slot depends on a value that is only known at run time")
        slot = bundle.slot(indices, is_put)
        if slot is None:
            message = f"`{bundle.name}` has no slot {indices}{agent.where()}: its shape is {bundle.bounds(is_put)}"
            advice = "the compiler deletes a put or get that names no slot, and says nothing"
            agent.report(AirHazard(AirKind.NO_SLOT, self.op, message, False, advice=advice))
        return slot

    def _queue(self, agent: Unfolder, task: AirTask, slot: tuple[int, ...]) -> None:
        """It runs where its memory is, wherever it was written, and after the others there on its slot."""
        bundle, is_put, site = self.bundle, self.is_put, agent.scopes[-1].site
        site, key = site.host if task.is_host else site, (bundle.op, slot, is_put, task.is_host)
        lane = site.lanes.get(key)
        if lane is None:
            name = f"{bundle.title(slot, is_put)} {'from' if is_put else 'to'} {site.name}"
            lane = agent.lane(site, key, name, self.op, (bundle.op, is_put))
        if lane.last is not None and agent.has_tokens:
            task.after.append(lane.last)
        task.lane = lane
        lane.follow(task)
        if self.operand.level == L1:
            agent.on_core(task, holds_up=not is_put)
        task.slots = [agent.slot(bundle, one) for one in (bundle.destinations(slot) if is_put else [slot])]
        for one in task.slots:
            if is_put:
                one.puts.append(task)
                one.offered += task.size
            else:
                one.gets.append(task)
                one.wanted += task.size


class PostCopy(AirStep):
    def __init__(self, op: Op, source: SideRegisters, target: SideRegisters) -> None:
        super().__init__(op)
        self.source = source
        self.target = target

    def act(self, agent: Unfolder) -> None:
        op, site = self.op, agent.scopes[-1].site
        source, target = self.source.side(agent), self.target.side(agent)
        if source.size is not None and target.size is not None and source.size != target.size:
            message = f"this reads {source.size:,} bytes of `{source.value.name()}`"
            message += f" and writes {target.size:,} of `{target.value.name()}`{agent.where()}"
            advice = "a copy becomes a put and a get, so the shorter side leaves the other waiting or out of step"
            agent.report(AirHazard(AirKind.UNEQUAL, op, message, False, advice=advice))
        task = agent.task(Act.COPY, op, agent.tokens(self.tokens))
        task.size, task.is_host = source.size or target.size or 0, site.level == L3
        task.lane = site.lanes.get(op)
        if task.lane is None:
            name = f"`{source.value.name()}` to `{target.value.name()}` on {site.name}"
            task.lane = agent.lane(site, op, name, op, op)
        agent.on_core(task, holds_up=True)
        self.source.touch(agent, task, source)
        self.target.touch(agent, task, target)
        agent.start(task, self.token)
