"""Reads the text of one statement into ops, labels and aliases."""

from sys import intern
from typing import Final

from dmalens_parser.attributes import ArrayAttr, Use
from dmalens_parser.clauses import clauses_at
from dmalens_parser.cursor import (
    AT,
    BANG,
    CARET,
    COLON,
    COMMA,
    END,
    EQUAL,
    HASH,
    HOLE,
    LBRACE,
    LPAREN,
    PERCENT,
    QUOTE,
    as_unicode,
    is_letter,
    is_word,
)
from dmalens_parser.demands import hold_against_record
from dmalens_parser.dialects.registry import STILL_GROWING, find_spec, is_legacy_name
from dmalens_parser.draft import Checkpoint, Draft
from dmalens_parser.elements import read_arguments
from dmalens_parser.formats import custom_form
from dmalens_parser.generic import read_generic
from dmalens_parser.limits import MAX_RESULTS
from dmalens_parser.normalize import normalize
from dmalens_parser.read_attributes import read_attribute, read_dictionary, read_location
from dmalens_parser.spec import ALIAS, LABEL, UNKNOWN, OpSpec
from dmalens_parser.syntax import Definition, OpSyntax, SyntaxFault
from dmalens_parser.undeclared import read_undeclared

_MAX_REMEMBERED: Final = 10_000
_LONGEST_REMEMBERED: Final = 500
_OP_NAME: Final = "an op name such as `dialect.op`"

_remembered: Final[dict[str, dict[str, list[OpSyntax]]]] = {}  # by implied prefix, then by text


def spec_named(name: str, prefix: str) -> OpSpec | None:
    """A name with no dialect is first looked for in the one that its place implies."""
    return (find_spec(prefix + name) if prefix and "." not in name else None) or find_spec(name)


def forget_statements() -> None:
    _remembered.clear()


def read_statement(text: str, prefix: str, remember: bool) -> list[OpSyntax]:
    """Never fails: what cannot be read becomes an op with a fault."""
    remembered = _remembered.get(prefix)
    if remembered is None:
        remembered = _remembered[prefix] = {}
    found = remembered.get(text)
    if found is None:
        draft = Draft(text, prefix)
        found = []
        while draft.char != END:
            found.append(_read_entry(draft))
        if remember and len(text) <= _LONGEST_REMEMBERED:
            if len(remembered) >= _MAX_REMEMBERED:
                remembered.clear()
            remembered[text] = found
    return found


def _read_entry(draft: Draft) -> OpSyntax:
    start = draft.checkpoint()
    syntax = OpSyntax(UNKNOWN, draft.text, draft.pos)
    if _read(draft, syntax):
        return _finish(draft, syntax)
    draft.rewind(start)
    if syntax.spec.lenient and not syntax.generic:
        syntax.spec, syntax.location, draft.result_types = UNKNOWN, None, None
    if syntax.spec is UNKNOWN and syntax.name and not syntax.generic:
        return _read_unknown(draft, syntax)
    broken = _read_broken(draft, start)
    return (_read_without_clause(draft, broken) if broken.spec.dialect in STILL_GROWING else None) or broken


def _finish(draft: Draft, syntax: OpSyntax) -> OpSyntax:
    draft.hand_over(syntax)
    normalize(syntax)
    if syntax.spec.complete is not None and not syntax.generic:
        syntax.spec.complete(syntax)
    if syntax.spec.implies:
        _find_inline_ops(syntax)
    _check_result_count(syntax)
    hold_against_record(syntax)
    return syntax


def _read_without_clause(draft: Draft, broken: OpSyntax) -> OpSyntax | None:
    """Reads the op with the shortest clause left out that begins where it broke. The draft stands at its end."""
    for start, end in clauses_at(draft, broken):
        trial = Draft(draft.text[:start] + " " * (end - start) + draft.text[end:], draft.prefix)
        trial.advance(broken.start)
        syntax = OpSyntax(UNKNOWN, draft.text, broken.start)
        if _read(trial, syntax) and max(trial.last, end) == broken.end:
            _finish(trial, syntax).end = broken.end
            inside = [use for use in broken.uses if start <= use.start < end]
            syntax.uses = syntax.uses + [
                Use(use.start, use.end, use.name, use.number, len(syntax.uses) + at) for at, use in enumerate(inside)
            ]
            syntax.clause = SyntaxFault(start, end, "")
            return syntax
    return None


def _find_inline_ops(syntax: OpSyntax) -> None:
    for region in syntax.regions:
        for only in region.inline or []:
            only.spec = spec_named(only.name, syntax.spec.implies) or UNKNOWN


def _read(draft: Draft, syntax: OpSyntax) -> bool:
    if draft.char == CARET:
        return _read_label(draft, syntax)
    if draft.char == HASH or draft.char == BANG:
        return _read_alias(draft, syntax)
    if not _read_head(draft, syntax):
        return False
    if syntax.generic:
        matched = read_generic(draft, syntax)
    else:
        matched = syntax.spec is not UNKNOWN and custom_form(syntax.spec).read(draft)
    if not matched:
        return False
    if draft.char == END:
        return True
    if draft.char == LBRACE and draft.dictionary is None:
        # Where an op's dictionary stands has changed between releases, so the end is always allowed.
        draft.dictionary_at = draft.last
        draft.dictionary = read_dictionary(draft)
        if draft.dictionary is None:
            return False
    if draft.peek_word() == "loc":
        syntax.location = read_location(draft)
        if syntax.location is None:
            return False
    return _ends_here(draft)


def _read_head(draft: Draft, syntax: OpSyntax) -> bool:
    """Reads the results and the name."""
    if draft.char == PERCENT and not _read_results(draft, syntax):
        return False
    syntax.name_start = syntax.name_end = draft.pos
    syntax.generic = draft.char == QUOTE
    if syntax.generic:
        name = draft.string() or ""
    else:
        name = draft.peek_word()
        if not name or name.endswith("."):
            return draft.want(_OP_NAME)
        draft.word()
    syntax.name = intern(name)
    syntax.name_end = draft.last
    spec = spec_named("func.constant" if name == "constant" and draft.char == AT else name, draft.prefix)
    if spec is not None and not (syntax.generic and "." not in name):
        syntax.spec = spec
        syntax.legacy = name != spec.name and not _is_implied(syntax, draft) and is_legacy_name(name)
    return bool(name) or draft.want(_OP_NAME)


def _read_results(draft: Draft, syntax: OpSyntax) -> bool:
    results: list[Definition] = []
    syntax.results = results
    while True:
        start = draft.pos
        name = draft.sigil_name(PERCENT, "a name such as `%result`")
        if not name:
            return False
        result = Definition(start, draft.last, name, 1, None)
        results.append(result)
        if draft.skip(COLON):
            count = draft.integer()
            if count is None or not 0 < count <= MAX_RESULTS:
                return draft.want(f"a number of results from 1 to {MAX_RESULTS}")
            result.count = count
        if not draft.skip(COMMA):
            return draft.expect(EQUAL)


def _read_label(draft: Draft, syntax: OpSyntax) -> bool:
    syntax.name = draft.sigil_name(CARET, "a block name such as `^bb0`")
    if not syntax.name:
        return False
    syntax.spec = LABEL
    syntax.name_end = draft.last
    return (draft.char != LPAREN or read_arguments(draft, True) is not None) and draft.expect(COLON)


def _read_alias(draft: Draft, syntax: OpSyntax) -> bool:
    syntax.name = draft.sigil_name(draft.char, "an alias name")
    if not syntax.name:
        return False
    syntax.spec = ALIAS
    syntax.name_end = draft.last
    if not draft.expect(EQUAL):
        return False
    checkpoint = draft.checkpoint()
    if draft.put("value", read_attribute(draft)) and _ends_here(draft):
        return True
    # Before 2022 a type's alias was written `!name = type T`.
    draft.rewind(checkpoint)
    return draft.skip_keyword("type") and draft.put("value", read_attribute(draft)) and _ends_here(draft)


def _ends_here(draft: Draft) -> bool:
    """Returns whether what follows a complete op can be blamed on something else than that op."""
    if draft.char == END or draft.char == CARET or draft.on_new_line() or _looks_like_op(draft):
        return True
    if draft.char == HASH or draft.char == BANG:
        checkpoint = draft.checkpoint()
        draft.advance(draft.name_end(draft.pos + 1))
        is_alias = draft.char == EQUAL
        draft.rewind(checkpoint)
        if is_alias:
            return True
    return draft.want("the end of the op")


def _looks_like_op(draft: Draft) -> bool:
    if is_letter(draft.char):
        name = draft.peek_word()
        return "." in name or spec_named(name, draft.prefix) is not None
    checkpoint, explain = draft.checkpoint(), draft.explain
    draft.explain = False
    probe = OpSyntax(UNKNOWN, draft.text, draft.pos)
    found = _read_head(draft, probe) and (draft.char == LPAREN if probe.generic else True)
    draft.explain = explain
    draft.rewind(checkpoint)
    return found


def _begins_op(draft: Draft) -> bool:
    """Returns whether the op at the cursor is sure enough to end an undeclared op before it."""
    c = draft.char
    if is_letter(c):
        name = draft.peek_word()
        if spec_named(name, draft.prefix) is None:
            return "." in name and draft.on_new_line()
    elif c == PERCENT and draft.text[draft.last - 1] == ",":
        return False
    trial = Draft("", draft.prefix)
    trial.text, trial.size = draft.text, draft.size
    trial.advance(draft.pos)
    probe = OpSyntax(UNKNOWN, draft.text, draft.pos)
    if c == PERCENT:
        return _read_head(trial, probe) and (probe.generic or "." in probe.name or _is_implied(probe, draft))
    if c == CARET:
        return _read_label(trial, probe) and _looks_like_op(trial)
    return _read(trial, probe) and (not probe.generic or "." in probe.name)


def _is_implied(syntax: OpSyntax, draft: Draft) -> bool:
    return bool(draft.prefix) and syntax.spec.name == draft.prefix + syntax.name


def _read_unknown(draft: Draft, syntax: OpSyntax) -> OpSyntax:
    draft.advance(syntax.name_end)
    syntax.fault = read_undeclared(draft, syntax, _begins_op)
    draft.hand_over(syntax)
    if syntax.fault is None and "." not in syntax.name:
        message = f"expected {_OP_NAME}, found `{syntax.name}`"
        syntax.fault = SyntaxFault(syntax.name_start, syntax.name_end, message)
        syntax.fault.doubtful = True
    return syntax


def _read_broken(draft: Draft, start: Checkpoint) -> OpSyntax:
    """Read again to learn what was wanted, then keep what can be kept."""
    syntax = OpSyntax(UNKNOWN, draft.text, draft.pos)
    draft.explain, draft.furthest, draft.salvage = True, -1, {}
    _read(draft, syntax)
    draft.explain = False
    fault = _explain(draft, syntax)
    draft.rewind(start)
    draft.result_types = syntax.properties = syntax.location = None
    if syntax.name:
        draft.advance(syntax.name_end)
    elif syntax.results:
        draft.advance(syntax.results[-1].end)
    read_undeclared(draft, syntax, _begins_op)
    draft.hand_over(syntax)
    for name, value in draft.salvage.items():
        if not isinstance(value, (Use, ArrayAttr)):
            syntax.fields[name] = value
    if syntax.legacy and syntax.spec.date is not None:
        syntax.spec.date(syntax)
    if syntax.legacy and syntax.name[0].isupper():
        # The camelCase era had many more forms than are declared.
        syntax.spec = UNKNOWN
    else:
        fault.doubtful = "." not in syntax.name and syntax.spec is not LABEL and not syntax.generic
        syntax.fault = fault
    return syntax


def _explain(draft: Draft, syntax: OpSyntax) -> SyntaxFault:
    wanted = draft.wanted
    listed = wanted[0] if len(wanted) == 1 else f"{', '.join(wanted[:-1])} or {wanted[-1]}"
    is_named = "." in syntax.name or _is_implied(syntax, draft)
    expected = f"expected {listed} in `{syntax.name}`" if is_named else f"expected {listed}"
    start, after = draft.furthest, draft.furthest_after
    c = draft.at(start)
    if c == END or (draft.line_end(after) < start and after > syntax.start):
        # Nothing more on this line: point at its last token, not at the next line.
        start = after - 1
        while start > syntax.start and is_word(draft.at(start)) and _begins_name(draft.at(start - 1)):
            start -= 1
        while start > syntax.start and _continues_character(draft.at(start)):
            start -= 1
        return SyntaxFault(start, after, expected)
    end = draft.name_end(start + 1) if _begins_name(c) else start + 1
    while _continues_character(draft.at(end)):
        end += 1
    found = as_unicode(draft.text[start : min(end, start + 40)])
    shown = "a region" if c == HOLE else f"`{found}`" if found.isprintable() else ascii(found)
    return SyntaxFault(start, end, f"{expected}, found {shown}")


def _begins_name(c: int) -> bool:
    return is_word(c) or c == PERCENT or c == AT or c == CARET or c == HASH or c == BANG


def _continues_character(c: int) -> bool:
    """Returns whether the byte is not the first of its character in UTF-8."""
    return 0x80 <= c < 0xC0


def _check_result_count(syntax: OpSyntax) -> None:
    if not syntax.results or syntax.fault is not None:
        return
    named = 0
    for result in syntax.results:
        named += result.count
    declared = syntax.spec.results
    if syntax.generic and not syntax.result_types and syntax.text[: syntax.end].endswith(")"):
        count = 0
    elif declared == "*" or syntax.generic:
        count = len(syntax.result_types) or named
    else:
        count = 1 if declared else 0
    if named != count:
        message = f"expected {count or 'no'} result name{'' if count == 1 else 's'} for `{syntax.name}`, found {named}"
        syntax.fault = SyntaxFault(syntax.start, syntax.results[-1].end, message)
