"""The declaration of an op: its fields, every spelling, its effect and what it is for.

`fields` lists `name:kind`, operands in the order of the generic form. The kinds:

    value  value?  values   SSA operands
    number  numbers         an operand or an integer; a bracketed list of them
    int  string  attr       attributes
    name                    the symbol that the op defines
    symbol  symbols  block  references
    a key of `enums`        a keyword, which the generic form writes as its number

A third part, as in `tile:value:tile`, says what the compiler demands of an operand:

    index  i1  i32  i64     that type
    tile  lock  task  amsel an `index` from an op that `gives` one
    memref  tensor  integer  float
                            that class of type. The last two may also be the elements of a vector or tensor

`attributes` lists the rest of what a dictionary may hold, as `name`, `name:type` or `name:type:least..most`. The type
is `bool`, `string`, or integer types with `|` between. A field may be listed too, with no type for its range alone.

The notation of `forms` is described in formats.py.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Final, NamedTuple

from dmalens_parser.attributes import Attr

if TYPE_CHECKING:
    from dmalens_parser.syntax import OpSyntax, SyntaxFault


class AnyEffect(Enum):
    """What an op does. Shared code asks this, not the op's name. A family lists its own effects in a subclass."""


# An Enum is hashed by a call into Python, and ops are sorted by their effect at every keystroke.
setattr(AnyEffect, "__hash__", object.__hash__)  # noqa: B010


class Effect(AnyEffect):
    """The effects that every family knows: those of control flow and arithmetic."""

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


class Key(NamedTuple):
    """An entry of an op's dictionary, as the editor offers it."""

    name: str
    kind: str
    suffix: str = ""  # what follows its value
    about: str = ""


class Field:
    def __init__(self, name: str, kind: str, words: list[str], demand: str = "") -> None:
        self.name = name
        self.demand = demand
        self.kind = kind
        self.words = words  # the keywords of an enum, by number
        self.is_list = kind == "values" or kind == "numbers"
        self.is_operand = self.is_list or kind in ("value", "value?", "number")


class Limits:
    """What the compiler demands of an attribute."""

    def __init__(self, declared: str) -> None:
        kinds, _, bounds = declared.partition(":")
        least, _, most = bounds.partition("..")
        self.types = kinds.split("|") if kinds else []
        self.least = int(least) if least else None
        self.most = int(most) if most else None


Normalizer = Callable[[dict[str, Attr]], None]

# Marks a form, or another name, that today's compiler has dropped.
LEGACY: Final = "legacy "


class OpSpec:
    """The one record of an op, which drives reading, checking, the editor and the simulator."""

    def __init__(
        self,
        name: str,
        summary: str,
        fields: str = "",
        forms: tuple[str, ...] = ("attrs",),
        effect: AnyEffect = Effect.NONE,
        results: str = "",
        other_names: tuple[str, ...] = (),
        renames: str = "",
        dropped: str = "",
        traits: str = "",
        enums: dict[str, list[str]] | None = None,
        normalize: Normalizer | None = None,
        role: Role = Role.NONE,
        default_name: str | None = None,
        implies: str = "",
        complete: "Callable[[OpSyntax], None] | None" = None,
        keys: tuple[Key, ...] = (),
        required: str = "",
        templates: dict[str, str] | None = None,
        ends_with: str = "",
        derives: tuple[str, ...] = (),
        attributes: str = "",
        inside: str = "",
        holds: str = "",
        gives: str = "",
        verify: "Callable[[OpSyntax], SyntaxFault | None] | None" = None,
    ) -> None:
        """
        results: "" for none, "*" for any number, "1" for one whose type is written, or that one's type.
        renames: `old=field` pairs, for attributes whose generic or older name is not the field's.
        dropped: attributes and result types that today's compiler no longer has.
        normalize: rewrites the fields of an older spelling, in place, to those of today's.
        default_name: the symbol that the op defines if it writes none.
        implies: the prefix that the ops directly in its regions may leave out of their names.
        complete: fills in the types that the custom form leaves unsaid.
        keys: the usual keys of its dictionary, of which a new op cannot do without the `required` ones.
        templates: by field, or for "results", how it is always written. What the user fills in stands between tildes.
        ends_with: the terminator of its blocks. With the trait `implicit_end` it need not be written.
        derives: what lowering adds to its name to make other symbols.
        inside: the ops that may be its parent. With the trait `nested`, loops and branches may lie between.
        holds: the only ops that its region may have, besides the terminator.
        gives: what its result is beyond its type: a `tile`, a `lock`, a `task` or an `amsel`.
        verify: checks what its types and attributes demand of each other, and notes what they demand of its operands.
        """
        self.name = name
        self.dialect = name.partition(".")[0]
        self.summary = summary
        self.forms = forms
        self.effect = effect
        self.role = role
        self.results = results
        self.other_names = other_names
        self.dropped = dropped.split()
        self.normalize = normalize
        self.default_name = default_name
        self.implies = implies
        self.complete = complete
        self.keys = keys
        self.required = required.split()
        self.templates = templates or {}
        self.ends_with = ends_with
        self.derives = derives
        self.inside = inside.split()
        self.holds = holds.split()
        self.gives = gives
        self.verify = verify
        self.date: Callable[[OpSyntax], None] | None = None  # notes since or until when a spelling is read
        self.attributes = {one.partition(":")[0]: Limits(one.partition(":")[2]) for one in attributes.split()}
        self.renames = {pair.partition("=")[0]: pair.partition("=")[2] for pair in renames.split()}
        self.fields: dict[str, Field] = {}
        for declared in fields.split():
            field, kind, demand = (declared + ":").split(":")[:3]
            self.fields[field] = Field(field, kind, enums.get(kind, []) if enums else [], demand)
        self.demanding = [field for field in self.fields.values() if field.demand]
        self.known_keys = {*self.fields, *self.attributes, *self.renames, *self.dropped, *[key.name for key in keys]}
        flags = traits.split()
        self.acts = not isinstance(effect, Effect)  # its effect is a family's own
        self.checked = self.acts or "checked" in flags  # its unit lists it for the rules
        self.container = "container" in flags  # each op in it that has regions is a unit of its own
        self.callable = "callable" in flags  # its region is a program that someone outside starts
        self.describes = "describes" in flags  # its region describes something, and control never enters it
        self.staged = "staged" in flags  # it counts from `lower` to `upper`, and each region has its own counter
        self.loop = self.staged or effect in (Effect.FOR, Effect.WHILE, Effect.AFFINE_FOR, Effect.AFFINE_PARALLEL)
        # Its first arguments count, each from `lower` or 0 to `upper` by `step` or 1, and all points run side by side.
        self.grid = "grid" in flags
        self.passes_in = "passes_in" in flags  # its last arguments are the operands `upper` and then `args`
        self.hands_on = "hands_on" in flags  # its last results are the operands of its terminator
        self.opaque = "opaque" in flags  # like a call, it hands its buffers to code that is not followed
        self.lenient = "lenient" in flags  # in a spelling that is not declared, it is read as an undeclared op
        self.runs_once = "runs_once" in flags or effect in (Effect.INLINE, Effect.FUNCTION, Effect.MODULE)
        self.isolated = "isolated" in flags  # its regions cannot use outer values
        self.symbol_table = "symbol_table" in flags
        self.graph = "graph" in flags  # uses may come before definitions
        self.implicit_end = "implicit_end" in flags  # Each region has one block, whose terminator may be left out.
        self.needs_end = bool(ends_with) or "needs_end" in flags  # each block ends in some terminator
        self.nested = "nested" in flags
        self.verifies_itself = "verifies_itself" in flags  # its family checks the types of all that it holds
        self.terminator = "terminator" in flags
        self.late_symbols = "late_symbols" in flags  # a later pass may define what it names
        self.opens_symbol = "opens_symbol" in flags  # ops inside also see the symbols of its `symbol`
        self.loosely_printed = "loosely_printed" in flags  # its printer leaves a blank for each absent part
        self.long_renewed = "long_renewed" in flags  # its legacy form is years older than those of other ops
        self.once_referred = "once_referred" in flags  # in a legacy spelling its name refers to another op's


UNKNOWN: Final = OpSpec("", "", effect=Effect.UNKNOWN, results="*")
LABEL: Final = OpSpec("^", "A block.")
ALIAS: Final = OpSpec("#", "An alias.")
CHUNK: Final = OpSpec("", "A file, or a part of one.", effect=Effect.MODULE, traits="container symbol_table graph")
