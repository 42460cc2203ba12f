from typing import Final

from dmalens_analysis.edit.retyping import retype
from dmalens_analysis.findings import ERROR, WARNING, Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._declared import doubted_ops, is_sure, own_flaw
from dmalens_analysis.rules._handovers import mismatch_at_entry, mismatch_in_handover, signature_of
from dmalens_analysis.subjects import File, Part
from dmalens_parser.attributes import TypeAttr, Use
from dmalens_parser.ir import Note, Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.symbols import lookup, symbol_span
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import INDEX, Type
from dmalens_sim.model.hazards import counted

_KINDS: Final = {"tile": "a tile", "core": "a core", "lock": "a lock", "task": "a task", "amsel": "an arbiter's select"}
_MOST_FIXES: Final = 200
_MOST_NOTES: Final = 4


def check(part: Part) -> Findings:
    """A value that several ops take for another type is reported once, as its definition is the likelier slip."""
    first: dict[object, Finding] = {}
    for op in [part.unit.op, *[one for one in doubted_ops(part) if one.unit is None]]:
        yield from filter(None, [None if op.spec.verifies_itself else mismatch_at_entry(op)])
    for op in doubted_ops(part):
        wrong = [use for use in op.syntax.uses if _is_wrong(op, use)]
        if not wrong:
            yield from filter(None, [own_flaw(op, of_types=True) or mismatch_in_handover(op)])
            continue
        use, value = wrong[0], op.operands[wrong[0].slot]
        earlier = first.get((value, use.type, use.wanted, use.kind))
        if earlier is None and value is not None:
            first[value, use.type, use.wanted, use.kind] = _report(op, use, value, len(first) < _MOST_FIXES)
        elif earlier is not None and len(earlier.notes) < _MOST_NOTES:
            earlier.notes.append(Note(op.span_of(use), "the same here"))
            earlier.fixes = []
    yield from first.values()


def _type_of(value: Value) -> Type | None:
    return value.type() if value.owner.syntax.fault is None and not value.owner.syntax.guessed else None


def _is_wrong(op: Op, use: Use) -> bool:
    value = op.operands[use.slot]
    own = None if value is None else _type_of(value)
    is_miswritten = are_different(op, own, use.type)
    return (
        is_miswritten
        or are_different(op, own or use.type, use.wanted)
        or (value is not None and _is_of_wrong_kind(op, use, value))
    )


def _is_of_wrong_kind(op: Op, use: Use, value: Value) -> bool:
    """An argument, or what a loop, a branch or a cast hands on, may be anything."""
    maker = value.owner
    if not value.is_result or not is_sure(maker) or use.kind == maker.spec.gives:
        return False
    if use.kind:
        return (
            bool(maker.spec.gives)
            or maker.effect() is Effect.CONSTANT
            or (maker.effect() is Effect.COMPUTE and maker.get("condition") is None)
        )
    is_number = use.wanted is INDEX and op.spec.dialect != maker.spec.dialect and use not in op.items("inits")
    return is_number and op.get("condition") is None


def _report(op: Op, use: Use, value: Value, may_fix: bool) -> Finding:
    own, maker = _type_of(value), value.owner
    finding = Finding(ERROR, op.span_of(use), "", [Note(value.span(), "defined here")])
    finding.follows = maker
    if own is not None and use.type is not None and are_different(op, own, use.type):
        finding.message = f"`{use.name}` is of type `{own.text}`, but is written here as `{use.type.text}`"
        fix = retype(op, use, own.text) if may_fix and not are_different(op, own, use.wanted) else None
        finding.fixes = [] if fix is None else [fix]
        return finding
    found = own or use.type
    has = _KINDS.get(maker.spec.gives if value.is_result else "") or f"of type `{'?' if found is None else found.text}`"
    if use.kind and found is INDEX and not maker.spec.gives:
        has = "a number"
    needs = _KINDS.get(use.kind) or (
        "a number" if found is use.wanted else f"`{'?' if use.wanted is None else use.wanted.text}`"
    )
    finding.message = f"`{use.name}` is {has}, but `{op.syntax.name}` needs {needs} here"
    # No verifier tells a lock or a number from another `index`, so these fail only once a core is compiled.
    if found is INDEX and use.wanted is INDEX and use.kind in ("", "lock"):
        finding.severity = WARNING
    types = [one for one in (found, use.wanted) if one is not None and one.text.startswith("i")]
    if len(types) == 2 and types.count(INDEX) == 1 and not use.kind and not maker.spec.gives:
        finding.advice = "convert it with `arith.index_cast`"
    return finding


def check_symbols(file: File) -> Findings:
    """This looks at the whole file, as what is called lies in other units."""
    for op in file.referrers:
        is_call, symbol = op.spec.effect is Effect.CALL, next(iter(op.syntax.symbols), None)
        if symbol is not None and not symbol.nested and (is_call or op.spec.role is Role.GLOBAL) and is_sure(op):
            named = [one for one in lookup(op, symbol.name) if is_sure(one)]
            found = (_of_call(op, named[0]) if is_call else _of_global(op, named[0])) if len(named) == 1 else None
            yield from [] if found is None else [found]


def _of_call(op: Op, callee: Op) -> Finding | None:
    signature, uses, results = signature_of(callee), op.syntax.uses, op.syntax.result_types
    if signature is None or not op.syntax.text[: op.syntax.end].partition("->")[1]:
        return None
    name, notes = f"`@{op.syntax.symbols[0].name}`", [Note(symbol_span(callee), "declared here")]
    if len(uses) != len(signature.inputs):
        return Finding(
            ERROR, op.head_span(), f"{name} takes {counted(len(signature.inputs), 'argument')}, not {len(uses)}", notes
        )
    if len(results) != len(signature.results):
        return Finding(
            ERROR,
            op.head_span(),
            f"{name} returns {counted(len(signature.results), 'value')}, not {len(results)}",
            notes,
        )
    for use in uses:
        wanted = signature.inputs[use.slot]
        if (
            use.type is not None
            and use.type is not wanted
            and are_different(op, use.type, wanted)
            and not _is_wrong(op, use)
        ):
            message = f"argument {use.slot + 1} of {name} is `{wanted.text}`, but `{use.name}` is `{use.type.text}`"
            return Finding(ERROR, op.span_of(use), message, notes)
    for at, wanted in enumerate(signature.results):
        if are_different(op, results[at], wanted):
            message = f"{name} returns `{wanted.text}`, not `{results[at].text}`"
            return Finding(ERROR, op.head_span(), message, notes, fix=retype(op, at, wanted.text))
    return None


def _of_global(op: Op, named: Op) -> Finding | None:
    declared, results = named.get("type"), op.syntax.result_types
    if not isinstance(declared, TypeAttr) or not results or not are_different(op, results[0], declared.type):
        return None
    message = f"`@{op.syntax.symbols[0].name}` is of type `{declared.type.text}`, not `{results[0].text}`"
    return Finding(
        ERROR,
        op.head_span(),
        message,
        [Note(named.span_of(declared), "declared here")],
        fix=retype(op, 0, declared.type.text),
    )


def _program(buffer: str) -> str:
    load = f"%x = memref.load %row[%at] : {buffer}"
    return f"func.func @first(%row: memref<64xi32>, %at: index) -> i32 {{\n  {load}\n  return %x : i32\n}}"


RULE: Final = Rule(
    code="type-mismatch",
    summary="A value whose type or kind is not the one that its place needs.",
    severity="error; warning for a tile or task as a number or a lock, which no verifier refuses",
    explanation="""
An operand must be written with the type of its definition, and be what its op needs there: an `index` for a subscript,
a task for a start. The same goes for what a yield, a branch, a call or a return hands over, and for the types that
one op relates, such as those of a cast or a subview.

Aliases, blanks, memory space 0 and a layout that is the default make no difference. A type that cannot be read, such
as the result of an op that is not declared, is never a mismatch. The fix writes the definition's type. It is unsafe,
since the definition may be the slip.
""",
    bad=_program("memref<32xi32>"),
    good=_program("memref<64xi32>"),
    on_part=check,
    on_file=check_symbols,
)
