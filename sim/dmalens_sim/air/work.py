"""With real data: runs the pieces of work between transfers, once their data has arrived."""

from dmalens_parser.ir import Op
from dmalens_sim.air.steps import PostWork
from dmalens_sim.air.tasks import AirTask
from dmalens_sim.engine.contents import copy_contents, fill, forget_contents
from dmalens_sim.engine.program import Processor, Program, Step
from dmalens_sim.engine.run import Run


class Overwrite(Step):
    """An op that is not run leaves its buffers unknown, unless it only fills or copies from `source`."""

    def __init__(self, op: Op, targets: list[int], source: int | None) -> None:
        super().__init__(op)
        self.targets = targets
        self.source = source

    def run(self, agent: Processor) -> bool:
        datum = None if self.source is None else agent.registers[self.source]
        copied = None if self.source is None else agent.view(self.source)
        for view in [agent.view(register) for register in self.targets]:
            if view is None:
                agent.has_lost_write = True
            elif copied is not None:
                copy_contents(copied, view)
            elif datum is not None and view.offset is not None and min(view.shape, default=0) >= 0:
                fill(view, [datum])
            else:
                forget_contents(view)
        return True


class Workers:
    """Each core keeps what its earlier pieces have loaded and computed."""

    def __init__(self, run: Run, program: Program) -> None:
        self._run = run
        self._program = program
        self._by_lane: dict[object, Processor] = {}

    def has_lost_write(self) -> bool:
        return any(worker.has_lost_write for worker in self._by_lane.values())

    def do(self, task: AirTask) -> None:
        assert isinstance(task.job, tuple)
        step, data = task.job
        assert isinstance(step, PostWork)
        worker = self._by_lane.get(task.lane)
        if worker is None:
            worker = self._by_lane[task.lane] = Processor(self._run, "", self._program)
            worker.done = True  # The run is not to give it turns.
        for at, register in enumerate(step.inputs):
            if data[at] is not None:
                worker.registers[register] = data[at]
        steps, worker.next = self._program.steps, step.first
        while worker.next < step.end and not self._run.is_spent():
            worker.next += 1
            self._run.schedule.steps += 1
            steps[worker.next - 1].run(worker)
