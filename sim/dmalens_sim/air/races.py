"""Puts into words two accesses that nothing orders."""

from dmalens_parser.dialects.air.effects import Air, is_token, sides_of, token_of
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors, is_within
from dmalens_sim.air.accesses import AirAccess, Rivals
from dmalens_sim.air.hazards import AirHazard, AirKind
from dmalens_sim.air.tasks import Member
from dmalens_sim.air.unfolding import point_text, title_of
from dmalens_sim.model.hazards import Hazard, Kind, note


def hazards_of(rivals: list[Rivals]) -> list[Hazard]:
    """One op that lacks a token races with several, and one token that is lacking shows at several ops."""
    found: list[AirHazard] = []
    blamed: set[Op] = set()
    # To wait for the latest of several is usually to wait for them all.
    for one in sorted(rivals, key=lambda one: (one.later.task.serial, -one.earlier.task.serial)):
        if one.later.op not in blamed and (one.members is not None or one.earlier.op not in blamed):
            found.append(_of_tokens(one) if one.members is None else _of_points(one, one.members))
            blamed.update([one.later.op, one.earlier.op])
        else:
            found[-1].gaps += 1
    return [*found]


def _what(access: AirAccess) -> str:
    op = access.op
    if sides_of(op):
        return "copy" if op.effect() is Air.COPY else "put" if op.effect() is Air.PUT else "get"
    return "kernel" if not access.is_exact else f"`{op.syntax.name}`"


def _of_points(rivals: Rivals, members: tuple[Member, Member]) -> AirHazard:
    later, grid = rivals.later, members[0].op
    what = "cores" if grid.effect() is Air.HERD else "points"
    pair = f"{what} {point_text(members[0].ids)} and {point_text(members[1].ids)} of {title_of(grid)}"
    message = f"{pair} both write element {rivals.byte // max(later.memory.unit, 1):,} of `{later.value.name()}`"
    notes = [note(rivals.earlier.op, "the other writes it here")] * (rivals.earlier.op is not later.op)
    notes.append(note(grid, "they run side by side"))
    return AirHazard(Kind.RACE, later.op, message, False, notes, "let the offset depend on each id that varies")


def _dropping_loop(earlier: Op, later: Op) -> Op | None:
    """Returns a loop that the earlier op's token does not get out of."""
    holder = earlier if token_of(earlier) is not None else earlier.enclosing(Air.EXECUTE)
    loop = next((one for one in ancestors(holder or earlier) if one.effect() is Effect.FOR or one.spec.passes_in), None)
    if holder is None or loop is None or loop.effect() is not Effect.FOR or is_within(later, loop):
        return None
    reached = set(holder.results[:1])
    for op in loop.descendants():
        if not reached.isdisjoint(op.operands):
            if op.parent is loop and op.effect() is Effect.YIELD:
                return None
            around = op.parent if op.spec.terminator else None
            reached.update([value for value in (around or op).results if is_token(value)])
    return loop


def _of_tokens(rivals: Rivals) -> AirHazard:
    earlier, later = rivals.earlier, rivals.later
    done = "freed" if later.frees else "written" if later.writes else "read"
    is_carried = earlier.op.start() >= later.op.start()
    other = f"the {_what(earlier)}{' of the iteration before' * is_carried}"
    message = (
        f"`{later.value.name()}` is {done} while {other} may still be {'writing' if earlier.writes else 'reading'} it"
    )
    notes, loop = [note(earlier.op, "no token makes it wait for this")], _dropping_loop(earlier.op, later.op)
    advice = "add that op's token to the dependencies"
    if loop is not None:
        notes.append(note(loop, "this loop drops that token"))
    if loop is not None or is_carried:
        advice = "carry that op's token through the loop in `iter_args`, and depend on it"
    hazard = AirHazard(AirKind.UNORDERED, later.op, message, False, notes, advice)
    hazard.earlier, hazard.is_carried = earlier.op, is_carried
    return hazard
