"""What rules look at: the file, or one unit of it."""

from collections.abc import Callable

from dmalens_analysis.config import AUTO, LEGACY, Config
from dmalens_analysis.families import families_of
from dmalens_parser.document import Document
from dmalens_parser.ir import Note, Op, Unit
from dmalens_parser.spec import AnyEffect


class File:
    def __init__(self, document: Document, config: Config) -> None:
        self.document = document
        self.config = config
        self.units = document.units()
        self.families = families_of({dialect for unit in self.units for dialect in unit.dialects})
        self.oldest = self._oldest()  # the first op in a spelling that today's compiler has dropped
        self.has_legacy_syntax = self.oldest is not None
        self.legacy = config.toolchain == LEGACY or (config.toolchain == AUTO and self.has_legacy_syntax)
        self.newline = document.newline()
        # Every cached finding depends on these.
        self.key: list[object] = [config, self.families, self.legacy, self.has_legacy_syntax, self.newline]
        self.rechecked: list[Op] = []  # the ops whose findings were not in the cache
        self.cancelled: Callable[[], bool] | None = None  # A run asks this every few thousand steps.
        self.running: Op | None = None  # the entry point or function that was run last
        self.has_deferred = False  # Some function was left for a worker to run.

    def _oldest(self) -> Op | None:
        for unit in self.units:
            oldest = unit.legacy
            for family in self.families:
                oldest = oldest or family.oldest(unit)
            if oldest is not None:
                return oldest
        return None

    def why_legacy(self) -> list[Note]:
        if self.config.toolchain != AUTO or self.oldest is None:
            return []
        message = "today's compiler has dropped this spelling, so a legacy one is assumed (see `--toolchain`)"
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
