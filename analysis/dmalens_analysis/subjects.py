"""What rules look at: the file, or one unit of it."""

from collections.abc import Callable

from dmalens_analysis.config import AUTO, Config, compilers_named
from dmalens_analysis.families import families_of
from dmalens_parser.document import Document
from dmalens_parser.history import LATEST, TODAY, Compilers, Revision
from dmalens_parser.ir import Note, Op, Unit
from dmalens_parser.spec import AnyEffect


class File:
    def __init__(self, document: Document, config: Config) -> None:
        self.document = document
        self.config = config
        self.units = document.units()
        self.referrers = [op for unit in self.units for op in unit.referrers]  # ops that name a symbol or an alias
        self.families = families_of({dialect for unit in self.units for dialect in unit.dialects})
        self.oldest, self.dropped = self._oldest()  # the op whose spelling was dropped first, and by which change
        self.has_legacy_syntax = self.oldest is not None
        self.compilers = compilers_named(config.toolchain) or self._readers()
        self.legacy = self.compilers.first < LATEST  # They lack the latest repairs.
        newest = self.newest()
        # Whether those that lack them would read the file too, and the settings do not rule them out.
        self.may_be_legacy = config.toolchain == AUTO and (newest is None or newest[1].date < LATEST)
        self.newline = document.newline()
        # Every cached finding depends on these.
        self.key: list[object] = [
            config,
            self.families,
            self.compilers.first,
            self.compilers.end,
            self.has_legacy_syntax,
            self.may_be_legacy,
            self.newline,
        ]
        self.rechecked: list[Op] = []  # the ops whose findings were not in the cache
        self.cancelled: Callable[[], bool] | None = None  # A run asks this every few thousand steps.
        self.running: Op | None = None  # the entry point or function that was run last
        self.has_deferred = False  # Some function was left for a worker to run.

    def _oldest(self) -> tuple[Op | None, Revision | None]:
        found: tuple[Op | None, Revision | None] = (None, None)
        for unit in self.units:
            until = None if unit.legacy is None else unit.legacy.syntax.until
            if until is not None and (found[1] is None or until.date < found[1].date):
                found = (unit.legacy, until)
            for family in self.families:
                own = family.oldest(unit)
                if own is not None and (found[1] is None or own[1].date < found[1].date):
                    found = own
        return found

    def newest(self) -> tuple[Op, Revision] | None:
        """Returns the op whose spelling came last, and the change that brought it."""
        found: tuple[Op, Revision] | None = None
        for unit in self.units:
            op = unit.newest
            since = None if op is None else op.syntax.since
            if op is not None and since is not None and (found is None or since.date > found[1].date):
                found = (op, since)
        return found

    def _readers(self) -> Compilers:
        """Returns the builds that read every spelling. If today's does, the file is judged by that alone."""
        if self.dropped is None:
            return Compilers(TODAY, TODAY + 1)
        newest = self.newest()
        first = 0 if newest is None else newest[1].date
        # If no build reads the file whole, any up to its newest spelling may be meant.
        return (
            Compilers(first, self.dropped.date) if first < self.dropped.date else Compilers(0, min(first + 1, LATEST))
        )

    def why_legacy(self) -> list[Note]:
        if self.config.toolchain != AUTO or self.oldest is None or self.dropped is None:
            return []
        message = (
            f"only {self.dropped.before()} read {self.dropped.what}, so one of those is assumed (see `--toolchain`)"
        )
        return [Note(self.oldest.head_span(), message)]


class ByEffect:
    """Sorts ops by their effect once, as most rules ask for ops that a unit has none of."""

    def __init__(self, actors: list[Op]) -> None:
        self._actors = actors
        self._lists: dict[AnyEffect, list[Op]] = {}
        for op in actors:
            effect = op.effect()
            listed = self._lists.get(effect)
            if listed is None:
                self._lists[effect] = [op]
            else:
                listed.append(op)

    def ops(self, *effects: AnyEffect) -> list[Op]:
        """Returns the ops that have one of the effects, in the order of the text."""
        present = [effect for effect in effects if effect in self._lists]
        if len(present) < 2:
            return list(self._lists[present[0]]) if present else []
        wanted = set(present)
        return [op for op in self._actors if op.effect() in wanted]


class Part(ByEffect):
    """One unit. A rule that is given this may look outside it only at its family's `context`."""

    def __init__(self, file: File, unit: Unit) -> None:
        super().__init__(unit.actors)
        self.file = file
        self.unit = unit
