from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_analysis.wording import notes_at
from dmalens_parser.dialects.aie.effects import has_aie_effect
from dmalens_parser.ir import Block, Note, Op
from dmalens_sim.aie.model.programs import blocks_from, descriptors_in, is_release, is_whole, lock_uses_in
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.model.hazards import counted

_TERMINATORS: Final = ("aie.dma_start", "aie.next_bd", "aie.end")
_IN_A_TASK: Final = ("aie.dma_bd", "aie.dma_bd_packet", "aie.use_lock", "aie.get_buffer", "aie.next_bd", "aie.end")


def check(scope: Scope) -> Findings:
    for program in scope.programs():
        if program.regions and is_whole(program):
            yield from _of_program(scope, program)
    for op in scope.named("aiex.dma_configure_task", "aiex.dma_configure_task_for", "aie.bd_chain"):
        if op.regions and is_whole(op):
            yield from _of_task(scope, op)[:1]


def _crowded(scope: Scope, block: Block) -> list[Finding]:
    uses = lock_uses_in(block)
    releases = [use for use in uses if is_release(use)]
    acquires = [use for use in uses if not is_release(use)]
    for ops, what in ((descriptors_in(block), "`aie.dma_bd`"), (acquires, "acquire"), (releases, "release")):
        if len(ops) > 1:
            message = f"a block is one descriptor, and holds one {what}; this one has {len(ops)}"
            notes = [Note(ops[0].head_span(), "the first"), Note(block.ops[-1].head_span(), "the block ends here")]
            return [scope.rejected(ops[1].head_span(), message, "begin another block with `aie.next_bd`", notes)]
    return []


def _of_program(scope: Scope, program: Op) -> Findings:
    blocks = [block for block in program.regions[0].blocks if block.ops]
    for block in blocks:
        last = block.ops[-1]
        if last.spec.terminator and last.spec.name not in _TERMINATORS:
            allowed = "`aie.next_bd`, `aie.dma_start` or `aie.end`"
            message = f"a block of a DMA program ends in {allowed}, not `{last.syntax.name}`"
            yield scope.rejected(last.name_span(), message)
        yield from _crowded(scope, block) if descriptors_in(block) else []
        for op in block.ops:
            if op.spec.name == "aie.dma" and len(blocks) > 1:
                message = "`aie.dma` cannot share a program with blocks or `aie.dma_start`"
                yield scope.rejected(op.head_span(), message, "write all of the tile's channels one way")
            elif op.spec.name == "aie.dma":
                yield from _of_regions(scope, op)[:1]


def _of_regions(scope: Scope, op: Op) -> list[Finding]:
    findings: list[Finding] = []
    for number, region in enumerate(op.regions):
        descriptors, uses = len(descriptors_in(region.blocks[0])), len(lock_uses_in(region.blocks[0]))
        # The receivers of an out-of-order channel may do without an acquire.
        if len(region.blocks) > 1 or descriptors != 1 or (uses != 2 and not flag(op, "out_of_order")):
            message = f"region {number} has {counted(descriptors, 'descriptor')} and {counted(uses, 'lock use')}"
            findings.append(scope.rejected(op.head_span(), f"{message}; each needs one block with 1 and 2"))
    return findings


def _of_task(scope: Scope, op: Op) -> list[Finding]:
    region = op.regions[0]
    chained = blocks_from(region, region.blocks[0])[0]
    if not any(descriptors_in(block) for block in region.blocks):
        notes = notes_at([block.ops[-1] for block in chained if block.ops], "the chain ends here", most=1)
        return [scope.rejected(op.head_span(), "this chain has no `aie.dma_bd`", "", notes)]
    findings: list[Finding] = []
    for block in region.blocks:
        if block not in chained and block.label is not None and descriptors_in(block):
            message = f"no `aie.next_bd` leads from the first block to `{block.label.syntax.name}`"
            notes = [Note(block.ops[-1].head_span(), "the block ends here")]
            findings.append(scope.rejected(block.label.name_span(), message, "a task is one chain", notes))
        findings += _crowded(scope, block) or _of_task_block(scope, op, block)
    return findings


def _of_task_block(scope: Scope, task: Op, block: Block) -> list[Finding]:
    uses, descriptors = lock_uses_in(block), descriptors_in(block)
    for op in block.ops:
        if op.spec.name not in _IN_A_TASK and has_aie_effect(op):
            return [scope.rejected(op.name_span(), f"`{op.syntax.name}` cannot stand inside a task's descriptors")]
    if uses and not descriptors:
        return [scope.rejected(uses[0].head_span(), "this block uses a lock, but has no `aie.dma_bd` to do it")]
    if len(uses) == 1 and not (is_release(uses[0]) and flag(task, "out_of_order")):
        missing = "acquire" if is_release(uses[0]) else "release"
        message = f"a task's descriptor has both an acquire and a release, or neither; this one has no {missing}"
        return [scope.rejected_today(uses[0].head_span(), message)]
    if descriptors and descriptors[0].get("next_bd_id") is not None and block.ops[-1].spec.name == "aie.next_bd":
        message = "`next_bd_id` and `aie.next_bd` both name the next descriptor"
        return [scope.rejected(at(descriptors[0], "next_bd_id"), message)]
    return []


_FIRST: Final = examples.descriptor("len = 64")
_SECOND: Final = examples.descriptor("offset = 128 len = 64")

RULE: Final = AieRule(
    code="malformed-chain",
    summary="Blocks that do not form a chain of descriptors.",
    severity="error",
    explanation="""
Each block is one hardware descriptor: one `aie.dma_bd`, with at most one acquire and one release. In a task, the locks
come both or neither, and `aie.next_bd` must lead from the first block to every other. Each region of an `aie.dma`
has one descriptor and two lock uses, and a program that uses `aie.dma` has no blocks.
""",
    bad=examples.program(_FIRST, _SECOND),
    good=examples.program(_FIRST, "aie.next_bd ^more", "^more:", _SECOND).replace("    ^more:", "  ^more:"),
    on_hardware=check,
)
