"""Finds the registers that can differ between two visits to one step of a program that nothing else steers."""

from bisect import bisect_right

from dmalens_sim.engine.program import Jump, Program


class LoopRegisters:
    """Outside a loop there are none. So the state of a long unrolled sequence is as small as that of a short one."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._firsts: list[int] = []  # of each outermost loop
        self._lasts: list[int] = []
        self._registers: dict[int, list[int]] = {}
        for at, step in enumerate(program.steps):
            if isinstance(step, Jump) and step.target <= at:
                first = step.target
                while self._lasts and self._lasts[-1] >= first:
                    self._lasts.pop()
                    first = min(first, self._firsts.pop())
                self._firsts.append(first)
                self._lasts.append(at)

    def at(self, position: int) -> list[int]:
        """Returns the steering registers that the loop around that step sets."""
        loop = bisect_right(self._firsts, position) - 1
        if loop < 0 or position > self._lasts[loop]:
            return []
        if loop not in self._registers:
            program, written = self._program, set[int]()
            for step in program.steps[self._firsts[loop] : self._lasts[loop] + 1]:
                written.update(step.registers_set(program))
            self._registers[loop] = [register for register in program.steering if register in written]
        return self._registers[loop]
