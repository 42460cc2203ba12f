"""Symbols and aliases. They are looked up when asked for, so an edit to one never rebinds its users."""

from typing import Final

from dmalens_parser.attributes import AliasAttr, Attr, SymbolAttr
from dmalens_parser.ir import Note, Op, Problem, Region, Span
from dmalens_parser.spec import ALIAS

_MAX_ALIAS_CHAIN: Final = 100


def symbol_name(op: Op) -> str | None:
    syntax = op.syntax
    if syntax.symbol_name == "":
        name = syntax.name if op.spec is ALIAS else op.string("sym_name")
        syntax.symbol_name = op.spec.default_name if name is None else name
    return syntax.symbol_name


def symbol_span(op: Op) -> Span:
    name = op.get("sym_name")
    return op.name_span() if name is None else op.span_of(name)


def _owns_its_name(op: Op) -> bool:
    """Older allocations refer to a `memref.global` of their name; a guessed name may be a reference too."""
    if op.spec.once_referred and op.syntax.legacy:
        return False
    return op.spec is ALIAS or (
        "sym_name" in op.spec.fields and (op.spec.default_name is None or bool(op.get("sym_name")))
    )


def index_symbols(region: Region) -> list[Problem]:
    """Fill the region's table, and return the names that are defined twice."""
    table: dict[str, list[Op]] = {}
    owners: dict[str, Op] = {}
    problems: list[Problem] = []
    for op in region.entries:
        name = symbol_name(op)
        if name is None:
            continue
        if not _owns_its_name(op):
            table.setdefault(name, []).append(op)
            continue
        first = owners.setdefault(name, op)
        if first is op:
            table.setdefault(name, []).insert(0, op)
        elif region.owner.spec.symbol_table:
            message = f"`{name if op.spec is ALIAS else '@' + name}` is already defined"
            note = Note(symbol_span(first), "first defined here")
            problems.append(Problem("redefined-name", symbol_span(op), message, [note]))
    region.symbols = table
    return problems


def _defined_in(op: Op, name: str) -> list[Op] | None:
    for region in op.regions:
        if region.symbols is not None and name in region.symbols:
            return region.symbols[name]
    return None


def lookup(user: Op, name: str) -> list[Op]:
    """Returns the ops of that name in the nearest table that has any."""
    scope = user.parent
    while scope is not None:
        found = _defined_in(scope, name)
        opened = scope.symbol("symbol") if scope.spec.opens_symbol else None
        if opened is not None:
            for device in lookup(scope, opened.name):
                found = found or _defined_in(device, name)
        if found is not None:
            return found
        scope = scope.parent
    return []


def symbol_regions(around: list[Op]) -> list[Region]:
    """Returns the regions whose symbols can be named inside these ops, the nearest first."""
    regions: list[Region] = []
    for op in around:
        opened = op.symbol("symbol") if op.spec.opens_symbol else None
        regions += op.regions
        if opened is not None:
            regions += [region for scope in lookup(op, opened.name) for region in scope.regions]
    return regions


def resolve_symbol(user: Op, symbol: SymbolAttr) -> list[Op]:
    found = lookup(user, symbol.name)
    for name in symbol.nested:
        found = (_defined_in(found[0], name) or []) if found else []
    return found


def derived_from(user: Op, name: str) -> tuple[Op, str] | None:
    """Returns the op that lowering will make a symbol of this name from, and what it adds to the op's own name."""
    for at in range(len(name) - 1, 0, -1):
        if name[at] == "_":
            for named in lookup(user, name[:at]):
                if name.startswith(named.spec.derives, at):
                    return named, name[at:]
    return None


def resolve_alias(user: Op, attr: Attr | None) -> Attr | None:
    """Returns what an alias stands for, or the attribute itself. Its position is then not in `user`."""
    for _ in range(_MAX_ALIAS_CHAIN):
        if not isinstance(attr, AliasAttr):
            return attr
        found = lookup(user, attr.name)
        attr = found[0].get("value") if found else None
    return None
