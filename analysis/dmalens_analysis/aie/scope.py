"""What the rules for the AIE hardware look at: one device without its sequences, or one sequence."""

from collections.abc import Callable
from contextlib import suppress
from typing import Final

from dmalens_analysis.aie.subjects import rejected_on
from dmalens_analysis.findings import INFO, WARNING, Finding
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.changes import FOUR_COLUMNS, LATEST_CHECKS, LATEST_REPAIRS
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.history import Revision
from dmalens_parser.ir import Note, Op, Span
from dmalens_parser.spec import UNKNOWN
from dmalens_sim.aie.model.budgets import Budgets
from dmalens_sim.aie.model.design import PROGRAMS, Design, Tile
from dmalens_sim.aie.model.programs import Chain, chains_of, is_whole
from dmalens_sim.aie.model.routes import ROUTING, Routes
from dmalens_sim.aie.model.targets import Target, as_once_meant
from dmalens_sim.aie.model.tasks import is_configure
from dmalens_sim.aie.model.tiles import tile_of
from dmalens_sim.aie.model.transfers import Transfer, transfers_of, transfers_of_fifos
from dmalens_sim.aie.queues.events import Event, Fault, Trace
from dmalens_sim.engine.agents import UndecidedError

_MOST_COSTLY_FIXES: Final = 200
_LONG_SEQUENCE: Final = 400  # ops


class Scope:
    """It holds only ops that could be read, and of a long sequence only those that the last edit put in doubt.

    A rule that compares one op with others asks `whole` for them.
    """

    def __init__(self, file: File, op: Op, target: Target, ops: list[Op], trace: Trace | None) -> None:
        self.file = file
        self.op = op
        self.target = target if file.compilers.have(FOUR_COLUMNS) else as_once_meant(target)
        self.trace = trace  # of a sequence
        self.ops = [one for one in ops if one.syntax.fault is None]
        self._by_name: dict[str, list[Op]] = {}
        self.transfers: list[Transfer] = []
        self.configures: list[Op] = []
        for one in self.ops:
            self._by_name.setdefault(one.spec.name, []).append(one)
            if one.spec.name in PROGRAMS or one.spec.effect is Aie.MEMCPY or is_configure(one):
                self.transfers += transfers_of(one, self.target)
            if is_configure(one):
                self.configures.append(one)
        self.chains: list[Chain] = [chain for program in self.programs() for chain in chains_of(program)]
        self._budgets: Budgets | None = None
        self._fifo_transfers: list[Transfer] | None = None
        self._routes: list[tuple[Design, Routes]] | None = None
        self._whole: Scope | None = None
        self._fixes_left = _MOST_COSTLY_FIXES

    def named(self, *names: str) -> list[Op]:
        return [op for name in names for op in self._by_name.get(name, [])]

    def of_transfers(self, check: "Callable[[Scope, Transfer], Finding | None]") -> list[Finding]:
        found = [check(self, transfer) for transfer in self.transfers]
        return [finding for finding in found if finding is not None]

    def programs(self) -> list[Op]:
        return self.named(*PROGRAMS)

    def tile(self, op: Op | None, field: str = "tile") -> Tile | None:
        return None if op is None else tile_of(op, self.target, field)

    def budgets(self) -> Budgets | None:
        """Returns the budgets of a device's tiles, and None for a sequence."""
        if self._budgets is None and self.trace is None:
            self._budgets = Budgets(Design(self.op, self.target, to_run=False))
        return self._budgets

    def packet_routes(self) -> tuple[Design, Routes] | None:
        """Returns the device's routes, if it has packet flows or switches and all of it could be read."""
        device = self.op if self.trace is None else self.op.parent
        if self._routes is None and device is not None:
            entries = device.regions[0].entries
            routing = [op for op in entries if op.spec.name in ROUTING]
            is_read = all(is_whole(op) for op in routing) and all(op.spec is not UNKNOWN for op in entries)
            self._routes = []
            with suppress(UndecidedError):
                design = Design(device, self.target, to_run=False) if routing and is_read else None
                self._routes = [] if design is None else [(design, Routes(design))]
        return self._routes[0] if self._routes else None

    def starts(self, configure: Op) -> list[Op]:
        return [] if self.trace is None else self.trace.starts.get(configure, [])

    def events(self, fault: Fault) -> list[Event]:
        return [] if self.trace is None else self.trace.of(fault)

    def whole(self) -> "Scope":
        if self._whole is None:
            is_part = self.trace is not None and is_long(self.op)
            self._whole = Scope(self.file, self.op, self.target, self.op.descendants(), self.trace) if is_part else self
        return self._whole

    def may_offer_fix(self) -> bool:
        """Some fixes look at the whole sequence. `--fix` comes back for the rest."""
        self._fixes_left -= 1
        return self._fixes_left >= 0

    def rejected(self, span: Span, message: str, advice: str = "", notes: list[Note] | None = None) -> Finding:
        return Finding(rejected_on(self.target), span, message, notes, advice)

    def rejected_since(
        self, change: Revision, span: Span, message: str, advice: str = "", notes: list[Note] | None = None
    ) -> Finding:
        """Returns the finding for a fault that compilers before the change let through."""
        return Finding(
            rejected_on(self.target) if self.file.compilers.have(change) else WARNING, span, message, notes, advice
        )

    def rejected_today(self, span: Span, message: str, advice: str = "", notes: list[Note] | None = None) -> Finding:
        return self.rejected_since(LATEST_CHECKS, span, message, advice, notes)

    def repaired_of_late(self, finding: Finding, repair: str) -> Finding:
        """Regrades a budget that only the newest compilers can meet. Older ones may read the file just as well."""
        repairs = self.file.compilers.have(LATEST_REPAIRS)
        return self._regraded(LATEST_REPAIRS, None if repairs and self.file.may_be_legacy else repairs, finding, repair)

    def repaired_since(self, change: Revision, finding: Finding, repair: str) -> Finding:
        """Regrades a refusal that compilers with the change avoid, by doing what `repair` says."""
        return self._regraded(change, self.file.compilers.have(change), finding, repair)

    def _regraded(self, change: Revision, repairs: bool | None, finding: Finding, repair: str) -> Finding:
        if repairs:
            finding.severity, finding.message, finding.advice = (
                INFO,
                f"{finding.message}; the compiler will {repair}",
                "",
            )
            return finding
        finding.severity = WARNING if repairs is None else finding.severity
        finding.advice = "; ".join([part for part in (f"{change.before()} do not {repair}", finding.advice) if part])
        finding.notes += self.file.why_legacy()
        return finding

    def fifo_transfers(self) -> list[Transfer]:
        """Returns the descriptors that the fifos of a device lower to, one for each end."""
        if self._fifo_transfers is None:
            budgets = self.budgets() if self.named("aie.objectfifo") else None
            self._fifo_transfers = [] if budgets is None else transfers_of_fifos(budgets.by_dma, self.target)
        return self._fifo_transfers

    def of_fifo_ends(self, check: "Callable[[Scope, Transfer], Finding | None]") -> list[Finding]:
        """A fifo gets one finding, and none of the fixes that rewrite a descriptor."""
        found: dict[Op, Finding] = {}
        for transfer in self.fifo_transfers():
            finding = None if transfer.op in found else check(self, transfer)
            if finding is not None and transfer.tile is not None:
                finding.message, finding.fixes = f"in its descriptors on {transfer.tile.name}, {finding.message}", []
                found[transfer.op] = finding
        return list(found.values())


def is_long(sequence: Op) -> bool:
    return bool(sequence.regions) and len(sequence.regions[0].entries) > _LONG_SEQUENCE


def at(op: Op, field: str) -> Span:
    """Returns the field, or the op if that is not written."""
    attr = op.get(field)
    return op.head_span() if attr is None or attr.start == attr.end else op.span_of(attr)
