"""Carries one token through a loop, and combines the token of each iteration into it."""

from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.text import insert_after, insert_before
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.subjects import File
from dmalens_analysis.transfers.fixes.new_ops import TOKEN, combination, token_of, token_wait
from dmalens_analysis.transfers.pairing import with_combinations
from dmalens_analysis.transfers.spelling import Spelling
from dmalens_parser.ir import Block, Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import function_around, name_of, siblings


def carry_fix(file: File, start: Op) -> Fix | None:
    loop, end = start.parent, siblings(start)[-1]
    if loop is None or start.block is None or loop.effect() not in (Effect.FOR, Effect.AFFINE_FOR, Effect.WHILE):
        return None
    if Spelling(function_around(start)).plural_waits:  # That generation has no `combine_tokens`.
        return None
    function, carried = function_around(start), _carried(loop, start.block)
    names = Names(function)
    tokens = with_combinations(start, start.results[:1])
    yields = end.syntax.uses[: len(carried)] if end.effect() is Effect.YIELD else []
    for use in yields:
        yielded = end.operands[use.slot]
        if yielded in tokens and carried[use.slot] is not None:
            both = names.fresh("%so_far")
            combine = combination(start, both, [name_of(carried[use.slot]), name_of(yielded)])
            edits = [insert_before(file, end, [combine]), Edit(end.span_of(use), both)]
            return Fix("Combine it with the token that the loop carries", edits, True, function)
    if loop.effect() is Effect.WHILE:
        return None
    if loop.syntax.generic or (end.syntax.generic and end.spec.terminator) or len(loop.results) != len(carried):
        return None
    return Fix("Carry a token through the loop, and wait for it", _thread(file, start, loop, names), True, function)


def _carried(loop: Op, body: Block) -> list[Value | None]:
    """Maps each value that the body yields to the one that the iteration before it yielded there."""
    if loop.effect() is not Effect.WHILE:
        return [*body.arguments()[1:]]
    test = loop.regions[0].blocks[0]
    passed = test.ops[-1].operand_list("operands")[: len(body.arguments())] if test.ops and test is not body else []
    return [body.arguments()[passed.index(value)] if value in passed else None for value in test.arguments()]


def _thread(file: File, start: Op, loop: Op, names: Names) -> list[Edit]:
    token, edits = token_of(start, names)
    first, carried, both, result = (names.fresh(name) for name in ("%none", "%earlier", "%so_far", "%all"))
    end, syntax = siblings(start)[-1], loop.syntax
    combine = combination(start, both, [carried, token])
    if end.effect() is not Effect.YIELD:
        name = "affine.yield" if loop.effect() is Effect.AFFINE_FOR else "scf.yield"
        edits.append(insert_after(file, end, [combine, f"{name} {both} : {TOKEN}"]))
    elif end.operands:
        last, stop = end.syntax.uses[-1].end, _end_of_head(end)
        edits += [insert_before(file, end, [combine]), _at(end, last, f", {both}"), _at(end, stop, f", {TOKEN}")]
    else:
        edits += [insert_before(file, end, [combine]), _at(end, _end_of_head(end), f" {both} : {TOKEN}")]
    before = insert_before(file, loop, [combination(start, first, [])])
    inits, step = loop.get("inits"), loop.get("step")
    if inits is None or not syntax.results:
        at = step.end if step is not None else _end_of_head(loop)
        edits.append(_at(loop, at, f" iter_args({carried} = {first}) -> ({TOKEN})"))
        named = _at(loop, syntax.start, f"{result} = ")
    else:
        counter_type = syntax.text.rfind(":", inits.end, _end_of_head(loop))
        is_typed = counter_type >= 0 and syntax.text[counter_type + 1 : _end_of_head(loop)].strip().isalnum()
        stop = len(syntax.text[:counter_type].rstrip()) if is_typed else _end_of_head(loop)
        types = ", ".join([*[found.text for found in syntax.result_types], TOKEN])
        edits.append(Edit(loop.span(inits.end - 1, stop), f", {carried} = {first}) -> ({types})"))
        last = syntax.text.rindex("=", syntax.start, syntax.name_start)
        named = _at(loop, len(syntax.text[:last].rstrip()), f", {result}")
    if named.span.offsets() == before.span.offsets():
        edits.append(Edit(before.span, before.text + named.text))
    else:
        edits += [before, named]
    return [*edits, insert_after(file, loop, [token_wait(start, result)])]


def _at(op: Op, position: int, text: str) -> Edit:
    return Edit(op.span(position, position), text)


def _end_of_head(op: Op) -> int:
    """Returns the position before the op's region or its location."""
    syntax = op.syntax
    end = syntax.regions[0].start if syntax.regions else syntax.location.start if syntax.location else syntax.end
    return len(syntax.text[:end].rstrip())
