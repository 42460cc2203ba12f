"""The parts of an op read so far. A form that fails takes its parts back."""

from dmalens_parser.attributes import Attr, DictAttr
from dmalens_parser.cursor import Cursor
from dmalens_parser.syntax import Definition, OpSyntax, RegionSyntax
from dmalens_parser.types import Type

Checkpoint = tuple[int, int, int, int, int, int, int, int]


class Draft(Cursor):
    def __init__(self, text: str, prefix: str = "") -> None:
        super().__init__(text)
        self.prefix = prefix  # the dialect prefix that op names here may leave out
        self.names: list[str] = []
        self.values: list[Attr] = []
        self.arguments: list[Definition] = []
        self.regions: list[RegionSyntax] = []
        self.result_types: list[Type] | None = None
        self.dictionary: DictAttr | None = None
        self.dictionary_at = -1
        self.legacy_at = -1
        # The most that any failed form read, which a broken op keeps.
        self.salvage: dict[str, Attr] = {}

    def put(self, name: str, value: Attr | None) -> bool:
        if value is None:
            return False
        self.names.append(name)
        self.values.append(value)
        if self.explain and self.pos >= self.furthest:
            self.salvage[name] = value
        return True

    def field(self, name: str) -> Attr | None:
        index = len(self.names) - 1
        while index >= 0 and self.names[index] != name:
            index -= 1
        return self.values[index] if index >= 0 else None

    def checkpoint(self) -> Checkpoint:
        return (
            self.pos,
            self.last,
            len(self.names),
            len(self.uses),
            len(self.successors),
            len(self.aliases),
            len(self.arguments),
            len(self.regions),
        )

    def rewind(self, checkpoint: Checkpoint) -> None:
        pos, last, fields, uses, successors, aliases, arguments, regions = checkpoint
        if pos == self.pos and fields == len(self.names):
            return
        self.advance(pos)
        self.last = last
        del self.names[fields:]
        del self.values[fields:]
        del self.uses[uses:]
        del self.successors[successors:]
        del self.aliases[aliases:]
        del self.arguments[arguments:]
        del self.regions[regions:]
        if self.dictionary is not None and self.dictionary.start >= pos:
            self.dictionary = None
        if self.legacy_at > pos:
            self.legacy_at = -1

    def hand_over(self, syntax: OpSyntax) -> None:
        """Move everything into `syntax`, and be ready for the next op."""
        syntax.end = self.last
        for index in range(len(self.names)):
            syntax.fields[self.names[index]] = self.values[index]
        self.names.clear()
        self.values.clear()
        if self.uses:
            syntax.uses, self.uses = self.uses, []
        if self.successors:
            syntax.successors, self.successors = self.successors, []
        if self.aliases:
            syntax.aliases, self.aliases = self.aliases, []
        if self.arguments:
            syntax.arguments, self.arguments = self.arguments, []
        if self.regions:
            syntax.regions, self.regions = self.regions, []
        if self.result_types is not None:
            syntax.result_types = self.result_types
        syntax.dictionary = self.dictionary
        syntax.dictionary_at = self.dictionary_at
        syntax.legacy = syntax.legacy or self.legacy_at >= 0
        self.result_types = None
        self.dictionary = None
        self.dictionary_at = self.legacy_at = -1
