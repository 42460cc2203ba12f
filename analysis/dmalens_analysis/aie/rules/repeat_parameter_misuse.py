from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence, task
from dmalens_analysis.aie.subjects import Sequence, rejected_on
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.attributes import Use
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.channels import channel_of
from dmalens_sim.aie.model.targets import Target, TileKind
from dmalens_sim.aie.model.tasks import configures_of, descriptors_of, own_repeat, task_repeat
from dmalens_sim.model.folding import CONSTANTS


def check(sequence: Sequence) -> Findings:
    target = sequence.target
    for op in sequence.ops(Aie.START, Aie.PUSH):
        if target is None or not (op.get("repeat_parameter") or op.get("repeat_state_table_idx")):
            continue
        if op.effect() is Aie.PUSH:
            yield from _check_push(op, op, op, target)
        elif own_repeat(op) is None:
            yield from _check_start(op, target)[:1]


def _check_start(start: Op, target: Target) -> list[Finding]:
    configures, limit = configures_of(start), target.architecture.max_repeat
    severity, span = rejected_on(target), start.head_span()
    if len(configures) > 1:
        message = "a start with a `repeat_parameter` must name one task, whose `repeat_count` bounds the parameter"
        return [Finding(severity, span, message, advice="start each task where it is configured")]
    findings: list[Finding] = []
    for configure in configures:
        bound = task_repeat(configure)
        notes = [Note(configure.span_of(bound.written), "the bound is set here")] if bound.written else []
        if bound.count is None and isinstance(bound.written, Use) and configure.operand("repeat") is not None:
            message = "the task's repeat count bounds this `repeat_parameter`, but it is not a constant"
            findings.append(Finding(severity, span, message, notes, "give the task a `repeat_count`"))
        elif (bound.count or 0) > limit:
            message = f"this `repeat_parameter` may be up to {bound.count}, above the {limit} that one push can carry"
            advice = f"a count that the host sets is never split; lower the task's `repeat_count` to {limit} or less"
            findings.append(Finding(severity, span, message, notes, advice))
        if descriptors := descriptors_of(configure):
            findings += _check_push(start, configure, descriptors[0], target)
    return findings


def _check_push(push: Op, on_channel: Op, with_id: Op, target: Target) -> list[Finding]:
    channel, first_id = channel_of(on_channel), CONSTANTS.field(with_id, "bd_id")
    if channel.kind(target) is TileKind.CORE:
        message = f"a repeat count from the scratchpad needs a shim or mem tile, not {channel.describe()}"
        return [Finding(rejected_on(target), push.head_span(), message)]
    if first_id is not None and first_id % 4:
        message = f"a repeat count from the scratchpad needs a first `bd_id` that is a multiple of 4, not {first_id}"
        notes = [] if with_id is push else [Note(with_id.head_span(), "the first descriptor")]
        return [Finding(rejected_on(target), push.head_span(), message, notes, f"use {first_id - first_id % 4}")]
    return []


def _program(bound: int) -> str:
    body = in_sequence(
        task("%t", f"{{repeat_count = {bound} : i32}}"), "aiex.dma_start_task(%t) {repeat_parameter = @n}"
    )
    return f"aiex.scratchpad_parameter @n : i32\n{body}"


RULE: Final = AieRule(
    code="repeat-parameter-misuse",
    summary="A repeat count from the scratchpad that cannot be put into a push.",
    severity="error",
    explanation="""
With `repeat_parameter` the host chooses the count for each run, so the compiler cannot split it. The task's
own `repeat_count` is the parameter's upper bound: it must be a constant, and at most 255.

The count is written into the queue word as the push happens. That works only on shim and mem tiles, and
only if the id of the task's first descriptor is a multiple of 4.
""",
    bad=_program(300),
    good=_program(255),
    on_sequence=check,
)
