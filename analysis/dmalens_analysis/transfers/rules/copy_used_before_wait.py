from typing import Final

from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.text import insert_before
from dmalens_analysis.findings import WARNING, Edit, Finding, Fix
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.fixes.waits import MAX_FIXES
from dmalens_analysis.transfers.rules._examples import function
from dmalens_parser.attributes import Use
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import shaped_type
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestor_in, function_around, maker, name_of
from dmalens_sim.model.dataflow import first_values
from dmalens_sim.model.hazards import note
from dmalens_sim.transfers.operands import is_token
from dmalens_sim.transfers.targets import L1

_PASS_IT_ON: Final = (Effect.YIELD, Effect.BRANCH, Effect.FOR, Effect.AFFINE_FOR, Effect.WHILE, Dma.PIPELINE)


def check(part: Part) -> list[Finding]:
    starts = [op for op in part.ops(Dma.TENSOR_START) if op.results]
    if not starts or part.unit.problems:
        return []
    ops, findings = part.unit.op.descendants(), list[Finding]()
    reported: set[Op] = set()
    waits: dict[Value | None, list[Op]] = {}
    for op in [op for op in part.ops(Dma.TENSOR_WAIT) if op.results]:
        waits.setdefault(op.operand("copy"), []).append(op)
    for op in [op for op in ops if _needs_contents(op)]:
        for use in op.syntax.uses:
            value = op.operands[use.slot]
            found = shaped_type(value)
            is_awaited = op.effect() is Dma.TENSOR_WAIT and use is op.get("copy")
            start = None if found is None or found.kind != "tensor" or is_awaited else _start_of(value)
            if start is not None and start not in reported:
                reported.add(start)
                findings.append(_finding(op, use, start, waits.get(value, [])))
                if not findings[-1].fixes and len(findings) <= MAX_FIXES:
                    findings[-1].fixes = _insert_wait(part, op, use, start)
    return findings


def _needs_contents(op: Op) -> bool:
    effect = op.effect()
    if effect in _PASS_IT_ON or op.spec.name in ("tensor.dim", "tensor.cast", "arith.select"):
        return False
    hands_over = effect is Effect.RETURN or effect is Effect.CALL or effect is Effect.UNKNOWN
    if hands_over and any(is_token(value) for value in op.operands):
        return False
    return effect is not Effect.UNKNOWN or op.syntax.name.startswith(("linalg.", "tensor.", "vector."))


def _start_of(value: Value | None) -> Op | None:
    for first in first_values(_from_stage_before(value)):
        op = maker(first)
        if op is not None and op.effect() is Dma.TENSOR_START and first is op.results[0]:
            return op
    return None


def _from_stage_before(value: Value | None) -> Value | None:
    while value is not None and not value.is_result and value.block is not None and value.index > 0:
        stage = value.block.region
        position = stage.owner.regions.index(stage)
        ends = stage.owner.regions[position - 1].blocks[0].ops[-1:]
        if stage.owner.effect() is not Dma.PIPELINE or not position or not ends or value.index > len(ends[0].operands):
            break
        value = ends[0].operands[value.index - 1]
    return value


def _finding(op: Op, use: Use, start: Op, waits: list[Op]) -> Finding:
    value = op.operands[use.slot]
    message = f"`{name_of(value)}` is a copy that has not been awaited, so its contents are unspecified"
    notes = [note(start, "the copy starts here"), *[note(one, "this gives the awaited copy") for one in waits[:1]]]
    finding = Finding(WARNING, op.span_of(use), message, notes, "use the result of `dma.wait_for_tensor_copy`")
    for one in waits:
        anchor = ancestor_in(one.block, op)
        if anchor is not None and anchor.index > one.index:
            finding.fixes = [Fix("Use the awaited copy", [Edit(op.span_of(use), name_of(one.results[0]))], True)]
    return finding


def _insert_wait(part: Part, op: Op, use: Use, start: Op) -> list[Fix]:
    value = op.operands[use.slot]
    source, copy = start.operand("source"), start.results[0].type()
    source_type = None if source is None else source.type()
    if value is start.results[0] and len(start.results) == 2 and source_type and copy and not start.syntax.generic:
        function = function_around(op)
        ready, name = Names(function).fresh(f"%ready_{use.name[1:]}"), start.syntax.name.replace("start_", "wait_for_")
        sides = f"of {name_of(source)} : {source_type.text} to {name_of(value)}"
        text = f"{ready} = {name} {sides} using {name_of(start.results[1])} -> {copy.text}"
        edits = [insert_before(part.file, op, [text]), Edit(op.span_of(use), ready)]
        return [Fix("Wait for the copy, and use the result", edits, True, (function, ready))]
    return []


def _program(used: str) -> str:
    kind = "tensor<64xf32>"
    return function(
        f"%x: {kind}, %i: index",
        f"%copy, %t = dma.start_tensor_copy of %x to {L1} -> {kind}",
        f"%ready = dma.wait_for_tensor_copy of %x : {kind} to %copy using %t -> {kind}",
        f"%element = tensor.extract {used}[%i] : {kind}",
    )


RULE: Final = Rule(
    code="copy-used-before-wait",
    summary="The result of `dma.start_tensor_copy`, used in place of that of its wait.",
    severity="warning",
    explanation="""
The tensor that the start gives has unspecified contents, before the wait and after it. Only the result of
`dma.wait_for_tensor_copy` is the copy. The tensor may travel to that wait through loops, branches and pipeline
stages, or be returned or passed to a function together with its token.
""",
    bad=_program("%copy"),
    good=_program("%ready"),
    on_part=check,
)
