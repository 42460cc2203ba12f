"""Skips an `aiex.configure` that loads a device and runs one of its sequences just as an earlier one did.

Loading forgets all but the hazards, and those lie in the same ops again. So only the time is left to add. A device that
differs from an earlier one only in its name and that of the sequence counts as the same.
"""

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect, Role
from dmalens_sim.aie.run.host import Host, PastRun
from dmalens_sim.aie.run.journal import Task
from dmalens_sim.aie.run.traffic import volumes
from dmalens_sim.engine.agents import Leg
from dmalens_sim.engine.memory import Memory, View
from dmalens_sim.engine.paths import Replay, follow
from dmalens_sim.engine.program import Jump, Processor, Step
from dmalens_sim.model.outcome import Outcome


def is_pure(op: Op) -> bool:
    return op.effect() is Effect.CONSTANT or op.effect() is Effect.COMPUTE or op.spec.role is Role.VIEW


def lone_run(configure: Op) -> Op | None:
    """Returns the `aiex.run` that is all that a configure does, if another load follows and ends its state."""
    blocks = configure.regions[0].blocks if configure.regions else []
    acting = [op for block in blocks for op in block.ops if not is_pure(op) and not op.spec.terminator]
    if len(blocks) != 1 or len(acting) != 1 or acting[0].spec.name != "aiex.run" or configure.block is None:
        return None
    entries = configure.block.region.entries
    for index in range(configure.index + 1, len(entries)):
        if not is_pure(entries[index]):
            return acting[0] if entries[index].effect() is Aie.RELOAD else None
    return None


def nameless_text(sequence: Op) -> tuple[object, ...]:
    """Returns what the device of the sequence says, without the names of the two."""
    device = sequence.parent or sequence
    parts: list[object] = [device.parent]
    pending = [device]
    while pending:
        op = pending.pop()
        text, name = op.syntax.text, op.get("sym_name") if op is device or op is sequence else None
        parts.append(text if name is None else (text[: name.start], text[name.end :]))
        for region in op.regions:
            parts.append(len(region.entries))
            pending += region.entries
    return tuple(parts)


def outcome_of_copy(model: Outcome, sequence: Op) -> Outcome:
    """Returns, for a sequence with the same nameless text, the outcome of one that completed with no hazard."""
    twins = dict(zip(model.entry.descendants(), sequence.descendants()))  # noqa: B905
    outcome = Outcome(sequence)
    outcome.settled = {(code, twins.get(op, op)) for code, op in model.settled}
    outcome.fits, outcome.coverage = model.fits, model.coverage
    return outcome


class SkipRerun(Jump):
    """Jumps past the load and the run if a sequence with the same `original` has had the same arguments."""

    def __init__(self, op: Op, sequence: Op, original: Op, arguments: list[int]) -> None:
        super().__init__(op)
        self.original = original
        self.sequence = sequence
        self.arguments = arguments
        self.start: Leg | None = None  # of the path through the run that is under way

    def key(self, host: Host) -> object:
        """Only how the buffers lie against each other decides whether two transfers race."""
        firsts: dict[Memory, tuple[int, int]] = {}
        parts: list[object] = [self.original]
        for datum in [host.registers[register] for register in self.arguments]:
            if isinstance(datum, View) and datum.offset is not None:
                index, start = firsts.setdefault(datum.memory, (len(parts), datum.offset))
                parts.append((index, datum.offset - start, tuple(datum.shape), tuple(datum.strides)))
            else:
                parts.append(datum)
        return tuple(parts)

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Host)
        run = agent.owner
        done = agent.runs_done.get(self.key(agent))
        if done is None or not run.skips_steady_states or run.activities is not None or agent.is_rehearsing:
            agent.run_began = (agent.time, run.elapsed.value)
            self.start = agent.path = Leg(agent.path, agent, agent.time) if run.schedule.is_timed else None
            return True
        ran = done.sequence
        agent.passages.doubts[None] = "a run that repeats an earlier one was skipped"
        if run.schedule.is_timed:
            agent.path = Replay(Leg(agent.path, agent, agent.time), agent, agent.time + done.time, done.shares)
        agent.time += done.time
        agent.traffic.moved = [agent.traffic.moved[side] + done.moved[side] for side in (0, 1)]
        run.elapsed.value += done.skipped
        if ran is not self.sequence:
            agent.copies.add((self.sequence, ran))
            agent.devices_run.add(self.sequence.parent or self.sequence)
        return agent.jump(self.target)


class NoteRun(Step):
    """Ends a run that a later one may repeat. It kept its values in the registers from `first` up to `end`."""

    def __init__(self, skip: SkipRerun, first: int, end: int) -> None:
        super().__init__(skip.op)
        self.skip = skip
        self.first = first
        self.end = end

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, Host)
        skip, (time, skipped) = self.skip, agent.run_began
        moved = [sum(volumes(agent.network, writes).values()) for writes in (False, True)]
        done = PastRun(skip.sequence, agent.time - time, agent.owner.elapsed.value - skipped, moved)
        agent.runs_done[skip.key(agent)] = done
        if skip.start is not None:
            follow(Leg(agent.path, agent, agent.time), {skip.start: 0}, done.shares)
        for register in range(self.first, self.end):
            if isinstance(agent.registers[register], Task):
                agent.registers[register] = None  # A task would keep its whole device in memory.
        return True
