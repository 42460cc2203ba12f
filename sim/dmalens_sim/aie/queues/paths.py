"""Follows a runtime sequence along every path, within a budget."""

from collections import deque
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.queues.events import Event, Fault, Trace
from dmalens_sim.aie.queues.follower import Follower
from dmalens_sim.aie.queues.setting import Setting
from dmalens_sim.aie.queues.steps import AssertedError, QueueCompiler
from dmalens_sim.aie.queues.tracker import Tracker
from dmalens_sim.engine.inputs import Inputs

MAX_RUNS: Final = 64
MAX_STEPS: Final = 600_000

# Any other fault is certain only if every run has it.
_REJECTED_WHEREVER_REACHED: Final = (Fault.FREED_TWICE, Fault.ID_TAKEN)
_ONCE_PER_CHANNEL: Final = (Fault.TOKEN_LEFT, Fault.QUEUE_FULL, Fault.QUEUE_OVERRUN)


def follow(sequence: Op, setting: Setting) -> Trace:
    compiler = QueueCompiler(sequence)
    program = compiler.compile()
    trace = Trace()
    events: dict[tuple[Fault, object], Event] = {}
    reached: dict[Op, int] = {}
    scripts: deque[list[int]] = deque([[]])
    runs, ruled_out, steps = 0, 0, MAX_STEPS + len(program.steps)
    # Breadth first, so that each choice is varied once before any two are varied together.
    while scripts and runs < MAX_RUNS and steps > 0:
        choices = Inputs(scripts.popleft())
        tracker = Tracker(setting, choices, trace)
        follower = Follower(program, compiler.nests, tracker, choices, steps)
        try:
            follower.run()
        except AssertedError:
            ruled_out += 1
        else:
            tracker.finish()
            for op in tracker.visited:
                reached[op] = reached.get(op, 0) + 1
            for event in tracker.events.values():
                _merge(events, event)
        follower.close()
        runs += 1
        steps -= follower.schedule.steps
        scripts.extend(choices.alternatives(MAX_RUNS + 1 - len(scripts)))
    for event in events.values():
        chances = reached[event.op] if event.fault in _REJECTED_WHEREVER_REACHED else runs - ruled_out
        event.always = event.always or (not scripts and event.exact and event.runs >= chances)
        if event.always or not event.guessed:
            trace.events.append(event)
    return trace


def _merge(events: dict[tuple[Fault, object], Event], event: Event) -> None:
    key = (event.fault, event.channel.key() if event.fault in _ONCE_PER_CHANNEL else event.op)
    known = events.setdefault(key, event)
    if known is event:
        return
    more_telling = (known.guessed and not event.guessed) or (known.harmless and not event.harmless)
    kept = events[key] = event if more_telling else known
    kept.count_varies = known.count_varies or known.count != event.count
    kept.exact = known.exact and event.exact
    kept.runs = known.runs + 1
