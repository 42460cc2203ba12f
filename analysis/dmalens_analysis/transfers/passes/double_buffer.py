"""`double-buffer`: fetch the next iteration's data while this one's is used."""

from typing import Final

from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError, offered
from dmalens_analysis.edit.rounds import Rounds, require_custom_form, targets_of
from dmalens_analysis.transfers.pairing import wait_of
from dmalens_analysis.transfers.passes.capacity import Occupancy, buffer_bytes, fast_capacity
from dmalens_analysis.transfers.passes.footprints import is_incoming, space_of
from dmalens_analysis.transfers.passes.prefetching import Fetch, Prefetching
from dmalens_analysis.transfers.passes.skewing import Skewing
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import INDEX
from dmalens_parser.walks import function_around, is_within, name_of, siblings
from dmalens_sim.model.nests import Indices
from dmalens_sim.model.ranges import Loop

_NAME: Final = "double-buffer"


def _incoming(op: Op) -> list[Op]:
    if (op.effect() is not Effect.AFFINE_FOR and op.effect() is not Effect.FOR) or not op.regions:
        return []
    return [inner for inner in op.regions[0].blocks[0].ops if is_incoming(inner)]


def _is_overlapped(start: Op, indices: Indices) -> bool:
    """Its tag has waits in the body, but for another element: that of an earlier iteration."""
    tag = start.operand("tag")
    waits = [op for op in siblings(start) if op.effect() is Dma.TAGGED_WAIT and op.operand("tag") is tag]
    return bool(waits) and wait_of(start) is None


def _loop_of(op: Op, indices: Indices) -> Loop:
    loops = indices.loops(op)
    require_custom_form(op)
    if not loops or loops[0].counter.type() not in (None, INDEX):
        raise RefusedError(op, "this loop needs an `index` counter, affine bounds and a constant step")
    loop = loops[0]
    if len(loop.lowers) > 1 or len(loop.uppers) > 1:
        reason = "a bound of this loop is a `min` or a `max`, so its first or last iteration is not an affine value"
        raise RefusedError(op, reason, "split the partial tile off into a loop of its own")
    body = op.regions[0].blocks[0]
    yielded = body.ops[-1].operands if body.ops[-1].spec.terminator else []
    if not len(yielded) == len(op.results) == len(body.arguments()) - 1:
        raise RefusedError(op, "this loop must yield, and have a named result for, each value that it carries")
    trips = loop.trips()
    if trips is not None and trips < 2:
        reason = f"this loop {'runs only once' if trips else 'never runs'}, so there is nothing to overlap"
        raise RefusedError(op, reason)
    for inner in op.descendants():
        if inner.effect() is Dma.BARRIER:
            raise RefusedError(inner, "a fetch cannot move above this barrier, as another core may write its source")
    return loop


def _check_room(plan: Prefetching, start: Op, buffers: list[Value], capacity: int | None) -> None:
    """The last of the buffers is the one that `start` fills, and the others are doubled already."""
    if capacity is None:
        return
    space = space_of(start, "target")
    buffers = [one.buffer for one in plan.fetches if one.buffer in buffers and space_of(one.start, "target") == space]
    users = {one: [user for user in plan.users[one] if user.spec.role is not Role.FREE] for one in buffers}
    replaced = [one for one in buffers if all(is_within(user, plan.op) for user in users[one])]
    others = Occupancy(function_around(plan.op), space).peak(plan.op, plan.op, replaced)
    needed = others + sum([2 * buffer_bytes(buffer) for buffer in set(buffers)])
    if needed > capacity:
        name = name_of(start.operand("target"))
        reason = f"with `{name}` doubled, {needed:,} bytes of memory space {space} are in use, but it has {capacity:,}"
        raise RefusedError(start, reason, "use smaller tiles, or give `generate-dma` half the capacity")


def _double_buffer(writer: Writer, op: Op, rounds: Rounds[Writer]) -> None:
    indices = Indices()
    starts = [start for start in _incoming(op) if not _is_overlapped(start, indices)]
    if not starts:
        return
    plan = Prefetching(_loop_of(op, indices), indices, writer.users(op))
    for start in starts:
        if not any(fetch.start is start for fetch in plan.fetches):
            reason = f"the loop's body does not go on to wait for this transfer on `{name_of(start.operand('tag'))}`"
            rounds.leave(RefusedError(start, reason))
    by_buffer: dict[Value, list[Fetch]] = {}
    for fetch in plan.fetches:
        by_buffer.setdefault(fetch.buffer, []).append(fetch)
    doubled: list[Value] = []
    for buffer, fetches in by_buffer.items():
        try:
            plan.check(fetches)
            _check_room(plan, fetches[0].start, [*doubled, buffer], fast_capacity(rounds.call.config))
            doubled.append(buffer)
        except RefusedError as refusal:
            rounds.leave(refusal)
    if doubled:
        Skewing(writer, plan, [fetch for fetch in plan.fetches if fetch.buffer in doubled]).write()


def _run(call: PassCall) -> PassResult:
    rounds = Rounds(call, _NAME, Writer)
    loops = targets_of(call, lambda op: bool(_incoming(op)))
    rounds.rewrite_in_turn(loops, lambda writer, op: _double_buffer(writer, op, rounds))
    return rounds.result(partly=True)


PASS: Final[Pass] = Pass(
    _NAME,
    "Start each loop's incoming transfers one iteration early, into doubled buffers.",
    _run,
    title_at=offered("Double-buffer this loop", _incoming),
)
