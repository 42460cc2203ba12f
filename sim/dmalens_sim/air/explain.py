"""Says why a flow has stopped, or left bytes behind, and leads with the cause."""

from typing import Final

from dmalens_parser.ir import Note, Op
from dmalens_parser.walks import ancestors, is_within
from dmalens_sim.air.bundles import declaration_of
from dmalens_sim.air.flow import awaited_by
from dmalens_sim.air.hazards import AirHazard, AirKind
from dmalens_sim.air.tasks import Act, AirTask, Slot
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import Hazard, Kind, counted, note

_MOST_NOTES: Final = 4


def _next_put(slot: Slot, reruns: bool) -> AirTask | None:
    waiting = [put for put in slot.puts if put.rounds == 0 or (reruns and not put.is_host)]
    return min(waiting, key=lambda put: put.rounds) if waiting else None


def _chain(first: AirTask, reruns: bool) -> tuple[list[AirTask], AirTask | None]:
    """Returns each task that the one before it waits for, and the one at which they close into a cycle."""
    chain: dict[AirTask, None] = {}
    task: AirTask | None = first
    while task is not None and task not in chain:
        chain[task] = None
        task = awaited_by(task) or (_next_put(task.slots[0], reruns) if task.act is Act.GET else None)
    return list(chain), task


def _is_starved(task: AirTask) -> bool:
    return task.act is Act.GET and awaited_by(task) is None


def _wait_text(task: AirTask, awaited: AirTask | None) -> str:
    name = task.lane.name if task.lane is not None else f"`{task.op.syntax.name}`"
    if _is_starved(task):
        return f"{name} waits for {counted(task.size, 'byte')}, and has {task.slots[0].held:,}"
    return f"{name} waits for {awaited.lane.name}" if awaited and awaited.lane else f"{name} waits"


def _steps(chain: list[AirTask], closes_on: AirTask | None) -> list[tuple[str, Op, str]]:
    """Of the tasks that queue in one lane, only the foremost tells anything."""
    tasks = [task for task in chain if task.lane is not None]
    tasks = [task for at, task in enumerate(tasks) if at + 1 == len(tasks) or tasks[at + 1].lane is not task.lane]
    following: list[AirTask | None] = [*tasks[1:], closes_on]
    return [(task.lane.name, task.op, _wait_text(task, following[at])) for at, task in enumerate(tasks) if task.lane]


def balance_text(slot: Slot) -> str:
    verb = "need" if slot.offered < slot.wanted else "take only"
    return f"{slot.title()} is sent {counted(slot.offered, 'byte')}, and its gets {verb} {slot.wanted:,}"


def _times(tasks: list[AirTask], verb: str) -> str:
    own = [task for task in tasks if task.op is tasks[-1].op]
    each = counted(own[0].size, "byte")
    if len({task.size for task in own}) > 1:
        return f"this {verb} {counted(sum([task.size for task in own]), 'byte')} in all"
    return f"this {verb} {each}" if len(own) == 1 else f"this {verb} {each}, {len(own):,} times"


def _other_slots(slots: list[Slot], but: Slot) -> list[Note]:
    """Returns a note for each other channel that is out of balance."""
    first: dict[Op, Slot] = {}
    for slot in slots:
        first.setdefault(slot.bundle.op, slot)
    others = [slot for op, slot in first.items() if op is not but.bundle.op]
    return [note((slot.puts or slot.gets)[-1].op, balance_text(slot)) for slot in others]


def out_of_balance(slots: list[Slot]) -> list[Slot]:
    """A broadcast may reach slots that no core takes from."""
    served = {put for slot in slots if slot.gets for put in slot.puts[:1]}
    return [slot for slot in slots if not slot.is_balanced() and (slot.gets or slot.puts[0] not in served)]


def _balancing(slot: Slot) -> set[tuple[Op, int]]:
    """Returns each loop around all its puts or all its gets, with the count that would balance the slot."""
    found: set[tuple[Op, int]] = set()
    for tasks, own, other in ((slot.puts, slot.offered, slot.wanted), (slot.gets, slot.wanted, slot.offered)):
        ops = list({task.op for task in tasks})
        for loop in ancestors(ops[0]) if own and other else []:
            trips = CONSTANTS.trips(loop)
            if trips and trips * other % own == 0 and all(is_within(op, loop) for op in ops):
                found.add((loop, trips * other // own))
    return found


def _miscounted(uneven: list[Slot]) -> tuple[Op, int] | None:
    """Where several channels are off, returns the one loop whose count would mend them all."""
    slots = list({slot.bundle: slot for slot in uneven}.values())
    if len(slots) < 2:
        return None
    common = _balancing(slots[0])
    for slot in slots[1:]:
        common &= _balancing(slot)
    return common.pop() if len(common) == 1 else None


def imbalance(slot: Slot, uneven: list[Slot]) -> AirHazard:
    """It stands on the last put, as that sends the surplus or ends too soon, or on the get if there is none."""
    alike = sum([one.bundle is slot.bundle and one is not slot for one in uneven])
    more = f" (likewise {counted(alike, 'other slot')})" if alike else ""
    if not slot.puts or not slot.gets:
        message = f"nothing {'gets from' if slot.puts else 'puts to'} {slot.title()}{more}, and "
        op, notes = (slot.puts or slot.gets)[-1].op, list[Note]()
        message += _times(slot.puts or slot.gets, "sends" if slot.puts else "takes")
    else:
        op, notes = slot.puts[-1].op, [note(slot.gets[-1].op, _times(slot.gets, "takes"))]
        message = f"{balance_text(slot)}{more}" + f": {_times(slot.puts, 'sends')}" * (len(slot.puts) > 1)
    is_short = slot.offered < slot.wanted
    flooded = next((one for one in uneven if one.bundle is slot.bundle and one.offered > one.wanted), None)
    if is_short and flooded is not None:
        message = (
            f"{balance_text(flooded)}, while {slot.title()} is sent {slot.offered:,} of the {slot.wanted:,} it needs"
        )
        notes = [note(slot.gets[-1].op, _times(slot.gets, "takes"))]
        return AirHazard(AirKind.IMBALANCE, flooded.puts[-1].op, message, False, notes, "check the indices of the puts")
    miscounted = _miscounted(uneven)
    if miscounted is not None:
        loop, trips = miscounted
        message = (
            f"this loop runs {counted(CONSTANTS.trips(loop) or 0, 'time')}, and {trips:,} would balance its channels"
        )
        notes = [note(op, balance_text(slot)), *_other_slots(uneven, slot)][:_MOST_NOTES]
        return AirHazard(
            AirKind.IMBALANCE, loop, message, False, notes, "change its bounds, or what is sent and awaited"
        )
    advice = (
        "send more, or take less"
        if is_short
        else "what is left over comes first in the next launch, or blocks its sender"
    )
    return AirHazard(AirKind.IMBALANCE, op, message, False, (notes + _other_slots(uneven, slot))[:_MOST_NOTES], advice)


def _has_lost_ops(slot: Slot, lost: list[Hazard]) -> Hazard | None:
    return next((one for one in lost if declaration_of(one.op) is slot.bundle.op), None)


def hang(first: AirTask, uneven: list[Slot], lost: list[Hazard], reruns: bool) -> AirHazard:
    """Explains why the task never ends. `lost` are the puts and gets that name no slot."""
    chain, closes_on = _chain(first, reruns)
    slots = [task.slots[0] for task in chain if _is_starved(task)]
    short = [slot for slot in slots if slot.offered < slot.wanted or not slot.puts]
    cycle = [] if closes_on is None else chain[chain.index(closes_on) :]
    steps = _steps(chain, closes_on)
    if cycle and not (short and reruns and any(task.rounds for task in cycle)):
        hazard = _of_cycle(cycle)
        hazard.closes_on = next((task.lane.name for task in cycle if task.lane is not None), None)
    else:
        slot = (short or slots)[-1]
        hazard, cause = imbalance(slot, uneven), _has_lost_ops(slot, lost)
        if cause is not None:
            notes = [note(hazard.op, hazard.message)]
            hazard = AirHazard(cause.kind, cause.op, cause.message, False, notes, cause.advice)
        elif all(one.span.op is not first.op for one in hazard.notes) and hazard.op is not first.op:
            hazard.notes = [*hazard.notes[: _MOST_NOTES - 1], note(first.op, "so this never ends")]
    hazard.blocked = steps
    # Where receivers take turns, another order of the turns may get further.
    hazard.certain = reruns and not any(slot.has_several_receivers() for slot in slots)
    return hazard


def _of_cycle(cycle: list[AirTask]) -> AirHazard:
    """It stands on a put that is held up by a get, since that wait is the one to do without."""
    puts = [task for task in cycle if task.act is Act.PUT]
    listed = sorted([task for task in puts if task.op.operand_list("tokens")], key=lambda task: not task.is_host)
    at = cycle.index((listed or puts or cycle)[0])
    cycle = cycle[at:] + cycle[:at]
    steps = _steps(cycle, cycle[0])
    own = cycle[0].slots[0].bundle.name if cycle[0].slots else ""
    get = next((task for task in cycle if _is_starved(task)), cycle[-1])
    awaited = get.slots[0].title() if get.slots else "a slot"
    message = f"this put to `{own}` waits for a get from {awaited}, which cannot end before the put has"
    others = {op: text for _, op, text in steps if op is not cycle[0].op}
    notes = [note(op, text) for op, text in others.items()][:_MOST_NOTES]
    hazard = AirHazard(
        Kind.DEADLOCK,
        cycle[0].op,
        message,
        False,
        notes,
        "put first, and let only what uses the result wait for the get",
    )
    hazard.waiters = tuple(dict.fromkeys([task.op for task in cycle]))
    return hazard
