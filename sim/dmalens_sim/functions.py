"""Runs a plain function on real data."""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.compiler import Compiler
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.program import GiveUp, Processor
from dmalens_sim.engine.run import Run
from dmalens_sim.inputs import Choices
from dmalens_sim.outcome import Outcome
from dmalens_sim.request import Request, contents

_NOT_RUN: Final = ("memref.dma_start", "memref.dma_wait", "memref.get_global")


class _FunctionCompiler(Compiler):
    def is_event(self, op: Op) -> bool:
        return op.effect() is Effect.UNKNOWN or op.spec.acts or op.spec.transfers or op.spec.name in _NOT_RUN

    def steering_operands(self, op: Op) -> list[Value | None]:
        return []

    def address_operands(self, op: Op) -> list[Value | None]:
        return []

    def event(self, op: Op) -> None:
        self.emit(GiveUp(op, f"`{op.syntax.name}` is not simulated"))


def call(function: Op, request: Request) -> Outcome:
    outcome, program = Outcome(function), _FunctionCompiler(function, True).compile()
    run = Run(request.model, Choices([]), ordered=False, moves_data=True)
    agent = Processor(run, "the function", program)
    buffers = request.bind(agent, function)
    run.go()
    if not agent.done:
        return outcome.give_up(agent.stuck or UndecidedError(function, "it has not returned within `max-steps`"))
    values = [agent.registers[register] for register in program.results] + [view for view in buffers if view]
    outcome.outputs = [contents(value) if isinstance(value, View) else [value] for value in values]
    outcome.cycles = agent.time
    return outcome
