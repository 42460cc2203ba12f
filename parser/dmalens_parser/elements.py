"""The pieces that a custom form is made of. Each reads itself into a draft."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, DictAttr, IntAttr, StringAttr, TypeAttr, Use
from dmalens_parser.cursor import (
    BANG,
    COLON,
    COMMA,
    DOT,
    EQUAL,
    HOLE,
    LBRACE,
    LPAREN,
    LSQUARE,
    PERCENT,
    QUOTE,
    RBRACE,
    RPAREN,
    RSQUARE,
    is_letter,
)
from dmalens_parser.dialects.registry import find_spec
from dmalens_parser.draft import Draft
from dmalens_parser.read_attributes import read_attribute, read_dictionary, read_symbol, skip_location
from dmalens_parser.read_types import read_function_type, read_result_types, read_type, read_type_tuple, read_types
from dmalens_parser.spec import UNKNOWN, Field
from dmalens_parser.syntax import Definition, OpSyntax, RegionSyntax
from dmalens_parser.types import INDEX, FunctionType, Type

RESULTS: Final = "results"

_NO_ATTRIBUTES: Final = DictAttr(0, 0, [])


class Element:
    def read(self, draft: Draft) -> bool:
        raise NotImplementedError


class Sequence(Element):
    def __init__(self, elements: list[Element]) -> None:
        self.elements = elements

    def read(self, draft: Draft) -> bool:
        for element in self.elements:  # noqa: SIM110
            if not element.read(draft):
                return False
        return True


class Choice(Element):
    """The first alternative that reads. An optional group may also read nothing."""

    def __init__(self, alternatives: list[Sequence], optional: bool) -> None:
        self.alternatives = alternatives
        self.optional = optional

    def read(self, draft: Draft) -> bool:
        checkpoint = draft.checkpoint()
        for alternative in self.alternatives:
            if alternative.read(draft):
                return True
            draft.rewind(checkpoint)
        return self.optional


class Repeat(Element):
    """Reads its elements any number of times. Each field inside becomes an array."""

    def __init__(self, body: Sequence, separated: bool) -> None:
        self.body = body
        self.separated = separated

    def read(self, draft: Draft) -> bool:
        start, first = draft.pos, len(draft.names)
        while True:
            checkpoint = draft.checkpoint()
            if (self.separated and draft.pos > start and not draft.expect(COMMA)) or not self.body.read(draft):
                draft.rewind(checkpoint)
                break
        gathered: dict[str, list[Attr]] = {}
        for index in range(first, len(draft.names)):
            gathered.setdefault(draft.names[index], []).append(draft.values[index])
        del draft.names[first:]
        del draft.values[first:]
        for name, items in gathered.items():
            draft.put(name, ArrayAttr(start, draft.last, items))
        return True


class Punctuation(Element):
    def __init__(self, char: int) -> None:
        self.char = char

    def read(self, draft: Draft) -> bool:
        return draft.expect(self.char)


class Arrow(Element):
    def read(self, draft: Draft) -> bool:
        return draft.arrow()


class Keyword(Element):
    def __init__(self, word: str) -> None:
        self.word = word

    def read(self, draft: Draft) -> bool:
        return draft.keyword(self.word)


class Legacy(Element):
    """Reads nothing; marks the spelling that came before it as dropped."""

    def read(self, draft: Draft) -> bool:
        draft.legacy_at = draft.pos
        return True


class Brackets(Element):
    """A bracketed part that no rule needs, such as `overflow<nsw>`."""

    def __init__(self, opener: int) -> None:
        self.opener = opener

    def read(self, draft: Draft) -> bool:
        return draft.balanced() if draft.char == self.opener else draft.expect(self.opener)


def _read_int(draft: Draft) -> Attr | None:
    start = draft.pos
    value = draft.integer()
    return None if value is None else IntAttr(start, draft.last, value)


def _read_number(draft: Draft) -> Attr | None:
    if draft.char != PERCENT:
        return _read_int(draft) or draft.use()
    use = draft.use()
    if use is not None and draft.skip(COLON):
        use.type = read_type(draft)
        return None if use.type is None else use
    return use


def _read_values(draft: Draft) -> Attr | None:
    """Reads any number of operands. A comma that no operand follows is left alone."""
    start = draft.pos
    items: list[Attr] = []
    while draft.char == PERCENT or (draft.explain and draft.want("a value such as `%name`")):
        use = draft.use()
        if use is None:
            return None
        items.append(use)
        if not draft.expect(COMMA):
            break
        if draft.char != PERCENT:
            draft.want("a value such as `%name`")
            draft.advance(use.end)
    return ArrayAttr(start, draft.last if items else start, items)


class FieldElement(Element):
    def __init__(self, field: Field, kind: str) -> None:
        self.name = field.name
        self.words = field.words
        self.kind = kind

    def read(self, draft: Draft) -> bool:
        return draft.put(self.name, self._value(draft))

    def _value(self, draft: Draft) -> Attr | None:
        kind, start = self.kind, draft.pos
        if kind == "int":
            return _read_int(draft)
        if kind == "number":
            return _read_number(draft)
        if kind == "numbers" or kind == "symbols":
            return self._list(draft)
        if kind == "symbol":
            return read_symbol(draft)
        if kind == "block":
            return draft.successor()
        if kind == "attr":
            return read_attribute(draft)
        if kind == "type":
            found = read_type(draft)
            return None if found is None else TypeAttr(start, draft.last, found)
        if kind == "name":
            text = draft.symbol()
        elif kind == "string":
            text = draft.string()
        else:
            text = self._word(draft)
        return None if text is None else StringAttr(start, draft.last, text)

    def _word(self, draft: Draft) -> str | None:
        checkpoint = draft.checkpoint()
        word = draft.string() if draft.char == QUOTE else draft.word()
        if word and (not self.words or word in self.words):
            return word
        draft.rewind(checkpoint)
        if not self.words:
            draft.want(f"a {self.name.replace('_', ' ')}")
        for allowed in self.words:
            draft.want(f"`{allowed}`")
        return None

    def _list(self, draft: Draft) -> Attr | None:
        start = draft.pos
        if not draft.expect(LSQUARE):
            return None
        items: list[Attr] = []
        while not draft.expect(RSQUARE):
            if items and not draft.expect(COMMA):
                return None
            item = _read_number(draft) if self.kind == "numbers" else read_symbol(draft)
            if item is None:
                return None
            items.append(item)
        return ArrayAttr(start, draft.last, items)


class Operand(Element):
    def __init__(self, name: str, variadic: bool) -> None:
        self.name = name
        self.variadic = variadic

    def read(self, draft: Draft) -> bool:
        return draft.put(self.name, _read_values(draft) if self.variadic else draft.use())


class Types(Element):
    """The type of some fields or of the result; with `many`, one type for each of a list."""

    def __init__(self, targets: list[str], many: bool) -> None:
        self.targets = targets
        self.many = many

    def read(self, draft: Draft) -> bool:
        if self.many:
            types = read_types(draft)
            return types is not None and _give_types(draft, self.targets[0], types)
        found = read_type(draft)
        if found is None:
            return False
        for target in self.targets:
            if target == RESULTS:
                draft.result_types = [found]
            else:
                use = draft.field(target)
                if isinstance(use, Use):
                    use.type = found
        return True


def _give_types(draft: Draft, target: str, types: list[Type]) -> bool:
    if target == RESULTS:
        draft.result_types = types
        return True
    uses = draft.field(target)
    if isinstance(uses, ArrayAttr):
        if len(uses.items) > len(types) or 0 < len(uses.items) < len(types):
            return draft.want(f"a type for each of the {len(uses.items)} operands")
        for use, found in zip(uses.items, types):  # noqa: B905
            if isinstance(use, Use):
                use.type = found
    return True


class Assembly(Element):
    """`[{ "line" ... }]`, which is not read."""

    def read(self, draft: Draft) -> bool:
        if not draft.expect(LSQUARE):
            return False
        return Brackets(LBRACE).read(draft) and draft.expect(RSQUARE)


class TypeTuple(Element):
    def __init__(self, target: str) -> None:
        self.target = target

    def read(self, draft: Draft) -> bool:
        types = read_result_types(draft) if self.target == RESULTS else read_type_tuple(draft)
        return types is not None and _give_types(draft, self.target, types)


class CallType(Element):
    def __init__(self, target: str) -> None:
        self.target = target

    def read(self, draft: Draft) -> bool:
        if draft.char == BANG:  # An alias hides the types, and so the number of results.
            return read_type(draft) is not None
        found = read_function_type(draft)
        if found is None:
            return False
        draft.result_types = found.results
        return _give_types(draft, self.target, found.inputs)


class Attributes(Element):
    """An optional dictionary, after the word `attributes` if a region could follow."""

    def __init__(self, keyword: bool) -> None:
        self.keyword = keyword

    def read(self, draft: Draft) -> bool:
        if not self.keyword:
            draft.dictionary_at = draft.last
        if draft.skip_keyword("attributes") if self.keyword else draft.char == LBRACE:
            draft.dictionary = read_dictionary(draft)
            return draft.dictionary is not None
        return True


class Dictionary(Element):
    """The dictionary of an op that has nothing else."""

    def read(self, draft: Draft) -> bool:
        draft.dictionary = read_dictionary(draft)
        return draft.dictionary is not None


def read_region(draft: Draft) -> bool:
    start = draft.pos
    if draft.skip(HOLE):
        draft.regions.append(RegionSyntax(start, start + 1, None))
        return True
    if not draft.skip(LBRACE):
        return draft.want("`{`")
    inline: list[OpSyntax] = []
    if is_letter(draft.char):
        only = OpSyntax(find_spec(draft.peek_word()) or UNKNOWN, draft.text, draft.pos)
        only.name = draft.word()
        only.end = only.name_end = only.dictionary_at = draft.last
        inline.append(only)
    if not draft.expect(RBRACE):
        return False
    draft.regions.append(RegionSyntax(start, draft.last, inline))
    return True


class RegionElement(Element):
    def read(self, draft: Draft) -> bool:
        return read_region(draft)


def _read_argument_name(draft: Draft) -> Definition | None:
    start = draft.pos
    name = draft.sigil_name(PERCENT, "a name such as `%arg`")
    if not name:
        return None
    draft.arguments.append(Definition(start, draft.last, name, 1, None))
    return draft.arguments[-1]


class Induction(Element):
    def read(self, draft: Draft) -> bool:
        argument = _read_argument_name(draft)
        if argument is not None:
            argument.type = INDEX
        return argument is not None and skip_location(draft)


class Assignments(Element):
    """`(%a = %x, %b = %y)`: block arguments, and the operands that they start as."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, draft: Draft) -> bool:
        start = draft.pos
        if not draft.expect(LPAREN):
            return False
        items: list[Attr] = []
        while not draft.expect(RPAREN):
            if (items and not draft.expect(COMMA)) or _read_argument_name(draft) is None:
                return False
            use = draft.use() if draft.expect(EQUAL) else None
            if use is None:
                return False
            items.append(use)
        return draft.put(self.name, ArrayAttr(start, draft.last, items))


def read_arguments(draft: Draft, named: bool, attributes: list[Attr] | None = None) -> list[Type] | None:
    """`(%a: i32 {attrs} loc(...), ...)`. The names are optional unless `named`. Each adds one to `attributes`."""
    if not draft.expect(LPAREN):
        return None
    types: list[Type] = []
    while not draft.expect(RPAREN):
        if types and not draft.expect(COMMA):
            return None
        if draft.char == DOT and draft.text.startswith("...", draft.pos):
            draft.advance(draft.pos + 3)
            return types if draft.expect(RPAREN) else None
        argument = None
        if named or draft.char == PERCENT:
            argument = _read_argument_name(draft)
            if argument is None or not draft.expect(COLON):
                return None
        found = read_type(draft)
        own = read_dictionary(draft) if found is not None and draft.char == LBRACE else _NO_ATTRIBUTES
        if found is None or own is None or not skip_location(draft):
            return None
        if attributes is not None:
            attributes.append(own)
        if argument is not None:
            argument.type = found
        types.append(found)
    return types


class Arguments(Element):
    def read(self, draft: Draft) -> bool:
        return read_arguments(draft, True) is not None


class Signature(Element):
    def read(self, draft: Draft) -> bool:
        start = draft.pos
        attributes: list[Attr] = []
        inputs = read_arguments(draft, False, attributes)
        if inputs is None:
            return False
        if attributes.count(_NO_ATTRIBUTES) < len(attributes):
            draft.put("arg_attrs", ArrayAttr(start, draft.last, attributes))
        results: list[Type] | None = []
        if draft.arrow():
            results = read_arguments(draft, False) if draft.char == LPAREN else read_result_types(draft)
        if results is None:
            return False
        return draft.put("function_type", TypeAttr(start, draft.last, FunctionType(inputs, results)))
