"""Where in its loops a core has stopped, and what in them may be why."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.run.cores import Acquire, Core, Release
from dmalens_sim.engine.program import JumpUnless, LeaveLoop
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted

_ENDLESS: Final = 1 << 20  # A loop this long is not meant to end.


class UnfinishedLoop:
    def __init__(self, op: Op, text: str) -> None:
        self.op = op
        self.text = text
        self.has_frame = False  # The loop around it takes or gives something too.
        self.flaw: tuple[Op, str, str] | None = None  # a likelier cause than its length, with the advice


def unfinished_loop(core: Core) -> UnfinishedLoop | None:
    """Returns the inner loop that the core waits in, if it is past the first round."""
    steps = core.program.steps
    heads = [step for step in steps[: core.next] if isinstance(step, LeaveLoop) and step.target > core.next]
    if core.waiting is None or len(heads) < 2:
        return None
    head, outer = heads[-1], heads[-2]
    numbers, lower = core.integers([head.register, head.bound, head.step]), CONSTANTS.field(head.op, "lower")
    if numbers is None or lower is None or numbers[0] == lower or numbers[2] <= 0:
        return None
    done, trips = (numbers[0] - lower) // numbers[2], -((lower - numbers[1]) // numbers[2])
    rounds = f"{done:,} of the {trips:,} rounds" if trips < _ENDLESS else counted(done, "round")
    inner = None if trips < _ENDLESS else _sets_the_round(core, head)
    found = inner or UnfinishedLoop(head.op, f"{core.name} stops after {rounds} of this loop")
    inside, around = steps[head.top : head.target], steps[outer.top : head.top] + steps[head.target : outer.target]
    found.has_frame = any(step.signal(core) is not None for step in around) and trips < _ENDLESS
    for branch in [step for step in inside if isinstance(step, JumpUnless)][:1]:
        cause = f"this branch changes how much {core.name} takes and gives"
        found.flaw = (branch.op, cause, "what is sent must be acquired and released, even where the work is skipped")
    return found


def misplaced_releases(cores: list[Core], of_outputs: bool) -> list[tuple[Op, str, str]]:
    """Finds the releases that stand just behind a loop which acquires their fifo, each with a cause and advice.

    An output is often held so on purpose, to gather a sum.
    """
    found: list[tuple[Op, str, str]] = []
    for core in cores:
        steps = core.program.steps
        heads = [
            step for step in steps if isinstance(step, LeaveLoop) and 1 < (CONSTANTS.trips(step.op) or 0) < _ENDLESS
        ]
        for head in heads:
            inside = steps[head.top : head.target]
            taken = {step.holder for step in inside if isinstance(step, Acquire)}
            taken -= {step.holder for step in inside if isinstance(step, Release)}
            # To acquire again what is held already is how some generators keep a result or a weight at hand.
            taken -= {step.holder for step in steps[: head.top] if isinstance(step, Acquire)}
            for step in [step for step in steps[head.target :] if isinstance(step, Release) and step.holder in taken]:
                holder = core.holders[step.holder]
                cause = f"{holder.pool.fifo.name} is acquired in each round of a loop, and released only here"
                advice = "each round then gets the same object; move the release into the loop"
                found += [(step.op, cause, advice)] if holder.takes.counts_full or of_outputs else []
    return found


def outermost_loop(core: Core) -> tuple[Op, int] | None:
    """Returns the one loop of a known length that holds all that the core takes and gives."""
    steps = core.program.steps
    heads = [step for step in steps if isinstance(step, LeaveLoop)]
    # IRON puts a loop of one round around a worker that is not meant to repeat.
    while len(heads) > 1 and CONSTANTS.trips(heads[0].op) == 1 and _holds_all(core, heads[1]):
        del heads[0]
    head = heads[0] if heads else None
    trips = None if head is None else CONSTANTS.trips(head.op)
    if head is None or trips is None or not _holds_all(core, head):
        return None
    return head.op, trips


def _holds_all(core: Core, head: LeaveLoop) -> bool:
    steps = core.program.steps
    return not any(step.signal(core) for step in steps[: head.top] + steps[head.target :])


def _sets_the_round(core: Core, endless: LeaveLoop) -> UnfinishedLoop | None:
    """A loop that never ends is not too long. The one loop in it that takes and gives may be."""
    steps = core.program.steps
    heads = [
        step for step in steps[endless.top : endless.target] if isinstance(step, LeaveLoop) and step is not endless
    ]
    heads = [head for head in heads if any(step.signal(core) for step in steps[head.top : head.target])]
    trips = CONSTANTS.trips(heads[0].op) if len(heads) == 1 else None
    if trips is None:
        return None
    text = f"{core.name} has come round to its work again, after a pass with {counted(trips, 'round')} of this loop"
    return UnfinishedLoop(heads[0].op, text)
