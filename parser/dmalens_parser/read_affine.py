"""Reads affine maps and sets, and the expressions over SSA values that stand for them in custom forms."""

from dmalens_parser.affine import (
    CEILDIV,
    CONSTANT,
    FLOORDIV,
    INPUT,
    MOD,
    PRODUCT,
    SUM,
    AffineMap,
    Expr,
    combine,
    negated,
)
from dmalens_parser.attributes import Attr, MapAttr, Use
from dmalens_parser.cursor import (
    COLON,
    COMMA,
    EQUAL,
    GREATER,
    LESS,
    LPAREN,
    LSQUARE,
    MINUS,
    PERCENT,
    RPAREN,
    RSQUARE,
    Cursor,
    as_unicode,
    is_digit,
)
from dmalens_parser.limits import MAX_BRACKET_DEPTH, MAX_EXPRESSION_DEPTH


class ExpressionReader:
    """Inputs are the identifiers in `names`. With None they are SSA values, numbered as they come."""

    def __init__(self, cursor: Cursor, names: list[str] | None) -> None:
        self.cursor = cursor
        self.names = names
        self.uses: list[Use] = []  # the first of each value
        self.is_symbol: list[bool] = []
        self.results: list[Expr] = []
        self.places: list[Attr] = []

    def result(self) -> bool:
        start = self.cursor.pos
        expr = self.sum()
        if expr is not None:
            self.results.append(expr)
            self.places.append(Attr(start, self.cursor.last))
        return expr is not None

    def lone_result(self) -> bool:
        """Reads a number or a value, with no operator."""
        expr = self._operand()
        if expr is not None:
            self.results.append(expr)
        return expr is not None

    def results_until(self, closer: int) -> bool:
        first = len(self.results)
        while not self.cursor.expect(closer):
            if (len(self.results) > first and not self.cursor.expect(COMMA)) or not self.result():
                return False
        return True

    def over_values(self, start: int) -> tuple[MapAttr, list[Attr]]:
        """Returns the map of the results so far, and its operands. Dimensions come before symbols."""
        order = [at for at in range(len(self.uses)) if not self.is_symbol[at]]
        dimensions = len(order)
        order += [at for at in range(len(self.uses)) if self.is_symbol[at]]
        results = self.results
        if dimensions < len(order):
            moved = [Expr(INPUT, order.index(at)) for at in range(len(order))]
            results = [result.substituted(moved) for result in results]
        found = AffineMap(dimensions, len(order) - dimensions, results)
        operands: list[Attr] = [self.uses[at] for at in order]
        return MapAttr(start, self.cursor.last, found.text(), found, self.places), operands

    def sum(self) -> Expr | None:
        cursor, left = self.cursor, self._product()
        while left is not None and (cursor.char == ord("+") or cursor.char == MINUS):
            subtracts = cursor.char == MINUS
            cursor.advance(cursor.pos + 1)
            right = self._product()
            left = None if right is None else self._join(SUM, left, negated(right) if subtracts else right)
        return left

    def _product(self) -> Expr | None:
        cursor, left = self.cursor, self._operand()
        while left is not None:
            kind = PRODUCT if cursor.char == ord("*") else cursor.peek_word()
            if kind not in (PRODUCT, FLOORDIV, CEILDIV, MOD):
                break
            cursor.advance(cursor.pos + len(kind))
            right = self._operand()
            left = None if right is None else self._join(kind, left, right)
        return left

    def _join(self, kind: str, left: Expr, right: Expr) -> Expr | None:
        joined = combine(kind, left, right)
        if joined.depth <= MAX_EXPRESSION_DEPTH:
            return joined
        self.cursor.want(f"at most {MAX_EXPRESSION_DEPTH} operators in a row")
        return None

    def _operand(self) -> Expr | None:
        cursor = self.cursor
        if is_digit(cursor.char):
            value = cursor.integer()
            return None if value is None else Expr(CONSTANT, value)
        if cursor.char != LPAREN and cursor.char != MINUS:
            return self._value() if self.names is None else self._identifier(self.names)
        if cursor.depth >= MAX_BRACKET_DEPTH:
            cursor.want(f"at most {MAX_BRACKET_DEPTH} levels of brackets")
            return None
        negates = cursor.char == MINUS
        cursor.advance(cursor.pos + 1)
        cursor.depth += 1
        inner = self._operand() if negates else self.sum()
        cursor.depth -= 1
        if inner is None:
            return None
        return negated(inner) if negates else inner if cursor.expect(RPAREN) else None

    def _identifier(self, names: list[str]) -> Expr | None:
        if self.cursor.peek_word() in names:
            return Expr(INPUT, names.index(self.cursor.word()))
        self.cursor.want("a number, or a dimension or symbol of the map")
        return None

    def _value(self) -> Expr | None:
        cursor = self.cursor
        is_symbol = cursor.char != PERCENT and cursor.skip_keyword("symbol")
        if is_symbol and not cursor.expect(LPAREN):
            return None
        use = cursor.use()
        if use is None or (is_symbol and not cursor.expect(RPAREN)):
            return None
        for at, known in enumerate(self.uses):
            if known.name == use.name and known.number == use.number:
                return Expr(INPUT, at)
        self.uses.append(use)
        self.is_symbol.append(is_symbol)
        return Expr(INPUT, len(self.uses) - 1)


def read_map(cursor: Cursor) -> MapAttr | None:
    """`affine_map<...>`, `affine_set<...>`, or either without its wrapper, as they were written before 2020."""
    start = cursor.pos
    wrapper = cursor.word()
    if (wrapper and not cursor.expect(LESS)) or not cursor.expect(LPAREN):
        return None
    names: list[str] = []
    if not _read_names(cursor, names, RPAREN):
        return None
    dimensions = len(names)
    if cursor.skip(LSQUARE) and not _read_names(cursor, names, RSQUARE):
        return None
    reader = ExpressionReader(cursor, names)
    equalities: list[bool] | None = None
    if wrapper == "affine_set" or (not wrapper and cursor.char == COLON):
        equalities = _read_constraints(reader)
        if equalities is None:
            return None
    elif not (cursor.arrow() and cursor.expect(LPAREN) and reader.results_until(RPAREN)):
        return None
    if wrapper and not cursor.expect(GREATER):
        return None
    found = AffineMap(dimensions, len(names) - dimensions, reader.results, equalities)
    return MapAttr(start, cursor.last, as_unicode(cursor.text[start : cursor.last]), found, [])


def _read_names(cursor: Cursor, names: list[str], closer: int) -> bool:
    first = len(names)
    while not cursor.expect(closer):
        if len(names) > first and not cursor.expect(COMMA):
            return False
        name = cursor.word()
        if not name:
            return cursor.want("a name such as `d0`")
        names.append(name)
    return True


def _read_constraints(reader: ExpressionReader) -> list[bool] | None:
    cursor = reader.cursor
    if not (cursor.expect(COLON) and cursor.expect(LPAREN)):
        return None
    equalities: list[bool] = []
    while not cursor.expect(RPAREN):
        left = None if equalities and not cursor.expect(COMMA) else reader.sum()
        if left is None:
            return None
        relation = cursor.char
        if not (cursor.skip(GREATER) or cursor.skip(LESS) or cursor.skip(EQUAL)) or not cursor.skip(EQUAL):
            cursor.want("`>=`, `<=` or `==`")
            return None
        right = reader.sum()
        if right is None:
            return None
        if relation == LESS:
            left, right = right, left
        is_zero = right.kind == CONSTANT and right.value == 0
        reader.results.append(left if is_zero else combine(SUM, left, negated(right)))
        equalities.append(relation == EQUAL)
    return equalities
