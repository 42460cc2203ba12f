"""The step that notes what a program decides from its numbers, so that a loop can be told to repeat itself."""

from typing import Final

from dmalens_parser.affine import CONSTANT, PRODUCT, SUM, Expr
from dmalens_parser.ir import Op
from dmalens_sim.engine.affine import Apply
from dmalens_sim.engine.program import Compute, JumpUnless, LeaveLoop, Processor, Step
from dmalens_sim.engine.regularity import SAME_SIGN, SAME_VALUE, Decisions
from dmalens_sim.model.arithmetic import bits_of, compute

_LINEAR: Final = ("addi", "subi", "index_cast", "index_castui", "extsi", "extui", "select")


def watch_for(step: Step) -> "Watch | None":
    """Returns the step to put before this one, if this one decides anything."""
    if isinstance(step, (Compute, Apply)):
        return Watch(step, step.operands) if step.operands else None
    if isinstance(step, LeaveLoop):
        return Watch(step, [step.register, step.bound])
    return Watch(step, [step.register]) if isinstance(step, JumpUnless) else None


class Watch(Step):
    """Notes what the next step is about to decide."""

    def __init__(self, step: Step, registers: list[int]) -> None:
        super().__init__(step.op)
        self.step = step
        self.registers = registers

    def run(self, agent: Processor) -> bool:
        step, decisions, numbers = self.step, agent.owner.decisions, agent.integers(self.registers)
        if numbers is None:
            return True
        if isinstance(step, LeaveLoop):
            decisions.note(SAME_SIGN, numbers[0] - numbers[1])
        elif isinstance(step, Apply):
            results = [_watch_expr(result, numbers, decisions) for result in step.map.results]
            if step.map.equalities is not None:
                for result in results:
                    decisions.note(SAME_SIGN, result)
            elif step.keeps and len(results) > 1:
                kept = min(results) if step.keeps == "min" else max(results)
                for result in results:
                    decisions.note(SAME_SIGN, result - kept)
        elif isinstance(step, Compute):
            _watch_arithmetic(step.op, numbers, decisions)
        else:
            decisions.note(SAME_VALUE, numbers[0])
        return True


def _watch_expr(expr: Expr, inputs: list[int], decisions: Decisions) -> int:
    if expr.parts:
        left, right = _watch_expr(expr.parts[0], inputs, decisions), _watch_expr(expr.parts[1], inputs, decisions)
        if expr.kind == SUM:
            return left + right
        if expr.kind != PRODUCT:
            decisions.note_division(left, right)
        elif CONSTANT not in (expr.parts[0].kind, expr.parts[1].kind):
            decisions.note_product(left, right)
    return expr.evaluate(inputs) or 0


def _watch_arithmetic(op: Op, numbers: list[int], decisions: Decisions) -> None:
    name, first, last = op.spec.name.removeprefix("arith."), numbers[0], numbers[-1]
    if name == "cmpi" or name.startswith(("min", "max")):
        for number in (first - last, first, last):
            decisions.note(SAME_SIGN, number)
    elif name == "muli":
        decisions.note_product(first, last)
    elif "div" in name or name.startswith("rem"):
        decisions.note_division(first, last)
        decisions.note(SAME_SIGN, first)
    elif name == "andi" and last >= 0:
        decisions.note(1 << last.bit_length(), first)
        decisions.note(SAME_VALUE, last)
    elif name.startswith("sh") and 0 <= last < 64:
        decisions.note(1 if name == "shli" else 1 << last, first)
        decisions.note(SAME_VALUE, last)
    elif name not in _LINEAR and name != "trunci":
        decisions.note(SAME_VALUE, first)
        decisions.note(SAME_VALUE, last)
    bits = 64 if name in ("cmpi", "select") else bits_of(op.results[0])
    if bits < 32:  # It wraps around soon, and then comes round again.
        decisions.note(1 << bits, first)
        decisions.note(1 << bits, last)
    elif bits < 64:  # A skip ends before it wraps around.
        result = compute(op, numbers) or 0
        decisions.note(SAME_SIGN, result - (1 << bits - 1))
        decisions.note(SAME_SIGN, result + (1 << bits - 1) + 1)
