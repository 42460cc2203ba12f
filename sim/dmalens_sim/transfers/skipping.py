"""Says what repeats in the run of a function, and moves its registers, views and transfers on over a skip."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.program import Processor
from dmalens_sim.engine.regularity import FOR_EVER
from dmalens_sim.engine.skipping import Skipper
from dmalens_sim.transfers.cluster import Cluster, ClusterCore
from dmalens_sim.transfers.extents import Extent
from dmalens_sim.transfers.ledger import Flight, Token

_REGISTERS_PER_STEP: Final = 512


class _ClusterState:
    def __init__(self, cluster: Cluster) -> None:
        self.registers = [core.registers.copy() for core in cluster.cores]
        self.flights = cluster.ledger.live + cluster.ledger.unshared
        self.rest = _State(self.flights)
        for core in cluster.cores:
            self.rest.key += [core.next, core.arrived, core.barrier.value, *core.allocations.values()]
        for flight in self.flights:
            self.rest.add_flight(flight)


def _states_of_registers(cores: list[ClusterCore], snapshots: list[_ClusterState]) -> "list[_State]":
    """Returns a state for each of three snapshots, without the registers that stay as they are."""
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
            self.key += [extent.is_whole, None if footprint is None else (footprint.unit, footprint.dimensions)]
            self._add_number(extent.at, extent)
            self._add_view(extent.view)

    def _add_number(self, number: int, holder: object, register: int = 0) -> None:
        self.numbers.append(number)
        self.holders.append(holder)
        self.registers.append(register)

    def add_datum(self, core: ClusterCore, register: int, datum: object) -> None:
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
            if isinstance(holder, ClusterCore):
                holder.registers[self.registers[at]] = self.numbers[at] + change
            elif isinstance(holder, Extent):
                holder.at = self.numbers[at] + change
            elif isinstance(holder, View):
                holder.offset = self.numbers[at] + change
                # Whether its base moved too is not known.
                holder.base = None


class ClusterSkipper(Skipper[_ClusterState]):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self._cluster = cluster

    def state(self, agent: Processor, loop: Op) -> _ClusterState:
        now = _ClusterState(self._cluster)
        agent.schedule.steps += len(now.flights) + len(agent.registers) // _REGISTERS_PER_STEP
        return now

    def skip(self, first: _ClusterState, second: _ClusterState, now: _ClusterState, periods: int, loop: Op) -> int:
        if not now.rest.drifts_evenly(first.rest, second.rest):
            return 0
        states = _states_of_registers(self._cluster.cores, [first, second, now])
        if not states[2].drifts_evenly(states[0], states[1]):
            return 0
        if periods == FOR_EVER:
            raise UndecidedError(loop, "this loop never ends")
        now.rest.advance(second.rest, periods)
        states[2].advance(states[1], periods)
        return periods
