from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.dialects.aie.changes import LATEST_REPAIRS
from dmalens_parser.ir import Note, Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.channels import channel_of
from dmalens_sim.aie.model.tasks import descriptors_of, is_configure, is_runtime_control
from dmalens_sim.model.dataflow import origins

_POOL: Final = "a sequence with a run-time loop or branch takes descriptor ids from a pool as it runs"


def check(scope: Scope) -> Findings:
    steering = [op for op in scope.named("scf.for", "scf.if", "scf.while") if scope.trace and is_runtime_control(op)]
    steering = [op for op in steering if any(is_configure(inner) for inner in op.descendants())]
    scope = scope.whole() if steering else scope
    if not steering or any(op.get("bd_id") is not None for op in scope.configures):  # it has been lowered already
        return
    because = [Note(steering[0].head_span(), "this is decided at run time")]
    for op in steering:
        if op.effect() is Effect.WHILE:
            message = f"{_POOL}, which the compiler cannot do in an `scf.while`"
            yield Finding(WARNING, op.name_span(), message, advice="use `scf.for`")
        elif op.effect() is Effect.IF:
            yield from _of_results(op)
    for op in scope.configures:
        descriptors = descriptors_of(op)
        pinned = [one for one in descriptors if one.get("bd_id") is not None]
        if any(one.get("bd_id_val") is not None for one in descriptors):
            return
        if pinned:
            message = f"{_POOL}, so none can be pinned"
            yield Finding(WARNING, at(pinned[0], "bd_id"), message, because, "remove `bd_id`")
        elif len(descriptors) > 1 and scope.file.legacy:
            limit = f"{LATEST_REPAIRS.before()} do only for tasks of one descriptor"
            message = f"{_POOL}, which {limit}; this has {len(descriptors)}"
            yield Finding(WARNING, op.head_span(), message, because, "make each descriptor a task")


def _of_results(branch: Op) -> list[Finding]:
    for result in branch.results:
        possible = origins(result)
        tasks = [op for op in possible if op is not None and is_configure(op)]
        channels = [channel_of(op) for op in tasks]
        if tasks and len(tasks) < len(possible):
            return [Finding(WARNING, result.span(), f"{_POOL}, so this must be a task on both branches or on neither")]
        if any(not channels[0].may_be(other) for other in channels):
            names = " or ".join(dict.fromkeys([channel.describe() for channel in channels]))
            message = f"this task is on {names}, but a wait or free is compiled for one channel"
            return [Finding(WARNING, result.span(), message)]
    return []


def _program(attributes: str) -> str:
    bounds = [f"%c{number} = arith.constant {number} : index" for number in (0, 1)]
    configure = task("%t", "{issue_token = true}").replace("64)", f"64){attributes}")
    body = [configure, "aiex.dma_start_task(%t)", "aiex.dma_await_task(%t)"]
    text = in_sequence(*bounds, "scf.for %i = %c0 to %n step %c1 {", "  " + "\n".join(body).replace("\n", "\n  "), "}")
    return text.replace("(%data: memref<64xi32>)", "(%data: memref<64xi32>, %n: index)")


RULE: Final = AieRule(
    code="runtime-control-flow",
    summary="A task that the compiler cannot place under a run-time loop or branch.",
    severity="warning, as these limits are being lifted one by one",
    explanation="""
Constant loops and branches in a sequence are unrolled. If one that configures tasks depends on an argument, all of the
sequence's ids come from a pool at run time. Then no id can be pinned, a loop is an
`scf.for`, and a task that leaves an `scf.if` is on one channel whichever branch made it. Up to August 2026, a task
also had only one descriptor.
""",
    bad=_program(" {bd_id = 3 : i32}"),
    good=_program(""),
    on_hardware=check,
)
