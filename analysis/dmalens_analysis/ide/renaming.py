"""Gives a value, block, symbol or alias another name, unless that would change what any name means."""

import re
from typing import Final

from dmalens_analysis.ide.differences import Replacement
from dmalens_analysis.ide.names import Name, occurrences, values_of
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.navigation import op_at
from dmalens_parser.symbols import lookup
from dmalens_parser.tokens import BARE_NAME

_LOCAL: Final = re.compile(r"\d+|[A-Za-z$._-][\w$.-]*", re.ASCII)
_SYMBOL: Final = re.compile(r'[^"\\\x00-\x1f]+')
_ALIAS: Final = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)


class RenameError(Exception):
    """Says why, for the user."""


def check_renameable(name: Name) -> None:
    if name.sigil == "@" and name.target.get("sym_name") is None:
        raise RenameError(
            f"`@{name.text}` is the default name of this `{name.target.syntax.name}`; write it there first"
        )


def rename(document: Document, name: Name, wanted: str) -> list[Replacement]:
    """The new name may come with its sigil or without."""
    check_renameable(name)
    sigil, text = name.sigil, wanted.strip().removeprefix(name.sigil)
    if sigil == "@":
        text, allowed, rule = text.strip('"'), _SYMBOL, "any text without quotes or backslashes"
    elif sigil == "%" or sigil == "^":
        allowed, rule = _LOCAL, "a number, or letters, digits and `_$.-` with no digit first"
    else:
        allowed, rule = _ALIAS, "letters, digits and `_$` with no digit first"
    if not allowed.fullmatch(text):
        raise RenameError(f"`{sigil}{text}` is not a name: after `{sigil}` comes {rule}")
    if text == name.text:
        return []
    places = occurrences(document, name)
    holder = _holder(document, name, places, text)
    if holder is not None:
        line = document.lines().line_of(holder.start()) + 1
        raise RenameError(f"`{sigil}{text}` is already defined, on line {line}")
    return [(place.at[0], place.at[1], _spelled(document, place, text + place.suffix)) for place in places]


def _spelled(document: Document, place: Name, text: str) -> str:
    if document.data.startswith(b'"', place.at[0]):
        return f'"{text}"'
    return f'@"{text}"' if place.sigil == "@" and not BARE_NAME.fullmatch(text) else place.sigil + text


def _holder(document: Document, name: Name, places: list[Name], text: str) -> Op | None:
    """Returns what already has the name where it would matter."""
    target, written = name.target, name.sigil + text
    if name.sigil == "%":
        return _value_holder(name, written)
    if name.sigil == "^":
        block = None if target.block is None else target.block.region.block_named(written)
        return None if block is None else block.label
    for place in places:
        for other in lookup(op_at(document, place.at[0]), text if name.sigil == "@" else written):
            return other
    return None


def _value_holder(name: Name, written: str) -> Op | None:
    """Returns a definition in the value's region, in one inside it, or in one around it."""
    assert name.value is not None
    block = name.value.block
    if block is None:
        return name.target if any(one.definition.name == written for one in name.target.arguments) else None
    regions = [block.region]
    for region in regions:
        for entry in region.entries:
            regions += entry.regions
    around = block.region.owner.block
    while around is not None:
        regions.append(around.region)
        around = around.region.owner.block
    for region in regions:
        for value in values_of(region):
            if value.definition.name == written:
                return value.owner
    return None
