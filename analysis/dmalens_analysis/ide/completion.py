"""Completion: ops, values, symbols, blocks, aliases, attributes, words and types. The best come first."""

import re
from typing import Final

from dmalens_analysis.ide.expectation import Place, open_brackets
from dmalens_analysis.ide.facts import facts_of
from dmalens_analysis.ide.forms import Signature, Snippet, field_of, leaves
from dmalens_analysis.ide.habits import Habits
from dmalens_analysis.ide.names import values_of
from dmalens_analysis.ide.vocabulary import fits_operand, fits_symbol, keys_of, words_of
from dmalens_analysis.subjects import File
from dmalens_parser import elements
from dmalens_parser.attributes import ArrayAttr, Use
from dmalens_parser.cursor import as_unicode
from dmalens_parser.dialects.registry import all_specs
from dmalens_parser.dominance import Dominance
from dmalens_parser.ir import Block, Op, Region, Value
from dmalens_parser.spec import ALIAS, LABEL, UNKNOWN
from dmalens_parser.symbols import symbol_regions
from dmalens_parser.tokens import BARE_NAME
from dmalens_parser.walks import name_of

OP: Final = "op"
VALUE: Final = "value"
SYMBOL: Final = "symbol"
BLOCK: Final = "block"
ATTRIBUTE: Final = "attribute"
KEYWORD: Final = "keyword"
WORD: Final = "word"
TYPE: Final = "type"

MOST_ITEMS: Final = 500

_COMMON_TYPES: Final = ("index", "i32", "i64", "i16", "i8", "i1", "f32", "bf16", "f16", "f64")
_QUOTED_WORD: Final = re.compile(r"`([A-Za-z_]\w*)`")
_ALIAS: Final = re.compile(r"[!#]\w++(?![.<])")


class Item:
    def __init__(self, label: str, kind: str, detail: str = "", text: str = "", about: str = "") -> None:
        self.label = label
        self.kind = kind
        self.detail = detail
        self.text = text or label  # for an op, a snippet if those were asked for
        self.about = about


def complete(file: File, offset: int, snippets: bool) -> tuple[int, list[Item]]:
    """Returns where the word to replace begins, and the items. With MOST_ITEMS of them, there are more."""
    place = Place(file.document, offset)
    by_label: dict[str, Item] = {}
    if not place.is_in_prose and not place.typed[:1].isdigit():
        for item in _items(file, place, snippets):
            by_label.setdefault(item.label, item)
    items = list(by_label.values())
    if len(items) > MOST_ITEMS:
        items = [item for item in items if place.typed.lstrip("%@^#!") in item.label]
    return place.start, items[:MOST_ITEMS]


def _items(file: File, place: Place, snippets: bool) -> list[Item]:
    sigil, wanted = place.typed[:1], place.wanted()
    fields = [field_of(element) for element in wanted if field_of(element)]
    brackets = open_brackets(place.text) if place.op is not None else []
    entry = brackets[-1][1:] if brackets and brackets[-1][0] == "{" and not fields else None
    if entry is not None and entry[1:] == ["="]:
        fields = [place.spec.renames.get(entry[0], entry[0])]
    if sigil == "%":
        if place.op is None:
            return []
        return _values(place, fields or (_generic_operand(place) if '"(' in place.text else []))
    if sigil == "@":
        return [] if _names_itself(fields) else _symbols(place, fields) or _symbols(place, [])
    if sigil == "^":
        return _blocks(place)
    if sigil == "#":
        return _aliases(place, sigil)
    if sigil == "!":
        return [item for item in _types(place) if item.label.startswith("!")]
    if entry is not None:
        return _keys(file, place, snippets) if not entry else _entry_values(place, fields)
    ops = _ops(file, place, snippets) if place.may_begin_op else []
    return _continuations(place, fields) + ops


def _names_itself(fields: list[str]) -> bool:
    return set(fields) == {"sym_name"}


def _generic_operand(place: Place) -> list[str]:
    """Returns the field of the operand that is being written, while no list before it makes that a guess."""
    _, _, written = place.text.partition('"(')
    operands = [field for field in place.spec.fields.values() if field.is_operand][: written.count(",") + 1]
    is_sure = len(operands) > written.count(",") and all(field.kind == "value" for field in operands[:-1])
    return [operands[-1].name] if is_sure and ")" not in written else []


def _continuations(place: Place, fields: list[str]) -> list[Item]:
    phrases = place.phrases()
    items = [item for field in fields for item in _words(place, field)]
    for phrase in phrases:
        if word := _QUOTED_WORD.fullmatch(phrase):
            items.append(Item(word[1], KEYWORD))
    wants = " ".join(phrases)
    items += _values(place, fields) if "a value such as" in wants else []
    items += _symbols(place, fields) if "a symbol such as" in wants and not _names_itself(fields) else []
    items += _blocks(place) if "a block such as" in wants else []
    is_unread = place.op is not None and not place.wanted() and place.text.rstrip().endswith((":", "->"))
    return items + (_types(place) if "a type" in phrases or is_unread else [])


def _words(place: Place, field: str) -> list[Item]:
    return [Item(word, WORD, detail) for word, detail in words_of(place.spec, field).items()]


def _entry_values(place: Place, fields: list[str]) -> list[Item]:
    if not fields:
        return _types(place) if place.text.rstrip().endswith(":") else []
    field = place.spec.fields.get(fields[0])
    if field is not None and field.kind in ("symbol", "symbols"):
        return _symbols(place, fields)
    # In a dictionary an enum is a number.
    return [] if field is not None and field.words else _words(place, fields[0])


def _ops(file: File, place: Place, snippets: bool) -> list[Item]:
    habits, lines = Habits(place.region, file.legacy), file.document.lines()
    rest = file.document.data[place.offset : lines.end(lines.line_of(place.offset))]
    is_alone = re.match(rb"[\w$.]*\s*(?://|\}|$)", rest) is not None  # otherwise only the name is being changed
    items: list[Item] = []
    for spec in sorted(all_specs(), key=habits.rank):
        if spec.results or not place.has_results:
            name, form = habits.name(spec), habits.form(spec)
            names_result = not place.has_results
            text = Snippet(spec, name, form, habits.is_legacy(spec), names_result, snippets).text if is_alone else name
            detail = Signature(spec, name, form).text.removeprefix(name).strip()
            items.append(Item(name, OP, detail, text if snippets or "\n" not in text else name, spec.summary))
    undeclared = [op.syntax.name for op in habits.ops if op.spec is UNKNOWN and "." in op.syntax.name]
    return items + [Item(name, OP, "used in this file") for name in undeclared if name != place.typed]


def _keys(file: File, place: Place, snippets: bool) -> list[Item]:
    """Offers the keys of the declaration, then those that the file gives to ops of the same name."""
    written = [field_of(leaf) for reading in place.readings[:1] for leaf in leaves(reading.form)]
    if "@" not in place.text:  # a name that may be left out of the form often stands in the dictionary
        written = [name for name in written if name != "sym_name"]
    items: list[Item] = []
    for name, kind, suffix, about in keys_of(place.spec, written):
        value = "true" if kind == "bool" else ('"$1"' if kind == "string" else "$1") if snippets else ""
        items.append(
            Item(name, ATTRIBUTE, kind, name if kind == "unit" else f"{name} = {value}{suffix * snippets}", about)
        )
    present = [] if place.op is None else _keys_in(place.op)
    for op in Habits(place.region, file.legacy).ops:
        if op.syntax.name == place.name and op is not place.op:
            items += [Item(key, ATTRIBUTE, "used in this file") for key in _keys_in(op) if BARE_NAME.fullmatch(key)]
    return [item for item in items if item.label not in present or item.label == place.typed]


def _keys_in(op: Op) -> list[str]:
    dictionaries = [one for one in (op.syntax.properties, op.syntax.dictionary) if one is not None]
    return [entry.key for dictionary in dictionaries for entry in dictionary.entries]


def _regions_around(place: Place) -> list[Region]:
    regions = [place.region]
    while (block := regions[-1].owner.block) is not None:
        regions.append(block.region)
    return regions


def _visible_values(place: Place) -> list[Value]:
    """Returns the values in scope, the nearest first."""
    found: list[Value] = []
    for region in _regions_around(place):
        owner = region.owner
        origin = owner.start()
        started = [entry for entry in region.entries if origin + entry.offset < place.start]
        current = started[-1] if started else None
        unfinished = current if current is not None and (current is place.op or current.end() > place.start) else None
        values = [one for one in values_of(region) if not (one.owner is unfinished and one.is_result)]
        if not owner.spec.graph:
            values = [one for one in values if one.owner is owner or origin + one.owner.offset < place.start]
            if len(region.blocks) > 1 and current is not None and current.block is not None:
                values = _dominating(values, current.block)
        found += reversed(values)
        if owner.spec.isolated:
            break
    return found


def _dominating(values: list[Value], block: Block) -> list[Value]:
    dominance = Dominance(block.region)
    if not dominance.reaches(block):
        return values
    return [one for one in values if one.block is None or one.block is block or dominance.dominates(one.block, block)]


def _type_text(value: Value | None) -> str:
    found = None if value is None else value.type()
    return "" if found is None else found.text


def _operand_types(place: Place, fields: list[str]) -> list[str]:
    """Returns the types of the operands that have been written for these fields."""
    names: list[str] = []
    for reading in place.readings:
        for field in fields:
            read = reading.draft.salvage.get(field)
            uses = read.items if isinstance(read, ArrayAttr) else [] if read is None else [read]
            names += [use.name + (f"#{use.number}" if use.number else "") for use in uses if isinstance(use, Use)]
    visible = {name_of(value).removesuffix("#0"): value for value in reversed(_visible_values(place))} if names else {}
    return [text for name in dict.fromkeys(names) if (text := _type_text(visible.get(name)))]


def _values(place: Place, fields: list[str]) -> list[Item]:
    """Offers the values known to fit, then those that may. Operands that share a written type must agree."""
    groups = [leaf for one in place.readings for leaf in leaves(one.form) if isinstance(leaf, elements.Types)]
    twins = [name for group in groups if not set(fields).isdisjoint(group.targets) for name in group.targets]
    same = _operand_types(place, [name for name in twins if name not in fields])
    fitting: list[Item] = []
    possible: list[Item] = []
    for value in _visible_values(place):
        verdicts = [fits_operand(place.spec, field, value) for field in fields] or [None]
        text = _type_text(value)
        if same and text and not _ALIAS.search(text + " " + same[0]):
            verdicts = [text == same[0] and verdict is not False for verdict in verdicts]
        if True in verdicts or None in verdicts:
            maker = value.owner.syntax.name if value.is_result else "argument"
            (fitting if True in verdicts else possible).append(Item(name_of(value), VALUE, text, about=maker))
    return fitting + possible


def _types(place: Place) -> list[Item]:
    """Offers types. That of the operand which it is written for comes first."""
    groups = [element for element in place.wanted() if isinstance(element, elements.Types)]
    own = _operand_types(place, [target for group in groups for target in group.targets])
    items = [Item(text, TYPE, "of the operand") for text in own]
    items += [Item(text, TYPE) for value in _visible_values(place) if (text := _type_text(value))]
    return items + _aliases(place, "!") + [Item(text, TYPE) for text in _COMMON_TYPES]


def _symbols(place: Place, fields: list[str]) -> list[Item]:
    near, items, facts = list[Item](), list[Item](), facts_of(place.spec)
    for region in symbol_regions([region.owner for region in _regions_around(place)]):
        for name, ops in (region.symbols or {}).items():
            for op in ops:
                is_defined = op.spec is not ALIAS and op is not place.op and (op.regions or not op.syntax.guessed)
                if is_defined and (not fields or any(fits_symbol(place.spec, field, op) for field in fields)):
                    label = f"@{name}" if BARE_NAME.fullmatch(name) else f'@"{name}"'
                    (near if facts.is_near(op, place.region.owner) else items).append(
                        Item(label, SYMBOL, op.syntax.name)
                    )
    return near + items


def _blocks(place: Place) -> list[Item]:
    """The entry block cannot be gone to."""
    labels = [entry for entry in place.region.entries[1:] if entry.spec is LABEL and entry.syntax.fault is None]
    return [Item(label.syntax.name, BLOCK) for label in labels]


def _aliases(place: Place, sigil: str) -> list[Item]:
    wants_location = place.text.rstrip().endswith(("loc(", "callsite(", " at"))
    items: list[Item] = []
    for op in _regions_around(place)[-1].entries:
        syntax = op.syntax
        if op.spec is ALIAS and syntax.name.startswith(sigil) and syntax.fault is None and op is not place.op:
            value = as_unicode(syntax.text[syntax.name_end : min(syntax.end, syntax.name_end + 100)]).lstrip(" =")
            if value.startswith("loc(") == wants_location:
                items.append(Item(syntax.name, TYPE if sigil == "!" else ATTRIBUTE, value))
    return items
