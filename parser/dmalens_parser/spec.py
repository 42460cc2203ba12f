"""The declaration of an op: its fields, every spelling, its effect and what it is for.

`fields` lists `name:kind`, operands in the order of the generic form. The kinds:

    value  value?  values   SSA operands
    number  numbers         an operand or an integer; a bracketed list of them
    int  string  attr       attributes
    name                    the symbol that the op defines
    symbol  symbols  block  references
    a key of `enums`        a keyword, which the generic form writes as its number

The notation of `forms` is described in formats.py.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Final

from dmalens_parser.attributes import Attr


class Effect(Enum):
    """What an op does. Rules and the interpreter ask this, not the op's name."""

    UNKNOWN = auto()
    NONE = auto()  # nothing that a DMA channel or control flow can see
    CONSTANT = auto()
    COMPUTE = auto()  # a pure function of its operands
    MODULE = auto()
    FUNCTION = auto()
    CALL = auto()
    RETURN = auto()
    YIELD = auto()
    FOR = auto()
    WHILE = auto()
    IF = auto()
    SWITCH = auto()
    INLINE = auto()  # runs its one region once
    BRANCH = auto()
    ASSERT = auto()
    AFFINE_FOR = auto()
    AFFINE_PARALLEL = auto()
    AFFINE_IF = auto()
    # From here on they concern DMA: first transfers between buffers, with tokens or tags.
    TOKEN_START = auto()
    TOKEN_WAIT = auto()
    COMBINE_TOKENS = auto()  # of none, for a completed token
    TENSOR_START = auto()
    TENSOR_WAIT = auto()
    TAGGED_START = auto()
    TAGGED_WAIT = auto()
    KERNEL = auto()  # goes on until a fence
    FENCE = auto()
    BARRIER = auto()
    PIPELINE = auto()
    # Then AIE's channels.
    DEVICE = auto()
    TILE = auto()
    FIFO = auto()
    ALLOCATION = auto()  # names a channel
    DESCRIPTOR = auto()
    STATIC_START = auto()
    SEQUENCE = auto()
    CONFIGURE = auto()
    CONFIGURE_AND_START = auto()
    START = auto()
    AWAIT = auto()  # names a task
    FREE = auto()
    MEMCPY = auto()
    PUSH = auto()
    WAIT = auto()  # names a channel
    WRITE_REGISTER = auto()
    POLL = auto()
    RESET = auto()
    RELOAD = auto()


# An Enum is hashed by a call into Python, and ops are sorted by their effect at every keystroke.
setattr(Effect, "__hash__", object.__hash__)  # noqa: B010


class Role(Enum):
    """What an op with no other effect does with buffers."""

    NONE = auto()
    ALLOCATE = auto()
    GLOBAL = auto()  # gives a buffer that outlives the function
    FREE = auto()
    LOAD = auto()
    STORE = auto()
    COPY = auto()
    VIEW = auto()  # gives the memory of `source` under another type


class Field:
    def __init__(self, name: str, kind: str, words: list[str]) -> None:
        self.name = name
        self.kind = kind
        self.words = words  # the keywords of an enum, by number
        self.is_list = kind == "values" or kind == "numbers"
        self.is_operand = self.is_list or kind in ("value", "value?", "number")


Normalizer = Callable[[dict[str, Attr]], None]

# Marks a form, or another name, that today's compiler has dropped.
LEGACY: Final = "legacy "


class OpSpec:
    def __init__(
        self,
        name: str,
        summary: str,
        fields: str = "",
        forms: tuple[str, ...] = ("attrs",),
        effect: Effect = Effect.NONE,
        results: str = "",
        other_names: tuple[str, ...] = (),
        renames: str = "",
        dropped: str = "",
        traits: str = "",
        enums: dict[str, list[str]] | None = None,
        normalize: Normalizer | None = None,
        role: Role = Role.NONE,
    ) -> None:
        """
        results: "" for none, "*" for any number, "1" for one whose type is written, or that one's type.
        renames: `old=field` pairs, for attributes whose generic or older name is not the field's.
        dropped: attributes and result types that today's compiler no longer has.
        normalize: rewrites the fields of an older spelling, in place, to those of today's.
        """
        self.name = name
        self.summary = summary
        self.forms = forms
        self.effect = effect
        self.role = role
        self.results = results
        self.other_names = other_names
        self.dropped = dropped.split()
        self.normalize = normalize
        self.renames = {pair.partition("=")[0]: pair.partition("=")[2] for pair in renames.split()}
        self.fields: dict[str, Field] = {}
        for declared in fields.split():
            field, _, kind = declared.partition(":")
            self.fields[field] = Field(field, kind, enums.get(kind, []) if enums else [])
        flags = traits.split()
        self.acts: bool = effect.value >= Effect.DEVICE.value
        self.transfers: bool = Effect.TOKEN_START.value <= effect.value < Effect.DEVICE.value
        self.checked: bool = self.acts or self.transfers or "checked" in flags  # its unit lists it for the rules
        self.isolated = "isolated" in flags  # its regions cannot use outer values
        self.symbol_table = "symbol_table" in flags
        self.graph = "graph" in flags  # uses may come before definitions
        self.terminator = "terminator" in flags
        self.late_symbols = "late_symbols" in flags  # a later pass may define what it names
        self.opens_symbol = "opens_symbol" in flags  # ops inside also see the symbols of its `symbol`


UNKNOWN: Final = OpSpec("", "", effect=Effect.UNKNOWN, results="*")
LABEL: Final = OpSpec("^", "A block.")
ALIAS: Final = OpSpec("#", "An alias.")
CHUNK: Final = OpSpec("", "A file, or a part of one.", effect=Effect.MODULE, traits="symbol_table graph")
