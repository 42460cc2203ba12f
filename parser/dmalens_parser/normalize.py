"""Brings the fields of every spelling of an op to one shape."""

from dmalens_parser.attributes import ArrayAttr, Attr, DictAttr, IntAttr, StringAttr, SymbolAttr
from dmalens_parser.generic import name_operands
from dmalens_parser.syntax import NO_SYMBOLS, OpSyntax


def normalize(syntax: OpSyntax) -> None:
    spec = syntax.spec
    if syntax.properties is not None:
        _add_attributes(syntax, syntax.properties)
    if syntax.dictionary is not None:
        _add_attributes(syntax, syntax.dictionary)
    if syntax.generic:
        name_operands(syntax)
    if spec.dropped and syntax.result_types and syntax.result_types[0].text.partition("<")[0] in spec.dropped:
        syntax.legacy = True
    if spec.normalize is not None:
        spec.normalize(syntax.fields)
    if syntax.generic or syntax.text.find("@", syntax.start, syntax.end) >= 0:
        _collect_symbols(syntax)


def _add_attributes(syntax: OpSyntax, dictionary: DictAttr) -> None:
    spec = syntax.spec
    for entry in dictionary.entries:
        name = spec.renames.get(entry.key, entry.key)
        if entry.key in spec.dropped:
            syntax.legacy = True
        if name in syntax.fields:
            continue
        value = entry.value
        field = spec.fields.get(name)
        if field is not None:
            if isinstance(value, IntAttr) and 0 <= value.value < len(field.words):
                value = StringAttr(value.start, value.end, field.words[value.value])
            elif isinstance(value, StringAttr) and field.kind == "symbol":
                value = SymbolAttr(value.start, value.end, value.value, [])
            elif isinstance(value, SymbolAttr) and field.kind == "name":
                value = StringAttr(value.start, value.end, value.name)
        syntax.fields[name] = value


def _collect_symbols(syntax: OpSyntax) -> None:
    found: list[SymbolAttr] = []
    for name, value in syntax.fields.items():
        if name in syntax.spec.fields:
            items: list[Attr] = value.items if isinstance(value, ArrayAttr) else [value]
            found += [item for item in items if isinstance(item, SymbolAttr)]
    syntax.symbols = found or NO_SYMBOLS
