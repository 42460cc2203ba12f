"""Holds the text of one op against its record. What needs other ops is left to `screening.py` and the rules."""

import re
from typing import Final

from dmalens_parser.attributes import AliasAttr, ArrayAttr, Attr, IntAttr, StringAttr, TextAttr, UnitAttr, Use
from dmalens_parser.nearness import closest
from dmalens_parser.spec import Field, Limits
from dmalens_parser.syntax import OpSyntax, SyntaxFault
from dmalens_parser.types import INDEX, SCALARS, ShapedType, Type

KINDS: Final = ("tile", "lock", "task", "amsel")
_SEGMENTS: Final = ("operandSegmentSizes", "operand_segment_sizes")
_WORD: Final = re.compile(r'(?:^|[<"])\s*([A-Za-z][\w-]*)')
_CLASSES: Final = {
    "memref": "a memref",
    "tensor": "a tensor",
    "integer": "a signless integer or an `index`",
    "float": "a float",
}


def flaw(syntax: OpSyntax, message: str, at: Attr | None = None) -> SyntaxFault:
    """It lies on the op's name, unless `at` is written."""
    is_written = at is not None and at.start < at.end
    return (
        SyntaxFault(at.start, at.end, message)
        if at and is_written
        else SyntaxFault(syntax.name_start, syntax.name_end, message)
    )


def type_flaw(syntax: OpSyntax, message: str, at: Attr | None = None) -> SyntaxFault:
    found = flaw(syntax, message, at)
    found.is_of_types = True
    return found


def uses_in(syntax: OpSyntax, field: str) -> list[Use]:
    found = syntax.fields.get(field)
    if isinstance(found, Use):
        return [found]
    return [item for item in found.items if isinstance(item, Use)] if isinstance(found, ArrayAttr) else []


def written_type(syntax: OpSyntax, field: str) -> Type | None:
    """Returns the type of an operand, or with "results" of the first result, unless it lies behind an alias."""
    use = syntax.fields.get(field)
    found = use.type if isinstance(use, Use) else next(iter(syntax.result_types), None) if field == "results" else None
    return None if found is None or (found.aliases and not isinstance(found, ShapedType)) else found


def written_shape(syntax: OpSyntax, field: str) -> ShapedType | None:
    found = written_type(syntax, field)
    return found if isinstance(found, ShapedType) else None


def scalar_of(found: Type) -> Type:
    """Arithmetic works on each element of a vector or a tensor."""
    return found.element if isinstance(found, ShapedType) and found.kind != "memref" else found


def is_of_class(found: Type, name: str) -> bool:
    """A type behind an alias may be of any class."""
    if name == "memref" or name == "tensor":
        return found.kind == name if isinstance(found, ShapedType) else bool(found.aliases)
    scalar = scalar_of(found)
    if not scalar.bits:
        return bool(scalar.aliases) and not isinstance(scalar, ShapedType)
    return scalar.text.startswith("i") if name == "integer" else not scalar.text.startswith(("i", "si", "ui"))


def misspelt_word(syntax: OpSyntax, field: str, known: list[str]) -> SyntaxFault | None:
    """Finds a slip in the first word of an enumerated attribute. A word that is near none may be newer."""
    attr = syntax.fields.get(field)
    found = None if attr is None or isinstance(attr, AliasAttr) else _WORD.search(syntax.text[attr.start : attr.end])
    meant = None if found is None or found[1] in known else closest(found[1], known)
    if found is None or meant is None:
        return None
    return flaw(syntax, f"`{field}` cannot be `{found[1]}`; did you mean `{meant}`?", attr)


def hold_against_record(syntax: OpSyntax) -> None:
    spec, found = syntax.spec, None
    for field in spec.demanding:
        found = _of_operands(syntax, field) or found
    if spec.attributes or syntax.dictionary is not None or syntax.properties is not None:
        found = _of_attributes(syntax) or found
    if spec.verify is not None:
        found = found or spec.verify(syntax)
    syntax.flaw = found or (_of_generic_counts(syntax) if syntax.generic else None)
    if spec.date is not None:
        spec.date(syntax)


def _of_operands(syntax: OpSyntax, field: Field) -> SyntaxFault | None:
    demand, written = field.demand, syntax.fields.get(field.name)
    if written is None:
        return None
    wanted = INDEX if demand in KINDS else SCALARS.get(demand)
    for use in uses_in(syntax, field.name):
        if wanted is not None:
            # Where any integer may be written with its type, the demand is only the default.
            use.wanted = wanted if use.type is None or field.kind not in ("number", "numbers") else None
            use.kind = demand if demand in KINDS else ""
        elif use.type is not None and not is_of_class(use.type, demand):
            return type_flaw(syntax, f"`{syntax.name}` takes {_CLASSES[demand]} here, not `{use.type.text}`", use)
    return None


def _of_attributes(syntax: OpSyntax) -> SyntaxFault | None:
    spec, entries = syntax.spec, [entry for one in syntax.dictionaries() for entry in one.entries]
    in_dictionary = {entry.value for entry in entries}
    for entry in entries:
        syntax.has_odd_key = syntax.has_odd_key or not (
            entry.key in spec.known_keys or entry.key in _SEGMENTS or "." in entry.key
        )
    for name, value in syntax.fields.items():
        limits = spec.attributes.get(name)
        problem = None if limits is None else _breach(value, limits, value in in_dictionary)
        if problem is not None:
            return flaw(syntax, f"`{name}` {problem}", value)
    return None


def _breach(value: Attr, limits: Limits, has_own_type: bool) -> str | None:
    """A number in a clause of the custom form gets its type from the op, and one in a dictionary does not."""
    types = limits.types
    if isinstance(value, (AliasAttr, Use)):
        return None
    if types == ["string"]:
        return "must be a string" if isinstance(value, (IntAttr, UnitAttr)) else None
    if types == ["bool"]:
        is_bool = isinstance(value, UnitAttr) or (
            isinstance(value, IntAttr) and value.type is not None and value.type.bits == 1
        )
        return None if is_bool else "must be `true` or `false`"
    if isinstance(value, ArrayAttr):
        return None
    if not isinstance(value, IntAttr):
        is_other = isinstance(value, (StringAttr, UnitAttr)) or (isinstance(value, TextAttr) and value.text[0] != "#")
        return "must be an integer" if types and is_other else None
    written = "i64" if value.type is None else value.type.text
    if types and (has_own_type or value.type is not None) and written not in types and written[0] != "!":
        return f"must have the type `{types[0]}`, not `{written}`" + (
            ", which a bare number has" if value.type is None else ""
        )
    if limits.least is not None and value.value < limits.least:
        return f"must be at least {limits.least}, not {value.value}"
    if limits.most is not None and value.value > limits.most:
        return f"must be at most {limits.most}, not {value.value}"
    return None


def _of_generic_counts(syntax: OpSyntax) -> SyntaxFault | None:
    """A custom form cannot be read with too few or too many operands, but the generic one can."""
    spec, count = syntax.spec, len(syntax.uses)
    operands = [field for field in spec.fields.values() if field.is_operand]
    if spec.checked or spec.normalize is not None or any(field.kind != "value" for field in operands):
        return None
    if count > len(operands) or any(field.name not in syntax.fields for field in operands):
        return flaw(
            syntax, f"`{syntax.name}` takes {len(operands)} operand{'' if len(operands) == 1 else 's'}, not {count}"
        )
    return None
