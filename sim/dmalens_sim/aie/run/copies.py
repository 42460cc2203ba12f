"""Finds the one core, or the one transfer, that differs from several that are otherwise its copies."""

from collections import Counter
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.run.cores import Core, UseLock
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.passages import Passage
from dmalens_sim.engine.program import LeaveLoop
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted, words

_FEWEST_COPIES: Final = 2  # that agree


class Oddity:
    """`amount` is what the copies have: the iterations of a loop, or the bytes by which their transfers are longer."""

    def __init__(self, op: Op, text: str, amount: int | None) -> None:
        self.op = op
        self.text = text
        self.amount = amount


def _habits(core: Core) -> list[tuple[object, Op]]:
    found: list[tuple[object, Op]] = []
    for step in core.program.steps:
        habit = CONSTANTS.trips(step.op) if isinstance(step, LeaveLoop) else step.signal(core)
        if isinstance(step, UseLock):
            habit = (step.op.string("action"), CONSTANTS.field(step.op, "value"))
        found += [] if habit is None or habit is core or habit is step else [(habit, step.op)]
    return found


def _work(core: Core) -> object:
    ops = core.op.descendants()
    callees = [op.symbol("callee") for op in ops]
    names = {callee.name for callee in callees if callee is not None} or {op.spec.name for op in ops}
    return frozenset(names), tuple([holder.pool.objects[0].bytes() for holder in core.holders])


def odd_cores(cores: list[Core]) -> dict[Core, Oddity]:
    groups: dict[object, dict[object, list[Core]]] = {}
    for core in cores:
        habits = tuple([habit for habit, _ in _habits(core)])
        groups.setdefault(_work(core), {}).setdefault(habits, []).append(core)
    found: dict[Core, Oddity] = {}
    for kinds in [sorted(group.values(), key=len) for group in groups.values() if len(group) == 2]:
        if len(kinds[0]) == 1 and len(kinds[1]) >= _FEWEST_COPIES:
            found[kinds[0][0]] = _difference(kinds[0][0], kinds[1])
    return found


def _difference(core: Core, others: list[Core]) -> Oddity:
    own, usual, rest = _habits(core), _habits(others[0]), f"the {len(others)} other cores that do this work"
    at = next((at for at in range(min(len(own), len(usual))) if own[at][0] != usual[at][0]), len(own) - 1)
    if at < 0:
        return Oddity(core.op, f"{core.name} differs from {rest}", None)
    op, model = own[at][1], usual[min(at, len(usual) - 1)][1]
    trips, usual_trips = CONSTANTS.trips(op), CONSTANTS.trips(model)
    if trips is None or usual_trips is None or trips == usual_trips:
        return Oddity(op, f"here {core.name} differs from {rest}", None)
    return Oddity(
        op, f"this loop runs {counted(trips, 'time')} on {core.site}, and {usual_trips:,} on {rest}", usual_trips
    )


def odd_transfers(host: Host) -> dict[Passage, Oddity]:
    groups: dict[object, list[Passage]] = {}
    for passage in host.passages.log:
        groups.setdefault((passage.memory, passage.channel.port is None), []).append(passage)
    found: dict[Passage, Oddity] = {}
    for group in groups.values():
        counts = Counter([passage.volume for passage in group]).most_common()
        if len(counts) == 2 and counts[1][1] == 1 and counts[0][1] >= _FEWEST_COPIES:
            odd, (usual, others) = next(one for one in group if one.volume == counts[1][0]), counts[0]
            rest = f"the {others:,} other transfers of {odd.memory.name} move {words(usual)} each"
            found[odd] = Oddity(odd.op, f"{odd.name} moves {words(odd.volume)}, where {rest}", usual - odd.volume)
    return found
