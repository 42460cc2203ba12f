"""What the rules for the AIE hardware look at: one device without its sequences, or one sequence."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.aie.subjects import rejected_on
from dmalens_analysis.config import LEGACY
from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op, Span
from dmalens_sim.aie.model.budgets import Budgets
from dmalens_sim.aie.model.design import PROGRAMS, Design, Tile
from dmalens_sim.aie.model.programs import Chain, chains_of
from dmalens_sim.aie.model.targets import Target, as_once_meant
from dmalens_sim.aie.model.tasks import is_configure
from dmalens_sim.aie.model.tiles import tile_of
from dmalens_sim.aie.model.transfers import Transfer, transfers_of
from dmalens_sim.aie.queues.events import Event, Fault, Trace

_MOST_COSTLY_FIXES: Final = 200
_LONG_SEQUENCE: Final = 400  # ops


class Scope:
    """It holds only ops that could be read, and of a long sequence only those that the last edit put in doubt.

    A rule that compares one op with others asks `whole` for them.
    """

    def __init__(self, file: File, op: Op, target: Target, ops: list[Op], trace: Trace | None) -> None:
        self.file = file
        self.op = op
        self.target = as_once_meant(target) if file.legacy else target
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

    def repairs_patterns(self) -> bool | None:
        """Returns whether the compiler makes a contiguous pattern linear, and divides one that is too large.

        It learned to in 2026. None for a file whose spellings were read both before and after that.
        """
        if not self.file.legacy:
            return True
        named_as_today = self.op.spec.effect is Aie.SEQUENCE and self.op.syntax.name == self.op.spec.name
        return None if named_as_today and self.file.config.toolchain != LEGACY else False

    def rejected(self, span: Span, message: str, advice: str = "", notes: list[Note] | None = None) -> Finding:
        return Finding(rejected_on(self.target), span, message, notes, advice)

    def rejected_today(self, span: Span, message: str, advice: str = "", notes: list[Note] | None = None) -> Finding:
        """Returns the finding for a fault that older compilers let through."""
        return Finding(WARNING if self.file.legacy else rejected_on(self.target), span, message, notes, advice)


def is_long(sequence: Op) -> bool:
    return bool(sequence.regions) and len(sequence.regions[0].entries) > _LONG_SEQUENCE


def at(op: Op, field: str) -> Span:
    """Returns the field, or the op if that is not written."""
    attr = op.get(field)
    return op.head_span() if attr is None or attr.start == attr.end else op.span_of(attr)
