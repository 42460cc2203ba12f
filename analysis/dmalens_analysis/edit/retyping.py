"""Changes a type that an op writes."""

import re

from dmalens_analysis.findings import Edit, Fix
from dmalens_parser.attributes import Use
from dmalens_parser.ir import Op
from dmalens_parser.reader import read_statement
from dmalens_parser.syntax import OpSyntax
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import Type


def _written(syntax: OpSyntax, use: Use | int) -> Type | None:
    return syntax.uses[use.slot].type if isinstance(use, Use) else syntax.result_types[use]


def retype(op: Op, use: Use | int, new: str) -> Fix | None:
    """Gives an operand, or the result with that index, the type. It tries each place where the old one is written."""
    syntax, old = op.syntax, _written(op.syntax, use)
    if old is None or not new.isascii() or op.parent is None:
        return None
    for place in re.compile(rf"(?<![\w<!%@.]){re.escape(old.text)}(?![\w<])").finditer(
        syntax.text, syntax.name_end, syntax.end
    ):
        text = syntax.text[: place.start()] + new + syntax.text[place.end() :]
        for after in read_statement(text, op.parent.spec.implies, remember=False):
            found = _written(after, use) if after.start == syntax.start and after.fault is None else None
            if found is not None and found.text == new and _suits_all(op, after):
                return Fix(f"Change the type to `{new}`", [Edit(op.span(place.start(), place.end()), new)], safe=False)
    return None


def _suits_all(op: Op, after: OpSyntax) -> bool:
    """One written type may stand for several operands."""
    for use in after.uses:
        value, before = op.operands[use.slot], op.syntax.uses[use.slot].type
        if value is not None and use.type is not before and are_different(op, use.type, value.type()):
            return False
    return True
