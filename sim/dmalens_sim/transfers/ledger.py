"""Keeps the transfers and kernels that a function has in flight, and what goes wrong because of them."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import Agent, Stamp
from dmalens_sim.engine.memory import Memory
from dmalens_sim.engine.races import overlap, rivals_of
from dmalens_sim.engine.regularity import Decisions
from dmalens_sim.model.hazards import AnyKind, Kind
from dmalens_sim.transfers.extents import Extent
from dmalens_sim.transfers.hazards import TransferHazard, TransferKind

# Without data, only the oldest and the newest transfers are kept in flight. Those between are taken to be right.
_MAX_FLIGHTS_OF_AN_OP: Final = 24

_MAX_FLIGHTS: Final = 128
_FLIGHTS_PER_STEP: Final = 4


class Flight:
    """A transfer, or a kernel, from its start until it is known to have finished."""

    def __init__(self, op: Op, core: Agent, extents: list[Extent]) -> None:
        self.op = op
        self.core = core
        self.extents = extents
        self.id = 0  # of a transfer; they grow from 1
        self.is_kernel = False
        self.tag: Extent | None = None
        self.count: int | None = None
        self.done = False
        self.awaited_by: Op | None = None
        self.covered_by: Op | None = None  # awaits, or hands on, a later token
        self.escaped = False  # its token went where it is not followed
        # With real data:
        self.finish: Stamp | None = None
        self.size = 0  # in bytes
        self.data: list[int] = []
        self.addresses: list[int] = []
        self.spoiled = False

    def has_token(self) -> bool:
        return self.tag is None and not self.is_kernel


class Token:
    """`newest` is what the token is on a target with one channel: the largest id that it stands for."""

    def __init__(self, flights: list[Flight], newest: int) -> None:
        self.flights = flights
        self.newest = newest


def combined(tokens: list[Token]) -> Token:
    flights = [flight for token in tokens for flight in token.flights if not flight.done]
    return Token(list(dict.fromkeys(flights)), max([token.newest for token in tokens], default=0))


class Symptom:
    """`op` meets `flight`. Several may have one cause."""

    def __init__(self, kind: AnyKind, op: Op, flight: Flight | None, doubts: int) -> None:
        self.kind = kind
        self.op = op
        self.flight = flight
        self.doubts = doubts  # how many branches had been guessed
        self.covered_by = None if flight is None else flight.covered_by
        self.lacks_barrier = flight is not None and flight.done
        self.own: Extent | None = None
        self.other: Extent | None = None
        self.earlier: Op | None = None  # for a wait, the one before it on its tag
        self.count = 0
        self.awaited: set[Op] = set()
        self.hazard: TransferHazard | None = None  # if it is explained where it is found

    def key(self) -> tuple[AnyKind, Op, Op | None, bool]:
        return self.kind, self.op, None if self.flight is None else self.flight.op, self.covered_by is None


class Ledger:
    def __init__(self, keeps_all: bool) -> None:
        self.live: list[Flight] = []
        self.unshared: list[Flight] = []  # finished, though no barrier has told the other core yet
        self.symptoms: dict[tuple[AnyKind, Op, Op | None, bool], Symptom] = {}
        self.doubts = 0
        self.newest = 0
        self.awaited: set[Op] = set()  # the starts of which some transfer was
        self.has_two_cores = False
        self.unsure: set[Memory] = set()  # tags that transfers which are not followed may signal
        self.all_unsure = False
        self.decisions: Decisions | None = None  # if iterations may be skipped
        self._keeps_all = keeps_all
        self.crowded_by: Op | None = None  # the first transfer that made it forget another
        self._last_waits: dict[tuple[Memory, int], Op] = {}

    def report(self, kind: AnyKind, op: Op, flight: Flight | None) -> Symptom:
        symptom = Symptom(kind, op, flight, self.doubts)
        symptom.awaited = self.awaited
        self.symptoms.setdefault(symptom.key(), symptom)
        return symptom

    def access(self, core: Agent, op: Op, extent: Extent, kind: AnyKind = TransferKind.EARLY_USE) -> bool:
        """Reports each transfer or kernel that the access races with, and returns whether there is none."""
        core.schedule.steps += len(self.live) // _FLIGHTS_PER_STEP
        extent.core = core
        rivals = rivals_of(extent, self.decisions)
        if not rivals:
            return True
        for flight in self.live + self.unshared:
            other = next((other for other in flight.extents if other in rivals), None)
            if other is not None:
                symptom = self.report(TransferKind.EARLY_USE if flight.is_kernel else kind, op, flight)
                symptom.own, symptom.other = extent, other
                flight.spoiled = flight.spoiled or extent.writes
        return False

    def start(self, flight: Flight) -> None:
        extents, tag = flight.extents, flight.tag
        if not flight.is_kernel:
            self.newest = flight.id = self.newest + 1
            earlier = self.signalling(tag) if tag is not None and tag.footprint is not None else []
            if earlier and _is_placed(earlier[-1].tag):
                self.report(TransferKind.TAG_IN_USE, flight.op, earlier[-1]).own = tag
            for extent in extents:
                flight.spoiled = not self.access(flight.core, flight.op, extent, Kind.RACE) or flight.spoiled
            if len(extents) == 2 and overlap(extents[0], extents[1]) is not None:
                symptom = self.report(Kind.RACE, flight.op, None)
                symptom.own, symptom.other, flight.spoiled = extents[0], extents[1], True
        self.live.append(flight)
        for extent in extents:
            extent.core, extent.in_kernel = flight.core, flight.is_kernel
            extent.alike().append(extent)
        if not self._keeps_all and len(self.live) > _MAX_FLIGHTS_OF_AN_OP:
            same = [other for other in self.live if other.op is flight.op]
            if len(same) > _MAX_FLIGHTS_OF_AN_OP or len(self.live) > _MAX_FLIGHTS:
                self.crowded_by = self.crowded_by or flight.op
            if len(same) > _MAX_FLIGHTS_OF_AN_OP:
                self.forget([same[_MAX_FLIGHTS_OF_AN_OP // 2]])
            elif len(self.live) > _MAX_FLIGHTS:
                self.forget([self.live[_MAX_FLIGHTS // 2]])

    def signalling(self, tag: Extent) -> list[Flight]:
        """Returns the transfers that may signal this tag element."""
        return [
            flight
            for flight in self.tagged_in(tag.memory)
            if flight.tag is not None
            and (overlap(flight.tag, tag, self.decisions) is not None or not (flight.tag.footprint and tag.footprint))
        ]

    def tagged_in(self, memory: Memory) -> list[Flight]:
        return [flight for flight in self.live if flight.tag is not None and flight.tag.memory is memory]

    def wait_for_tag(self, op: Op, tag: Extent, count: int | None) -> list[Flight] | None:
        """Returns the transfers that it finishes. None if it waits for one that was never started."""
        flights, memory = self.signalling(tag), tag.memory
        earlier = self._last_waits.get((memory, tag.at))
        if tag.footprint is None or not all(_is_placed(flight.tag) for flight in flights):
            self.unsure.add(memory)
            return flights
        self._last_waits[memory, tag.at] = op
        if flights and count is not None and flights[0].count not in (None, count) and len(flights) == 1:
            self.report(TransferKind.MISMATCH, op, flights[0]).count = count
        is_local = memory.origin is not None and memory.origin.spec.name.startswith("memref.alloc")
        if flights or self.all_unsure or memory in self.unsure or not (is_local or earlier):
            return flights[:1]
        suspects = self.tagged_in(memory) or [flight for flight in self.live if flight.tag is not None]
        symptom = self.report(TransferKind.NO_START, op, suspects[0] if suspects else None)
        symptom.own, symptom.earlier = tag, earlier
        return None

    def cover(self, op: Op, token: Token) -> list[Flight]:
        """Marks and returns the transfers that one in-order channel finishes before those of the token."""
        earlier = [flight for flight in self.live if flight.has_token() and flight.id < token.newest]
        for flight in earlier:
            flight.covered_by = flight.covered_by or op
        return earlier

    def retire(self, op: Op | None, flights: list[Flight]) -> None:
        for flight in flights:
            if not flight.done:
                flight.done, flight.awaited_by = True, op
                self.awaited.add(flight.op)
                for extent in flight.extents:
                    extent.is_awaited = True
                if self.has_two_cores and op is not None:
                    self.unshared.append(flight)
                else:
                    _end_accesses(flight)
        if flights:
            self.live = [flight for flight in self.live if not flight.done]

    def share(self) -> None:
        """A barrier tells each core of all that the other has awaited."""
        for flight in self.unshared:
            _end_accesses(flight)
        self.unshared = []

    def forget(self, flights: list[Flight]) -> None:
        """They may have finished, or may be awaited later."""
        self.unsure.update([flight.tag.memory for flight in flights if flight.tag is not None])
        self.retire(None, flights)

    def free(self, op: Op, memory: Memory) -> None:
        for flight in self.live:
            for extent in flight.extents if flight.tag is None else [*flight.extents, flight.tag]:
                if extent.memory is memory and not extent.is_empty:
                    self.report(TransferKind.FREED, op, flight).other = extent
                    break


def _is_placed(tag: Extent | None) -> bool:
    return tag is not None and tag.footprint is not None


def _end_accesses(flight: Flight) -> None:
    for extent in flight.extents:
        extent.alike().remove(extent)
