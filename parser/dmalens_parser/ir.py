"""Ops, regions, blocks and values.

An op's offset counts from its parent's start, so an edit moves only the later
siblings along one path, and whatever was worked out for other ops stays true.
"""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr, StringAttr, SymbolAttr, TextAttr, Use
from dmalens_parser.spec import AnyEffect, Effect
from dmalens_parser.syntax import Definition, OpSyntax
from dmalens_parser.types import SCALARS, ShapedType, Type


class Span:
    """A range of bytes that moves with an op."""

    def __init__(self, op: "Op", first: int, last: int) -> None:
        self.op = op
        self._first = first
        self._last = last

    def offsets(self) -> tuple[int, int]:
        start = self.op.start()
        return start + self._first, start + self._last


class Value:
    """A result of an op, or an argument of a block, whose owner is then a label or the op around it."""

    def __init__(self, owner: "Op", definition: Definition, index: int, is_result: bool) -> None:
        self.owner = owner
        self.definition = definition
        self.index = index
        self.is_result = is_result
        self.block: Block | None = None

    def name(self) -> str:
        """Returns the name that a use writes, such as `%pair#1`."""
        definition = self.definition
        if definition.count == 1:
            return definition.name
        first = next(one for one in self.owner.results + self.owner.arguments if one.definition is definition)
        return f"{definition.name}#{self.index - first.index}"

    def span(self) -> Span:
        return self.owner.span(self.definition.start, self.definition.end)

    def type(self) -> Type | None:
        owner, syntax = self.owner, self.owner.syntax
        if not self.is_result:
            if self.definition.type is None and owner.effect() is Effect.WHILE and self.index < len(syntax.uses):
                return syntax.uses[self.index].type
            carried = self.index - (1 if owner.effect() in (Effect.FOR, Effect.AFFINE_FOR) else 0)
            if self.definition.type is None and 0 <= carried < len(syntax.result_types):
                return syntax.result_types[carried]
            return self.definition.type
        if self.index < len(syntax.result_types):
            return syntax.result_types[self.index]
        if syntax.spec.results in ("index", "i1", "i32"):
            return SCALARS[syntax.spec.results]
        source = owner.get("value") or owner.get("memref") or owner.get("tensor")
        if isinstance(source, (IntAttr, TextAttr)):
            return source.type
        if isinstance(source, Use) and isinstance(source.type, ShapedType):
            return source.type.element
        return None


class Block:
    def __init__(self, region: "Region", index: int, label: "Op | None") -> None:
        self.region = region
        self.index = index
        self.label = label
        self.ops: list[Op] = []

    def arguments(self) -> list[Value]:
        if self.label is not None:
            return self.label.arguments
        owner = self.region.owner
        return owner.arguments if self.index == 0 and owner.regions[0] is self.region else []


class Region:
    def __init__(self, owner: "Op", hole: int) -> None:
        self.owner = owner
        self.hole = hole  # where it stands in the owner's syntax
        self.stretch = 0  # how much longer it is in the file than there
        self.entries: list[Op] = []  # ops, labels and aliases, in order
        self.blocks: list[Block] = []
        self.symbols: dict[str, list[Op]] | None = None

    def block_named(self, name: str) -> Block | None:
        for block in self.blocks:
            if block.label is not None and block.label.syntax.name == name:
                return block
        return None


class Note:
    def __init__(self, span: Span, message: str) -> None:
        self.span = span
        self.message = message


class Problem:
    """A fault of the text or of its names."""

    def __init__(self, code: str, span: Span, message: str, notes: list[Note] | None = None) -> None:
        self.code = code
        self.span = span
        self.message = message
        self.notes = notes or []


class Unit:
    """What is bound and analysed as one: a function, sequence or core, or the rest of a module or device.

    It is replaced when its text, or a name that it can see, changes.
    """

    def __init__(self, op: "Op", context: list[object]) -> None:
        self.op = op
        self.context = context
        self.children: list[Unit] = []
        self.problems: list[Problem] = []
        self.referrers: list[Op] = []  # ops that name a symbol or an alias
        self.actors: list[Op] = []  # ops with an effect on DMA, and others that rules check
        self.dialects: set[str] = set()  # those of the actors
        self.legacy: Op | None = None  # the first of those whose spelling was dropped the longest ago
        self.newest: Op | None = None  # the first of those whose spelling came last
        self.doubted: list[Op] = []  # ops that may break what their records demand


# Stand in for the lists that most ops leave empty, and are never changed.
_NO_VALUES: Final[list[Value]] = []
NO_OPERANDS: Final[list[Value | None]] = []
_NO_REGIONS: Final[list[Region]] = []


class Op:
    def __init__(self, syntax: OpSyntax) -> None:
        self.syntax = syntax
        self.spec = syntax.spec
        self._is_faulty = syntax.fault is not None  # A copy, since a walk over many ops should not load their syntax.
        self.parent: Op | None = None
        self.block: Block | None = None
        self.index = 0  # among its region's entries
        self.offset = 0
        self.operands = NO_OPERANDS
        self.results = _values(self, syntax.results, True) if syntax.results else _NO_VALUES
        self.arguments = _values(self, syntax.arguments, False) if syntax.arguments else _NO_VALUES
        self.regions = _NO_REGIONS
        self.unit: Unit | None = None
        self.cache: dict[object, tuple[list[object], object]] | None = None  # for the layers above
        self.unclosed = False  # a region lacks its `}`, so what follows the region is a guess
        # Set on the first op of a statement: the statement's length, and its other ops.
        self.statement_length = 0
        self.followers: list[Op] | None = None

    def start(self) -> int:
        start, parent = self.offset, self.parent
        while parent is not None:
            start += parent.offset
            parent = parent.parent
        return start

    def end(self) -> int:
        return self.start() + self.relative(self.syntax.end)

    def relative(self, position: int) -> int:
        """Returns a position in the syntax, as a distance in the file from the op's start."""
        distance = position - self.syntax.start
        for region in self.regions:
            if region.hole < position:
                distance += region.stretch
        return distance

    def span(self, start: int, end: int) -> Span:
        return Span(self, self.relative(start), self.relative(end))

    def span_of(self, attr: Attr) -> Span:
        return self.span(attr.start, attr.end)

    def name_span(self) -> Span:
        return self.span(self.syntax.name_start, self.syntax.name_end)

    def head_span(self) -> Span:
        """Returns the span from the name to the first region, or to the end if there is none."""
        syntax = self.syntax
        end = syntax.end if syntax.location is None else syntax.location.start
        end = min(end, syntax.regions[0].start if syntax.regions else len(syntax.text))
        while end > syntax.name_end and syntax.text[end - 1] in " \t\r\n([":
            end -= 1
        return self.span(syntax.name_start, end)

    def effect(self) -> AnyEffect:
        """An op that could not be read does who knows what, but a container is still one."""
        spec = self.spec
        if self._is_faulty:
            return spec.effect if spec.effect is Effect.NONE or spec.container or spec.callable else Effect.UNKNOWN
        return Effect.UNKNOWN if self.unclosed and spec.describes else spec.effect

    def get(self, field: str) -> Attr | None:
        return self.syntax.fields.get(field)

    def integer(self, field: str) -> int | None:
        value = self.syntax.fields.get(field)
        return value.value if isinstance(value, IntAttr) else None

    def string(self, field: str) -> str | None:
        value = self.syntax.fields.get(field)
        return value.value if isinstance(value, StringAttr) else None

    def symbol(self, field: str) -> SymbolAttr | None:
        value = self.syntax.fields.get(field)
        return value if isinstance(value, SymbolAttr) else None

    def operand(self, field: str) -> Value | None:
        use = self.syntax.fields.get(field)
        return self.operands[use.slot] if isinstance(use, Use) else None

    def operand_list(self, field: str) -> list[Value | None]:
        uses = self.syntax.fields.get(field)
        if not isinstance(uses, ArrayAttr):
            return []
        return [self.operands[use.slot] if isinstance(use, Use) else None for use in uses.items]

    def items(self, field: str) -> list[Attr]:
        """Returns the entries of a field that holds a list. Any other field that is written is its one entry."""
        written = self.syntax.fields.get(field)
        if isinstance(written, ArrayAttr):
            return written.items
        return [] if written is None else [written]

    def descendants(self) -> "list[Op]":
        """Returns every op inside, in the order of the text."""
        found: list[Op] = []
        _collect(self, found)
        return found

    def chunk(self) -> "Op":
        op = self
        while op.parent is not None:
            op = op.parent
        return op

    def nearest_unit(self) -> "Unit | None":
        """Returns the op's own unit, or that of the nearest op around it that has one."""
        op = self
        while op.unit is None and op.parent is not None:
            op = op.parent
        return op.unit

    def enclosing(self, effect: AnyEffect) -> "Op | None":
        parent = self.parent
        while parent is not None and parent.spec.effect is not effect:
            parent = parent.parent
        return parent


def _collect(op: Op, found: list[Op]) -> None:
    for region in op.regions:
        for block in region.blocks:
            for inner in block.ops:
                found.append(inner)
                if inner.regions:
                    _collect(inner, found)


def _values(owner: Op, definitions: list[Definition], is_result: bool) -> list[Value]:
    values: list[Value] = []
    for definition in definitions:
        for _ in range(definition.count):
            values.append(Value(owner, definition, len(values), is_result))
    return values
