"""Reads the generic form, and names its operands as the custom form does."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr, Use
from dmalens_parser.cursor import COLON, COMMA, GREATER, LBRACE, LESS, LPAREN, LSQUARE, RPAREN, RSQUARE
from dmalens_parser.draft import Draft
from dmalens_parser.elements import read_region
from dmalens_parser.read_attributes import read_dictionary
from dmalens_parser.read_types import read_function_type
from dmalens_parser.spec import Field
from dmalens_parser.syntax import OpSyntax
from dmalens_parser.types import ShapedType

# Stands for the next operand in a list of static sizes, strides or offsets.
_DYNAMIC_SLOT: Final = -(2**63)


def read_generic(draft: Draft, syntax: OpSyntax) -> bool:
    if not draft.expect(LPAREN):
        return False
    while not draft.expect(RPAREN):
        if (draft.uses and not draft.expect(COMMA)) or draft.use() is None:
            return False
    if draft.skip(LSQUARE):
        while not draft.expect(RSQUARE):
            if (draft.successors and not draft.expect(COMMA)) or draft.successor() is None:
                return False
    if draft.char == LESS and not _read_properties(draft, syntax):
        return False
    if draft.skip(LPAREN):
        while not draft.expect(RPAREN):
            if (draft.regions and not draft.expect(COMMA)) or not read_region(draft):
                return False
    draft.dictionary_at = draft.last
    if draft.char == LBRACE:
        draft.dictionary = read_dictionary(draft)
        if draft.dictionary is None:
            return False
    return draft.expect(COLON) and _read_signature(draft)


def _read_properties(draft: Draft, syntax: OpSyntax) -> bool:
    checkpoint = draft.checkpoint()
    draft.skip(LESS)
    if draft.char != LBRACE:
        draft.rewind(checkpoint)
        return draft.balanced()
    syntax.properties = read_dictionary(draft)
    return syntax.properties is not None and draft.expect(GREATER)


def _read_signature(draft: Draft) -> bool:
    if draft.char == ord("!"):
        return bool(draft.sigil_name(ord("!"), "a function type"))
    checkpoint = draft.checkpoint()
    signature = read_function_type(draft)
    if signature is None:
        return False
    if len(signature.inputs) != len(draft.uses):
        draft.rewind(checkpoint)
        draft.furthest = -1
        return draft.want(f"as many operand types as operands ({len(draft.uses)})")
    for index, use in enumerate(draft.uses):
        use.type = signature.inputs[index]
    draft.result_types = signature.results
    return True


def name_operands(syntax: OpSyntax) -> None:
    """Fill the operand and successor fields. The attributes must be in place."""
    fields = syntax.fields
    operands = [field for field in syntax.spec.fields.values() if field.is_operand]
    segments = fields.pop("operandSegmentSizes", None) or fields.pop("operand_segment_sizes", None)
    if isinstance(segments, ArrayAttr):
        counts = [max(item.value, 0) if isinstance(item, IntAttr) else 0 for item in segments.items]
    else:
        counts = _deduce_counts(operands, syntax)
    first = 0
    for field, count in zip(operands, counts):  # noqa: B905 (revisions add segments at the end)
        uses = syntax.uses[first : first + count]
        first += count
        if field.is_list:
            listed = _merge(fields.get(field.name), uses, syntax.name_end)
            if listed.items or field.kind == "values":
                fields[field.name] = listed
        elif uses:
            fields[field.name] = uses[0]
    successors = list(syntax.successors)
    for field in syntax.spec.fields.values():
        if field.kind == "block" and successors:
            fields[field.name] = successors.pop(0)


def _deduce_counts(operands: list[Field], syntax: OpSyntax) -> list[int]:
    """Guesses segment sizes: an operand list after a memref holds its indices, or else all that is spare."""
    spare = len(syntax.uses) - sum([field.kind == "value" for field in operands])
    lists = sum([field.is_list for field in operands])
    counts: list[int] = []
    for field in operands:
        count = 1
        if field.kind != "value":
            count = max(spare, 0)
            taken = sum(counts)
            before = syntax.uses[taken - 1].type if 0 < taken <= len(syntax.uses) else None
            if not field.is_list:
                count = 0 if field.name in syntax.fields else min(count, 1)
            elif lists > 1 and isinstance(before, ShapedType) and before.shape is not None:
                count = min(count, len(before.shape))
            spare -= count
        counts.append(count)
    return counts


def _merge(static: Attr | None, uses: list[Use], at: int) -> ArrayAttr:
    dynamic: list[Attr] = list(uses)
    if not isinstance(static, ArrayAttr):
        return ArrayAttr(uses[0].start if uses else at, uses[-1].end if uses else at, dynamic)
    items: list[Attr] = []
    for item in static.items:
        is_slot = isinstance(item, IntAttr) and item.value == _DYNAMIC_SLOT
        items.append(dynamic.pop(0) if is_slot and dynamic else item)
    return ArrayAttr(static.start, static.end, items)
