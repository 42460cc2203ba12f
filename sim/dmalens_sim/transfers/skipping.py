"""Skips the iterations of a loop that only repeat earlier ones at other addresses.

Between two decisions a run is an affine function of its numbers. So if two periods change every number by the same
amount, later ones do too, until a decision comes out differently.
"""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.memory import View
from dmalens_sim.transfers.cluster import Cluster, Core
from dmalens_sim.transfers.extents import Extent
from dmalens_sim.transfers.ledger import Token
from dmalens_sim.transfers.regularity import FOR_EVER, SAME_VALUE, Decisions

_MAX_PERIOD: Final = 16
_NUMBERS_PER_STEP: Final = 8


class _State:
    """`key` must repeat. `numbers` may drift; each lies in a register, a view or an extent."""

    def __init__(self, cluster: Cluster, decided: int) -> None:
        self.decided = decided
        self.key: list[object] = []
        self.numbers: list[int] = []
        self.holders: list[object] = []
        self.registers: list[int] = []
        self._flights = cluster.ledger.live + cluster.ledger.unshared
        for core in cluster.cores:
            self.key += [core.next, core.arrived, core.barrier.value, *core.allocations.values()]
            for register, datum in enumerate(core.registers):
                self._add_datum(core, register, datum)
        for flight in self._flights:
            self.key += [flight.op, flight.core, flight.done, flight.covered_by, flight.escaped, flight.count]
            for extent in flight.extents if flight.tag is None else [*flight.extents, flight.tag]:
                footprint = extent.footprint
                self.key += [extent.is_whole, None if footprint is None else (footprint.run, footprint.dimensions)]
                self._add_number(extent.at, extent)
                self._add_view(extent.view)

    def _add_number(self, number: int, holder: object, register: int = 0) -> None:
        self.numbers.append(number)
        self.holders.append(holder)
        self.registers.append(register)

    def _add_datum(self, core: Core, register: int, datum: object) -> None:
        if isinstance(datum, int):
            self._add_number(datum, core, register)
        elif isinstance(datum, View):
            self._add_view(datum)
        elif isinstance(datum, Token):
            self.key.append([(flight in datum.flights, flight.id < datum.newest) for flight in self._flights])
        else:
            self.key.append(register)

    def _add_view(self, first: View) -> None:
        memory = first.memory
        self.key.append(memory.origin or memory)
        self._add_number(memory.serial, None)
        view: View | None = first
        while view is not None:
            self.key += [view.shape, view.strides, view.strays, view.offset is None]
            self._add_number(view.offset or 0, view)
            view = view.parent

    def drifts_evenly(self, first: "_State", second: "_State") -> bool:
        if not (self.key == second.key == first.key and len(self.numbers) == len(second.numbers) == len(first.numbers)):
            return False
        return all(now + first.numbers[at] == 2 * second.numbers[at] for at, now in enumerate(self.numbers))

    def advance(self, before: "_State", periods: int) -> None:
        moved: set[View] = set()
        for at, holder in enumerate(self.holders):
            change = (self.numbers[at] - before.numbers[at]) * periods
            if not change:
                continue
            if isinstance(holder, Core):
                holder.registers[self.registers[at]] = self.numbers[at] + change
            elif isinstance(holder, Extent):
                holder.at = self.numbers[at] + change
            elif isinstance(holder, View) and holder not in moved:
                moved.add(holder)
                holder.offset = self.numbers[at] + change
                # The base moves with a `memref.view`, and stays with a subview.
                holder.base = None


class Skipper:
    def __init__(self, cluster: Cluster, decisions: Decisions) -> None:
        self._cluster = cluster
        self._decisions = decisions
        self._histories: dict[tuple[int, int], list[_State]] = {}  # by core, and the step that its loop begins at

    def observe(self, core: Core, loop: Op) -> None:
        """The core has just jumped back."""
        decisions = self._decisions
        for inner in [head for head in self._histories if head[0] == core.id and head[1] > core.next]:
            del self._histories[inner]
        state = _State(self._cluster, len(decisions.kinds))
        core.schedule.steps += len(state.numbers) // _NUMBERS_PER_STEP
        history = self._histories.setdefault((core.id, core.next), [])
        for period in range(1, len(history) // 2 + 1):
            first, second = history[-2 * period], history[-period]
            periods = decisions.periods_left(first.decided, second.decided, state.decided)
            if periods > 1 and state.drifts_evenly(first, second):
                if periods == FOR_EVER:
                    raise UndecidedError(loop, "this loop never ends")
                state.advance(second, periods)
                decisions.note(SAME_VALUE, periods)
                history.clear()
                return
        history.append(state)
        del history[: -2 * _MAX_PERIOD]
