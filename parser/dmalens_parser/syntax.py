"""An op as it was read: names, not yet values, and no place in a file.

It depends on the statement's text alone, so equal text shares one object.
"""

from typing import Final

from dmalens_parser.attributes import AliasAttr, Attr, BlockRef, DictAttr, SymbolAttr, TextAttr, Use
from dmalens_parser.history import Revision
from dmalens_parser.spec import OpSpec
from dmalens_parser.types import Type


class Definition:
    """`%name`, or `%name:count`, where it is defined."""

    def __init__(self, start: int, end: int, name: str, count: int, type: Type | None) -> None:
        self.start = start
        self.end = end
        self.name = name
        self.count = count
        self.type = type


class SyntaxFault:
    def __init__(self, start: int, end: int, message: str) -> None:
        self.start = start
        self.end = end
        self.message = message
        # Inside an op of an unknown dialect this text may be right.
        self.doubtful = False
        self.is_of_types = False


class RegionSyntax:
    """A hole in the text, or a region so short that the tree took it for a dictionary."""

    def __init__(self, start: int, end: int, inline: "list[OpSyntax] | None") -> None:
        self.start = start
        self.end = end
        self.inline = inline


# Most of an op's lists are empty. These stand in for them, and are never changed.
NO_DEFINITIONS: Final[list[Definition]] = []
NO_USES: Final[list[Use]] = []
NO_BLOCKS: Final[list[BlockRef]] = []
NO_SYMBOLS: Final[list[SymbolAttr]] = []
NO_ALIASES: Final[list[AliasAttr]] = []
NO_REGIONS: Final[list[RegionSyntax]] = []
NO_TYPES: Final[list[Type]] = []


class OpSyntax:
    def __init__(self, spec: OpSpec, text: str, start: int) -> None:
        self.spec = spec
        self.text = text  # of the whole statement
        self.start = start
        self.end = start  # after the location, if there is one
        self.name = ""  # as written
        self.name_start = start
        self.name_end = start
        self.results = NO_DEFINITIONS
        self.result_types = NO_TYPES
        self.arguments = NO_DEFINITIONS  # of a label, or of the first block of an op's region
        self.fields: dict[str, Attr] = {}
        self.uses = NO_USES
        self.successors = NO_BLOCKS
        self.symbols = NO_SYMBOLS  # the references that must resolve
        self.aliases = NO_ALIASES
        self.regions = NO_REGIONS
        self.properties: DictAttr | None = None
        self.dictionary: DictAttr | None = None
        self.dictionary_at = -1  # where a dictionary would go
        self.location: TextAttr | None = None
        self.fault: SyntaxFault | None = None
        self.symbol_name: str | None = ""  # It is looked up once it is asked for.
        self.generic = False
        self.legacy = False
        self.since: Revision | None = None  # what brought this spelling, if that is known
        self.until: Revision | None = None  # what dropped a legacy one
        self.flaw: SyntaxFault | None = None  # It can be read, but its text alone breaks what its record demands.
        self.clause: SyntaxFault | None = None  # what was left out to read it, as it may be newer than the record
        self.has_odd_key = False  # Its dictionary has a key that the record does not list.
        # Read without a declaration, so a name in it may be a use or a definition.
        self.guessed = False

    def dictionaries(self) -> list[DictAttr]:
        """Returns the properties and the attributes, as far as they are written."""
        return [found for found in (self.properties, self.dictionary) if found is not None]
