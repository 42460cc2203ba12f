"""Reads an op that has no declaration, or that does not match its declaration.

Nothing is known of its syntax, so this only finds the names it mentions, its
regions, and where the next op begins.
"""

from collections.abc import Callable

from dmalens_parser.attributes import AliasAttr, StringAttr
from dmalens_parser.cursor import (
    AT,
    BANG,
    CARET,
    COLON,
    END,
    EQUAL,
    HASH,
    HOLE,
    LBRACE,
    LESS,
    LPAREN,
    PERCENT,
    QUOTE,
    RBRACE,
    RPAREN,
    RSQUARE,
    closer_of,
    is_letter,
    is_word,
)
from dmalens_parser.draft import Draft
from dmalens_parser.read_attributes import read_location
from dmalens_parser.syntax import Definition, OpSyntax, RegionSyntax, SyntaxFault


def read_undeclared(draft: Draft, syntax: OpSyntax, begins_op: Callable[[Draft], bool]) -> SyntaxFault | None:
    """Returns what is wrong in any dialect: an unclosed string or bracket, or a stray one."""
    closers: list[int] = []
    fault: SyntaxFault | None = None
    has_signature = False
    binds_up_to = -1
    syntax.guessed = True
    while draft.char != END:
        c, start = draft.char, draft.pos
        may_begin = is_letter(c) or c == PERCENT or c == QUOTE or c == CARET
        if may_begin and not closers and start > syntax.start and begins_op(draft):
            break
        if c == PERCENT:
            _read_name(draft)
        elif c == CARET:
            if draft.successor() is None:
                draft.advance(start + 1)
        elif c == AT:
            has_signature = _read_symbol(draft) or has_signature
        elif c == QUOTE:
            if draft.string() is None and fault is None:
                fault = SyntaxFault(start, draft.last, 'expected `"` to close the string')
        elif c == HASH or c == BANG:
            _read_alias(draft)
        elif c == HOLE:
            draft.regions.append(RegionSyntax(start, start + 1, None))
            draft.advance(start + 1)
            binds_up_to = start
        elif is_word(c):
            _read_word(draft, syntax, not closers)
        else:
            draft.advance(start + 1)
            if c == LBRACE and draft.at(draft.word_end(draft.pos)) != EQUAL and _is_short_region(draft):
                binds_up_to = start
            if closer_of(c) != END and c != LESS:
                closers.append(closer_of(c))
            elif c == RPAREN or c == RSQUARE or c == RBRACE:
                if fault is None and (not closers or closers[-1] != c):
                    wanted = f"`{chr(closers[-1])}`" if closers else "the end of the op"
                    fault = SyntaxFault(start, start + 1, f"expected {wanted}, found `{chr(c)}`")
                if closers:
                    closers.pop()
    if closers and fault is None:
        fault = SyntaxFault(draft.last - 1, draft.last, f"expected `{chr(closers[-1])}`")
    _guess_arguments(draft, draft.last if has_signature else binds_up_to)
    return fault


def _is_short_region(draft: Draft) -> bool:
    checkpoint = draft.checkpoint()
    draft.word()
    closed = draft.char == RBRACE
    draft.rewind(checkpoint)
    return closed


def _read_name(draft: Draft) -> None:
    start = draft.pos
    use = draft.use()
    if use is None:
        draft.advance(start + 1)
    elif draft.char == EQUAL:
        draft.uses.pop()
        draft.arguments.append(Definition(use.start, use.end, use.name, 1, None))


def _read_symbol(draft: Draft) -> bool:
    """Returns whether a list of typed arguments seems to follow, as in a function's declaration."""
    start = draft.pos
    name = draft.symbol()
    if name is None:
        draft.advance(max(start + 1, draft.last))
        return False
    if not draft.names:
        draft.put("sym_name", StringAttr(start, draft.last, name))
    checkpoint = draft.checkpoint()
    if draft.char == LESS:
        draft.balanced()
    typed = draft.skip(LPAREN)
    draft.word()
    is_output = draft.word() != "" and draft.char == COLON  # `out name: type`, which is no value
    typed = typed and (is_output or (draft.use() is not None and draft.char == COLON))
    draft.rewind(checkpoint)
    return typed


def _read_alias(draft: Draft) -> None:
    start = draft.pos
    draft.advance(draft.name_end(start + 1))
    name = draft.text[start : draft.last]
    if draft.char == LESS:
        checkpoint = draft.checkpoint()
        if not draft.balanced() or draft.text.find("%", checkpoint[0], draft.last) >= 0:
            draft.rewind(checkpoint)
    elif len(name) > 1 and "." not in name:
        draft.aliases.append(AliasAttr(start, draft.last, name))


def _read_word(draft: Draft, syntax: OpSyntax, outermost: bool) -> None:
    end = draft.word_end(draft.pos)
    if outermost and draft.at(end) == LPAREN and draft.peek_word() == "loc":
        checkpoint = draft.checkpoint()
        syntax.location = read_location(draft)
        if syntax.location is not None:
            return
        draft.rewind(checkpoint)
    draft.advance(end)


def _guess_arguments(draft: Draft, end: int) -> None:
    """Any name before a region may be one of its arguments. The binder keeps those that are not in scope."""
    draft.arguments += [Definition(use.start, use.end, use.name, 1, None) for use in draft.uses if use.start < end]
