"""Adds a dependency that is missing, or drops one that closes a cycle. Each is tried in a run before it is offered."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.findings import Fix
from dmalens_analysis.simulation import Simulated
from dmalens_parser.attributes import Use
from dmalens_parser.dialects.air.effects import TOKEN_TYPE, is_token, token_of
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in, ancestors, function_around, is_within, name_of
from dmalens_sim.air.hazards import AirHazard
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.outcome import Outcome

_MOST_TRIED: Final = 6


def fixes_for(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    if not isinstance(hazard, AirHazard):
        return []
    editor = Editor(simulated.file)
    tried = _drops(editor, hazard) if hazard.earlier is None else _additions(editor, hazard, hazard.earlier)
    for fix in tried[:_MOST_TRIED]:
        after = simulated.try_fix(fix)
        if simulated.is_mended(after) and _gaps(after) < _gaps(simulated.outcome):
            return [fix]
    return []


def _gaps(outcome: Outcome) -> int:
    """One finding may hide another of the same ops, which a fix of the first brings out."""
    return sum(one.gaps for one in outcome.hazards if isinstance(one, AirHazard))


def _is_editable(op: Op) -> bool:
    return "tokens" in op.spec.fields and not op.syntax.generic


def _drops(editor: Editor, hazard: AirHazard) -> list[Fix]:
    fixes: list[Fix] = []
    for op in filter(_is_editable, hazard.waiters):
        listed, uses = op.get("tokens"), [use for use in op.items("tokens") if isinstance(use, Use)]
        for use in uses:
            assert listed is not None
            text, kept = op.syntax.text, ", ".join(editor.text_of(op, one) for one in uses if one is not use)
            if kept:
                editor.write(op, listed.start, listed.end, kept)
            else:
                editor.write(op, len(text[: text.rindex("[", 0, use.start)].rstrip()), text.index("]", use.end) + 1, "")
            fixes.append(Fix(f"Do not wait for `{editor.text_of(op, use)}`", editor.take_edits(op), safe=False))
    return fixes


def _depend(editor: Editor, op: Op, token: str) -> None:
    """Where the op takes no tokens, a wait goes before it."""
    uses = op.items("tokens")
    if not _is_editable(op):
        editor.before(op, [f"air.wait_all [{token}]"])
    elif token in [name_of(value) for value in op.operand_list("tokens")]:
        return
    elif uses:
        editor.write(op, uses[-1].end, uses[-1].end, f", {token}")
    elif (empty := op.get("tokens")) is not None:
        editor.write(op, empty.start, empty.start, token)
    else:
        named = op.get("async") or op.get("sym_name") or op.get("kernel")
        at = op.syntax.name_end if named is None else named.end
        editor.write(op, at, at, f" [{token}]")


def _carry(editor: Editor, loop: Op, token: str) -> tuple[str, str] | None:
    """Joins the token into one that the loop carries. Returns that one's names inside the loop and after it."""
    body, step = loop.regions[0].blocks[0], loop.get("step")
    end, at = body.ops[-1], next((result.index for result in loop.results if is_token(result)), None)
    if loop.effect() is not Effect.FOR or loop.syntax.generic or end.syntax.generic or step is None:
        return None
    joined = editor.fresh(loop, "%so_far")
    if at is not None and at < len(end.operands):
        carried, use = name_of(body.arguments()[at + 1]), end.syntax.uses[at]
        tokens = dict.fromkeys([carried, name_of(end.operands[at]), token])
        editor.before(end, [f"{joined} = air.wait_all async [{', '.join(tokens)}]"])
        editor.write(end, use.start, use.end, joined)
        return carried, name_of(loop.results[at])
    if loop.results or loop.syntax.result_types:
        return None
    first, carried, result = (editor.fresh(loop, name) for name in ("%none", "%earlier", "%all"))
    lines = [f"{joined} = air.wait_all async [{carried}, {token}]", f"scf.yield {joined} : {TOKEN_TYPE}"]
    (editor.replace if end.effect() is Effect.YIELD else editor.after)(end, lines)
    editor.write(loop, step.end, step.end, f" iter_args({carried} = {first}) -> ({TOKEN_TYPE})")
    opening = f"{first} = air.wait_all async{editor.file.newline}{editor.margin(loop)}{result} = "
    editor.write(loop, loop.syntax.start, loop.syntax.start, opening)
    return carried, result


def _token_in(editor: Editor, op: Op, outer: Op) -> str | None:
    """Returns a token of `outer`, which is or holds the op, that fires after the op."""
    token: str | None = None
    for one in [op, *ancestors(op, outer.parent)]:
        own = token_of(one)
        if own is not None:
            token = name_of(own)
        elif token is not None and one.spec.passes_in:
            token = None  # It has ended when its next op begins.
        elif token is not None:
            carried = _carry(editor, one, token)
            if carried is None:
                return None
            token = carried[1]
    return token


def _taker(later: Op, outer: Op) -> Op:
    """Returns the op that should wait: the innermost that takes tokens and sees what `outer` sees."""
    around = [later, *ancestors(later, outer.parent)]
    walls = [at for at, op in enumerate(around) if op.spec.isolated]
    visible = around[walls[-1] :] if walls else around
    return next((op for op in visible if "tokens" in op.spec.fields), visible[0])


def _additions(editor: Editor, hazard: AirHazard, earlier: Op) -> list[Fix]:
    later = hazard.op
    around = [one for one in ancestors(earlier) if is_within(later, one) and one is not later]
    common = next((one for one in around if one.effect() is Effect.FOR or not hazard.is_carried), None)
    block = (
        None
        if common is None or function_around(earlier) is not function_around(later)
        else common.regions[0].blocks[0]
    )
    first, second = ancestor_in(block, earlier), ancestor_in(block, later)
    if common is None or block is None or first is None or second is None:
        return []
    token = _token_in(editor, earlier, first)
    is_own = token is not None and any(name_of(result) == token for result in first.results if token_of(first))
    if token is not None and hazard.is_carried:
        carried = _carry(editor, common, token)
        token, is_own = None if carried is None else carried[0], False
    if token is None:
        return []
    _depend(editor, _taker(later, second), token)
    title = f"Wait for `{token}`" if is_own else "Carry the token through the loop, and wait for it"
    return [Fix(title, editor.take_edits(later), safe=True, claims=None if is_own else function_around(later))]
