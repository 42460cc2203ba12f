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
from dmalens_sim.transfers.ledger import Flight, Token
from dmalens_sim.transfers.regularity import FOR_EVER, SAME_VALUE, Decisions

_MAX_PERIOD: Final = 16
_REGISTERS_PER_STEP: Final = 512


class _Snapshot:
    def __init__(self, cluster: Cluster, decided: int) -> None:
        self.decided = decided
        self.registers = [core.registers.copy() for core in cluster.cores]
        self.flights = cluster.ledger.live + cluster.ledger.unshared
        self.rest = _State(self.flights)
        for core in cluster.cores:
            self.rest.key += [core.next, core.arrived, core.barrier.value, *core.allocations.values()]
        for flight in self.flights:
            self.rest.add_flight(flight)


def _states_of_registers(cores: list[Core], snapshots: list[_Snapshot]) -> "list[_State]":
    """One for each of three snapshots, without the registers that stay as they are."""
    states = [_State(snapshot.flights) for snapshot in snapshots]
    for at, core in enumerate(cores):
        first, second, third = (snapshot.registers[at] for snapshot in snapshots)
        for register, datum in enumerate(third):
            if datum is not second[register] or datum is not first[register]:
                for index, state in enumerate(states):
                    state.add_datum(core, register, snapshots[index].registers[at][register])
    return states


class _State:
    """`key` must repeat. `numbers` may drift; each lies in a register, a view or an extent."""

    def __init__(self, flights: list[Flight]) -> None:
        self.key: list[object] = []
        self.numbers: list[int] = []
        self.holders: list[object] = []
        self.registers: list[int] = []
        self._flights = flights

    def add_flight(self, flight: Flight) -> None:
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

    def add_datum(self, core: Core, register: int, datum: object) -> None:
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
        for at, holder in enumerate(self.holders):
            change = (self.numbers[at] - before.numbers[at]) * periods
            if not change:
                continue
            if isinstance(holder, Core):
                holder.registers[self.registers[at]] = self.numbers[at] + change
            elif isinstance(holder, Extent):
                holder.at = self.numbers[at] + change
            elif isinstance(holder, View):
                holder.offset = self.numbers[at] + change
                # Whether its base moved too is not known.
                holder.base = None


class Skipper:
    def __init__(self, cluster: Cluster, decisions: Decisions) -> None:
        self._cluster = cluster
        self._decisions = decisions
        self._histories: dict[tuple[int, int], list[_Snapshot]] = {}  # by core, and the step that its loop begins at

    def observe(self, core: Core, loop: Op) -> None:
        """The core has just jumped back."""
        decisions = self._decisions
        for inner in [head for head in self._histories if head[0] == core.id and head[1] > core.next]:
            del self._histories[inner]
        now = _Snapshot(self._cluster, len(decisions.kinds))
        core.schedule.steps += len(now.flights) + len(core.registers) // _REGISTERS_PER_STEP
        history = self._histories.setdefault((core.id, core.next), [])
        for period in range(1, len(history) // 2 + 1):
            first, second = history[-2 * period], history[-period]
            periods = decisions.periods_left(first.decided, second.decided, now.decided)
            if periods <= 1 or not now.rest.drifts_evenly(first.rest, second.rest):
                continue
            states = _states_of_registers(self._cluster.cores, [first, second, now])
            if states[2].drifts_evenly(states[0], states[1]):
                if periods == FOR_EVER:
                    raise UndecidedError(loop, "this loop never ends")
                now.rest.advance(second.rest, periods)
                states[2].advance(states[1], periods)
                decisions.note(SAME_VALUE, periods)
                history.clear()
                return
        history.append(now)
        del history[: -2 * _MAX_PERIOD]
