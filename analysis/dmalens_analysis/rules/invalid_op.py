from typing import Final

from dmalens_analysis.edit.text import insert_after, remove_op
from dmalens_analysis.findings import ERROR, Finding, Findings, Fix
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._declared import doubted_ops, is_sure, own_flaw
from dmalens_analysis.subjects import File, Part
from dmalens_parser.dialects.registry import specs_near
from dmalens_parser.ir import Block, Note, Op
from dmalens_parser.spec import CHUNK, Effect, Role
from dmalens_parser.symbols import lookup, symbol_span
from dmalens_parser.walks import ancestors, is_fragment

_CONTROL: Final = (
    Effect.FOR,
    Effect.WHILE,
    Effect.IF,
    Effect.SWITCH,
    Effect.INLINE,
    Effect.AFFINE_FOR,
    Effect.AFFINE_IF,
    Effect.AFFINE_PARALLEL,
)


def check(part: Part) -> Findings:
    """An op with regions is a unit of its own, which is edited apart from the one that lists it."""
    own = part.unit.op
    for op in doubted_ops(part):
        found = own_flaw(op, of_types=False) or _misplaced(op) or _early_end(part.file, op)
        yield from [found] if found else [] if op.unit else _of_regions(part.file, op)
    if is_sure(own):
        yield from _of_regions(part.file, own)


def _either(names: list[str]) -> str:
    quoted = [f"`{name}`" for name in names]
    return quoted[0] if len(quoted) == 1 else f"{', '.join(quoted[:-1])} or {quoted[-1]}"


def _misplaced(op: Op) -> Finding | None:
    spec, parent = op.spec, op.parent
    if parent is None or not is_sure(parent) or is_fragment(op):
        return None
    if parent.spec.holds and spec.name not in parent.spec.holds and not spec.terminator:
        return Finding(ERROR, op.name_span(), f"`{parent.syntax.name}` holds only {_either(parent.spec.holds)}")
    end = parent.spec.ends_with if parent.spec.implicit_end else ""
    if parent.effect() is Effect.WHILE and op.block is not None:
        end = "scf.condition" if op.block.region is parent.regions[0] else "scf.yield"
    if spec.terminator and end and spec.name != end:
        message = f"this region of `{parent.syntax.name}` ends in `{end}`, not `{op.syntax.name}`"
        return Finding(ERROR, op.name_span(), message, [Note(parent.name_span(), "the region's op")])
    parent = next(one for one in ancestors(op) if not spec.nested or one.spec.effect not in _CONTROL)
    name = "builtin.module" if parent.spec is CHUNK else parent.spec.name
    if not spec.inside or name in spec.inside or not is_sure(parent):
        return None
    # Only today's place is worth naming where an older one is listed after it.
    places = spec.inside[:1] if spec.inside[-1] in ("builtin.module", "func.func") else spec.inside
    notes = [] if parent.spec is CHUNK else [Note(parent.name_span(), "it stands in this")]
    return Finding(ERROR, op.name_span(), f"`{op.syntax.name}` belongs in {_either(places)}", notes)


def _early_end(file: File, op: Op) -> Finding | None:
    block = op.block
    if not op.spec.terminator or block is None or not is_sure(block.region.owner):
        return None
    later = block.ops[block.ops.index(op) + 1 :]
    if (
        not later
        or not all(is_sure(one) for one in later)
        or any(one.spec.terminator for one in block.ops[: -len(later) - 1])
    ):
        return None
    message = f"`{op.syntax.name}` ends its block, so no op can follow it"
    finding = Finding(ERROR, op.name_span(), message, [Note(later[0].name_span(), "this follows it")])
    if len(later) == 1 and later[0].spec is op.spec and not op.operands and not op.syntax.successors:
        finding.fixes = [Fix(f"Remove the second `{op.syntax.name}`", [remove_op(file, later[0])], safe=True)]
    return finding


def _of_regions(file: File, op: Op) -> list[Finding]:
    for region in op.regions if op.spec.needs_end else []:
        if op.spec.implicit_end and len(region.blocks) > 1:
            label = region.blocks[1].label or op
            return [Finding(ERROR, label.name_span(), f"a region of `{op.syntax.name}` is one block")]
        # The generic form writes a region that is not there as an empty one.
        for block in region.blocks if region.entries or not op.syntax.generic else []:
            is_implied = op.spec.implicit_end and not op.syntax.result_types
            if not is_implied and all(is_sure(one) and not one.spec.terminator for one in block.ops):
                return [_no_end(file, op, block)]
    return []


def _no_end(file: File, op: Op, block: Block) -> Finding:
    last, end = block.ops[-1] if block.ops else block.label or op, op.spec.ends_with
    finding = Finding(ERROR, last.name_span(), f"this block of `{op.syntax.name}` has no terminator")
    finding.notes = [] if last is op else [Note((block.label or op).name_span(), "the block begins here")]
    is_final = block is block.region.blocks[-1]
    # A dialect with an end of its own has its own branches too.
    ends = [one.name for one in specs_near(end) if one.terminator and one.dialect == op.spec.dialect] if end else []
    finding.advice = f"end it with {_either([end] if is_final else ends) if ends else 'a return or a branch'}"
    if end and is_final and last.syntax.end > last.syntax.name_end and block.ops and not op.spec.implicit_end:
        finding.fixes = [Fix(f"Add `{end}`", [insert_after(file, last, [end])], safe=False)]
    return finding


def check_symbols(file: File) -> Findings:
    """This looks at the whole file, as what is named lies in other units."""
    for op in file.referrers:
        is_call = op.spec.effect is Effect.CALL
        if (is_call or op.spec.role is Role.GLOBAL) and op.syntax.symbols and not op.syntax.symbols[0].nested:
            symbol, wanted = op.syntax.symbols[0], "func.func" if is_call else "memref.global"
            named = lookup(op, symbol.name)
            if named and all(
                is_sure(one) and one.spec.name != wanted and not one.spec.verifies_itself for one in named
            ):
                message = f"`@{symbol.name}` is defined by `{named[0].syntax.name}`, and this needs a `{wanted}`"
                yield Finding(ERROR, op.span_of(symbol), message, [Note(symbol_span(named[0]), "defined here")])


def _program(indices: str) -> str:
    load = f"%x = memref.load %grid[{indices}] : memref<8x8xi32>"
    return f"func.func @pick(%grid: memref<8x8xi32>, %at: index) -> i32 {{\n  {load}\n  return %x : i32\n}}"


RULE: Final = Rule(
    code="invalid-op",
    summary="An op that its own declaration rules out.",
    severity="error",
    explanation="""
The compiler verifies each op before anything else: the types and ranges of its attributes, the number of its indices
and sizes, the op that it stands in, the kind of symbol that it names, and that each block has one terminator, at its
end. A number with no type in a dictionary is an `i64`.
""",
    bad=_program("%at"),
    good=_program("%at, %at"),
    on_part=check,
    on_file=check_symbols,
)
