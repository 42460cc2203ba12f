"""Takes a branch whose condition is not known, where no other agent could tell its two arms apart.

It looks at steps, so an `scf.if` and the blocks that it lowers to are treated alike.
"""

from typing import Final

from dmalens_sim.engine.memrefs import AssumedAccess, CopyBuffer, LoadOrStore
from dmalens_sim.engine.program import Copy, Jump, JumpUnless, LeaveLoop, Processor
from dmalens_sim.model.folding import CONSTANTS

_MAX_DEPTH: Final = 24


class Arms:
    """Both arms of a branch, up to where they meet."""

    def __init__(self, join: int, steps: set[int], signals: list[object]) -> None:
        self.join = join
        self.steps = steps
        self.signals = signals  # of either


class _Arm:
    """Where control goes from one step on, with each branch on the way taken as a whole."""

    def __init__(self, start: int) -> None:
        self.at = start
        self.steps: list[int] = []
        self.signals: list[object] = []
        self.marks: dict[int, tuple[int, int]] = {start: (0, 0)}  # by step: how many of those two came before it
        self.is_over = False

    def until(self, step: int) -> tuple[list[int], list[object]]:
        return self.steps[: self.marks[step][0]], self.signals[: self.marks[step][1]]


class _Finder:
    def __init__(self, agent: Processor) -> None:
        self._agent = agent
        self._open: list[int] = []
        self._known: dict[int, Arms | None] = {}

    def arms(self, at: int) -> Arms | None:
        if at not in self._known and len(self._open) < _MAX_DEPTH:
            self._open.append(at)
            self._known[at] = self._compare(at)
            self._open.pop()
        return self._known.get(at)

    def _compare(self, at: int) -> Arms | None:
        branch = self._agent.program.steps[at]
        assert isinstance(branch, Jump)
        first, second = _Arm(at + 1), _Arm(branch.target)
        is_loop = isinstance(branch, LeaveLoop)
        while True:
            if first.at == at:  # It is a loop.
                steps, signals = first.until(at)
                trips = CONSTANTS.trips(branch.op) if is_loop else None
                rounds: list[object] = [(trips, signals)] if signals else []
                if (signals and trips is None) or (len(self._open) == 1 and self._may_poll(steps)):
                    return None
                return Arms(branch.target, {at, *steps}, rounds)
            join = first.at if first.at in second.marks else second.at if second.at in first.marks else None
            if join is not None and not is_loop:
                (steps, signals), (other_steps, other_signals) = first.until(join), second.until(join)
                return Arms(join, {at, *steps, *other_steps}, signals) if signals == other_signals else None
            ways = [way for way in (first, second)[: 1 if is_loop else 2] if not way.is_over]
            if not ways:
                return None
            self._advance(min(ways, key=_position))

    def _may_poll(self, loop: list[int]) -> bool:
        return any(isinstance(self._agent.program.steps[at], LoadOrStore) for at in loop)

    def _advance(self, way: _Arm) -> None:
        steps = self._agent.program.steps
        step = steps[way.at] if 0 <= way.at < len(steps) and way.at not in self._open else None
        is_branch = isinstance(step, (JumpUnless, LeaveLoop))
        inner = self.arms(way.at) if is_branch else None
        if step is None or (is_branch and inner is None):
            way.is_over = True
            return
        signal = step.signal(self._agent)
        way.steps += [way.at] if inner is None else inner.steps
        way.signals += inner.signals if inner is not None else [] if signal is None else [signal]
        way.at = inner.join if inner is not None else step.target if isinstance(step, Jump) else way.at + 1
        way.is_over = way.at in way.marks
        way.marks.setdefault(way.at, (len(way.steps), len(way.signals)))


def _position(way: _Arm) -> int:
    return way.at


def take_either(agent: Processor, at: int, takes_second: bool) -> bool:
    """Goes on from the branch at that step, or returns False if it matters which way it goes."""
    arms = _Finder(agent).arms(at)
    if arms is None:
        return False
    program = agent.program
    steps = [program.steps[one] for one in arms.steps]
    agent.schedule.steps += len(steps)
    counters = {step.register for step in steps if isinstance(step, LeaveLoop)}
    stores = [step for step in steps if isinstance(step, LoadOrStore) and step.stores]
    passes_on = any(isinstance(step, Copy) and not counters.issuperset(step.targets) for step in steps)
    if arms.signals:  # One arm is run, so nothing that it alone does may steer the core later.
        branch = program.steps[at]
        assert isinstance(branch, Jump)
        return not stores and not passes_on and (not takes_second or agent.jump(branch.target))
    written = [step.place.view for step in stores] + [step.target for step in steps if isinstance(step, CopyBuffer)]
    for register in written + [step.view for step in steps if isinstance(step, AssumedAccess) and step.clobbers]:
        agent.store(agent.view(register), None, None, 1)
    for register in [register for step in steps for register in step.registers_set(program)]:
        agent.registers[register] = None
    return agent.jump(arms.join)
