from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import accesses_by_end, core_around, fifo_name
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.edit.text import insert_after
from dmalens_analysis.findings import WARNING, Finding, Findings, Fix
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.budgets import acquired_count, is_acquire
from dmalens_sim.aie.model.design import declared
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.model.folding import CONSTANTS


def check(scope: Scope) -> Findings:
    for ops in accesses_by_end(scope):
        fifo = declared(ops[0], "objFifo_name")
        if fifo is None or flag(fifo, "disable_synchronization") or not all(is_acquire(op) for op in ops):
            continue
        if fifo.get("initValues") is not None:  # It may hold a constant.
            continue
        core = core_around(ops[0])
        if not any(_repeats(around) for op in ops for around in ancestors(op, core)):
            continue
        loss = "nothing is ever sent" if ops[0].string("port") == "Produce" else "no new data ever arrives"
        message = f"{fifo_name(ops[0])} is acquired in a loop and never released, so {loss}"
        advice = "release it once the core is done with it, or acquire it before the loop if one object is all it needs"
        yield Finding(WARNING, ops[0].head_span(), message, advice=advice, fix=_release(scope, ops))


def _repeats(op: Op) -> bool:
    if op.effect() is not Effect.FOR:
        return op.effect() in (Effect.WHILE, Effect.AFFINE_FOR)
    lower, upper, step = CONSTANTS.bounds(op)
    return lower is None or upper is None or step is None or upper > lower + step


def _release(scope: Scope, acquires: list[Op]) -> Fix | None:
    op, port = acquires[0], acquires[0].string("port")
    if len(acquires) > 1 or op.block is None or port is None:
        return None
    last = next(one for one in reversed(op.block.ops) if not one.spec.terminator)
    text = f"aie.objectfifo.release {fifo_name(op).strip('`')}({port}, {acquired_count(op)})"
    return Fix("Release it at the end of the block", [insert_after(scope.file, last, [text])], safe=False)


RULE: Final = AieRule(
    code="unreleased-object",
    summary="A fifo that a core acquires in a loop, and never releases.",
    severity="warning",
    explanation="""
An acquire of what the core already holds returns at once, so each iteration gets the same object. A consumer then
computes all its results from the first input, and a producer sends nothing. Where the simulator shows that a wait
hangs or a transfer never ends because of it, that finding leads with this cause instead.
""",
    bad=examples.consumer(examples.ACQUIRE),
    good=examples.consumer(examples.ACQUIRE, examples.RELEASE),
    on_hardware=check,
)
