"""The pieces of the `affine` dialect's custom forms. Each fills the fields that the generic form has."""

from dmalens_parser.attributes import AliasAttr, ArrayAttr, Attr, IntAttr, MapAttr
from dmalens_parser.cursor import COMMA, HASH, LPAREN, LSQUARE, MINUS, PERCENT, RPAREN, RSQUARE, is_digit
from dmalens_parser.draft import Draft
from dmalens_parser.elements import Element
from dmalens_parser.read_affine import ExpressionReader, read_map
from dmalens_parser.read_attributes import read_attribute


class MapElement(Element):
    def __init__(self, map_field: str, operands_field: str) -> None:
        self.map_field = map_field
        self.operands_field = operands_field

    def put(self, draft: Draft, found: Attr, operands: list[Attr]) -> bool:
        draft.put(self.map_field, found)
        return draft.put(self.operands_field, ArrayAttr(found.start, draft.last, operands))


class Subscripts(MapElement):
    """`[%i + 1, symbol(%n)]`"""

    def read(self, draft: Draft) -> bool:
        start, reader = draft.pos, ExpressionReader(draft, None)
        if not (draft.expect(LSQUARE) and reader.results_until(RSQUARE)):
            return False
        found, operands = reader.over_values(start)
        return self.put(draft, found, operands)


class Application(MapElement):
    """`#map(%i)[%n]`, with a map or a set."""

    def read(self, draft: Draft) -> bool:
        found: Attr | None = None
        if draft.char == HASH:
            found = read_attribute(draft)
        elif draft.char == LPAREN or draft.peek_word() in ("affine_map", "affine_set"):
            found = read_map(draft)
        else:
            draft.want("an affine map or set")
        operands: list[Attr] = []
        if not isinstance(found, (MapAttr, AliasAttr)) or not draft.expect(LPAREN):
            return False
        if not _read_operands(draft, operands, RPAREN):
            return False
        if draft.skip(LSQUARE) and not _read_operands(draft, operands, RSQUARE):
            return False
        return self.put(draft, found, operands)


def _read_operands(draft: Draft, operands: list[Attr], closer: int) -> bool:
    first = len(operands)
    while not draft.expect(closer):
        use = None if len(operands) > first and not draft.expect(COMMA) else draft.use()
        if use is None:
            return False
        operands.append(use)
    return True


class Bound(Application):
    """Reads a bound of an `affine.for`: a number, a value, which is a symbol, or an application."""

    def read(self, draft: Draft) -> bool:
        if not (draft.char == PERCENT or draft.char == MINUS or is_digit(draft.char)):
            draft.want("a number")
            draft.want("a value such as `%name`")
            return super().read(draft)
        start, reader = draft.pos, ExpressionReader(draft, None)
        if not reader.lone_result():
            return False
        reader.is_symbol = [True] * len(reader.uses)
        found, operands = reader.over_values(start)
        return self.put(draft, found, operands)


class ParallelBounds(Element):
    """`(0, max(%a, %b)) to (8, min(%n, 8))`. `operands` holds those of the lower bounds, then those of the upper."""

    def read(self, draft: Draft) -> bool:
        start = draft.pos
        operands: list[Attr] = []
        if not (_read_groups(draft, "lower", "max", operands) and draft.keyword("to")):
            return False
        if not _read_groups(draft, "upper", "min", operands):
            return False
        return draft.put("operands", ArrayAttr(start, draft.last, operands))


def _read_groups(draft: Draft, side: str, keyword: str, operands: list[Attr]) -> bool:
    start, reader = draft.pos, ExpressionReader(draft, None)
    if not draft.expect(LPAREN):
        return False
    groups: list[Attr] = []
    while not draft.expect(RPAREN):
        if groups and not draft.expect(COMMA):
            return False
        first, at = len(reader.results), draft.pos
        if draft.skip_keyword(keyword):
            if not (draft.expect(LPAREN) and reader.results_until(RPAREN)):
                return False
        elif not reader.result():
            return False
        groups.append(IntAttr(at, draft.last, len(reader.results) - first))
    found, uses = reader.over_values(start)
    operands += uses
    draft.put(f"{side}_groups", ArrayAttr(start, draft.last, groups))
    return draft.put(f"{side}_map", found)
