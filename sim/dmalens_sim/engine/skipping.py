"""Skips the iterations of one program's loop that only repeat earlier ones with other numbers.

Between two decisions a run is an affine function of its numbers. So if two periods change every number by the same
amount, later ones do too, until a decision comes out differently.
"""

from math import lcm
from typing import Final, Generic, TypeVar

from dmalens_parser.ir import Op
from dmalens_sim.engine.program import Processor
from dmalens_sim.engine.regularity import SAME_VALUE

State = TypeVar("State")

_SHORT_PERIOD: Final = 16  # Every period up to this one is tried.
_LONG_PERIOD: Final = 256  # Up to this one, only the one that the loop's divisors give.


class _History(Generic[State]):
    """The last iterations of one loop."""

    def __init__(self) -> None:
        self.states: list[State] = []
        self.decided: list[int] = []  # how many decisions came before each state
        self.divisors = 1

    def periods(self) -> list[int]:
        most = (len(self.states) - 1) // 2
        short = list(range(1, min(most, _SHORT_PERIOD) + 1))
        return [*short, self.divisors] if _SHORT_PERIOD < self.divisors <= most else short


class Skipper(Generic[State]):
    """A front end says what the state of its run is, and moves that state on."""

    def __init__(self) -> None:
        self._histories: dict[tuple[int, int], _History[State]] = {}  # by agent, and the step that its loop begins at

    def state(self, agent: Processor, loop: Op) -> State:
        raise NotImplementedError

    def skip(self, first: State, second: State, now: State, periods: int, loop: Op) -> int:
        """Skips up to that many periods if the three states drift evenly, and returns how many it skipped."""
        raise NotImplementedError

    def leave_inner_loops(self, agent: Processor) -> None:
        for inner in [head for head in self._histories if head[0] == agent.id and head[1] > agent.next]:
            del self._histories[inner]

    def observe(self, agent: Processor, loop: Op) -> None:
        """Looks for a period, just after the agent has jumped back."""
        decisions, head = agent.owner.decisions, (agent.id, agent.next)
        self.leave_inner_loops(agent)
        history = self._histories.get(head) or self._histories.setdefault(head, _History())
        states, decided = history.states, history.decided
        for kind in decisions.kinds[decided[-1] if decided else len(decisions.kinds) :]:
            if kind > 1 and lcm(history.divisors, kind) <= _LONG_PERIOD:
                history.divisors = lcm(history.divisors, kind)
        states.append(self.state(agent, loop))
        decided.append(len(decisions.kinds))
        for period in history.periods():
            first, second = -1 - 2 * period, -1 - period
            periods = decisions.periods_left(decided[first], decided[second], decided[-1])
            if periods > 1 and (skipped := self.skip(states[first], states[second], states[-1], periods, loop)):
                decisions.note(SAME_VALUE, skipped)
                del self._histories[head]
                return
        kept = 2 * max(history.divisors, _SHORT_PERIOD)
        del states[:-kept], decided[:-kept]
