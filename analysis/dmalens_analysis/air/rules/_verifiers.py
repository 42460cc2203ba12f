"""What the compiler demands of an `air` op's place, and of the ops that it names."""

from typing import Final

from dmalens_analysis.findings import ERROR, WARNING, Finding, Findings
from dmalens_analysis.subjects import File, Part
from dmalens_parser.dialects.air.effects import L1, L2, L3, Air, is_channel_op, level_of
from dmalens_parser.dialects.air.verify import channel_type
from dmalens_parser.ir import Note, Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.symbols import lookup, symbol_span
from dmalens_parser.type_equality import are_different
from dmalens_parser.walks import ancestors, maker
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.touches import touches_of

_NAMES: Final = {L3: "L3", L2: "L2", L1: "L1"}


def _error(op: Op, message: str, advice: str = "") -> Finding:
    return Finding(ERROR, op.head_span(), message, advice=advice)


def check(part: Part) -> Findings:
    for op in part.ops(Air.SEGMENT, Air.HERD):
        yield from _of_memory(op)
    for op in part.ops(Air.RANK):
        outer = next((one for one in ancestors(op) if one.effect() in (Air.SEGMENT, Air.HERD, Air.RANK)), None)
        if outer is not None:
            yield _error(op, f"an `air.rank` cannot be inside an `{outer.spec.name}`")
    for op in part.ops(Air.LAUNCH, Air.SEGMENT, Air.HERD, Air.RANK):
        yield from _of_arguments(op)
    for op in part.ops(Air.EXECUTE):
        yield from _of_values(op)
    for op in part.ops(Air.COPY):
        yield from _of_ranks(op)
    for op in part.ops(Air.PUT, Air.GET):
        yield from _of_indices(op)


def _of_memory(grid: Op) -> list[Finding]:
    """Code is judged by the innermost segment or herd that it is in."""
    found: list[Finding] = []
    is_herd = grid.effect() is Air.HERD
    for op in grid.descendants():
        if (op.enclosing(Air.HERD) or op.enclosing(Air.SEGMENT)) is not grid:
            continue
        if op.spec.name == "memref.alloc" and op.results:
            level, least = level_of(op.results[0]), L1 if is_herd else L2
            if level is not None and level < least:
                message = f"an `{grid.spec.name}` cannot allocate {_NAMES[level]}"
                found.append(_error(op, message, f"give the buffer the memory space {least}, or allocate it outside"))
        elif is_herd and (op.spec.role in (Role.LOAD, Role.STORE) or op.syntax.name.startswith("vector.")):
            for touch in touches_of(op) or []:
                level = level_of(op.operands[touch.slot])
                if level is not None and level < L1:
                    verb = "store to" if touch.writes else "load from"
                    found.append(
                        _error(op, f"a core cannot {verb} {_NAMES[level]}", "move the data through a buffer in L1")
                    )
    return found


def _of_arguments(grid: Op) -> list[Finding]:
    body = grid.regions[0].blocks[0] if grid.syntax.generic and grid.regions and grid.regions[0].entries else None
    needed = 2 * len(grid.items("upper")) + len(grid.items("args"))
    if body is None or len(body.arguments()) == needed:
        return []
    message = f"its ids, sizes and operands are {counted(needed, 'value')}, and its body takes {len(body.arguments())}"
    return [_error(grid, message)]


def _of_values(execute: Op) -> list[Finding]:
    ends = [op for region in execute.regions for op in region.entries[-1:] if op.spec.name == "air.execute_terminator"]
    if any(op.syntax.fault is not None for region in execute.regions for op in region.entries):
        return []
    given, wanted = ends[0].syntax.uses if ends else [], execute.syntax.result_types[1:]
    if len(given) != len(wanted):
        message = f"this `air.execute` gives {counted(len(wanted), 'value')} after its token, and its body hands over"
        return [_error(execute, f"{message} {len(given)}")]
    for at, use in enumerate(given):
        if use.type is not None and are_different(execute, use.type, wanted[at]):
            message = f"`{use.name}` is of type `{use.type.text}`, but this `air.execute` gives `{wanted[at].text}`"
            return [Finding(ERROR, ends[0].span_of(use), message)]
    return []


def _is_asymmetric(buffer: Value | None) -> bool:
    made = maker(buffer)
    return made is not None and made.spec.name == "memref.alloc" and made.get("air.symmetric") is None


def _of_ranks(copy: Op) -> list[Finding]:
    for attribute, field in (("src_rank", "source"), ("dst_rank", "target")):
        if copy.get(attribute) is not None and copy.enclosing(Air.RANK) is None:
            return [_error(copy, f"`{attribute}` has a meaning only inside an `air.rank`")]
        if copy.get(attribute) is not None and _is_asymmetric(copy.operand(field)):
            return [_error(copy, f"with `{attribute}`, the allocation of that buffer needs `air.symmetric`")]
    return []


def _of_indices(op: Op) -> list[Finding]:
    for index in op.operand_list("indices"):
        loop = None if index is None or index.is_result or index.block is None else index.block.region.owner
        if index is not None and loop is not None and loop.effect() is Effect.FOR and index.index == 0:
            message = f"`{index.name()}` counts an `scf.for`, and recent compilers refuse that as a channel's index"
            return [Finding(WARNING, op.head_span(), message, advice="use `scf.parallel`, or unroll the loop")]
    return []


def check_channels(file: File) -> Findings:
    """This looks at the whole file, as a channel is declared in another unit."""
    for op in [op for op in file.referrers if is_channel_op(op) and op.syntax.symbols]:
        symbol = op.syntax.symbols[0]
        for named in [one for one in lookup(op, symbol.name)[:1] if one.syntax.fault is None]:
            kind, is_put = channel_type(named.syntax), op.effect() is Air.PUT
            level, message = level_of(op.operand("source" if is_put else "target")), ""
            if named.effect() is not Air.CHANNEL:
                message = f"`@{symbol.name}` is defined by `{named.syntax.name}`, and this needs an `air.channel`"
            elif kind == "npu_mmio" and level is not None and level != (L3 if is_put else L1):
                message = "an `npu_mmio` channel leads from L3 to L1"
            elif kind == "gpu_symmetric_heap" and op.enclosing(Air.RANK) is None:
                message = "a `gpu_symmetric_heap` channel can be used only inside an `air.rank`"
            if message:
                yield Finding(ERROR, op.span_of(symbol), message, [Note(symbol_span(named), "declared here")])
