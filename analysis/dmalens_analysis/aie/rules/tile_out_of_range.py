from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.targets import Target, TileKind


def check(scope: Scope) -> Findings:
    for op in scope.named("aie.tile", "aie.logical_tile"):
        yield from _outside(scope, op, "col") or _of_another_kind(scope, op)
    for op in scope.named("aiex.npu.push_queue", "aiex.npu.writebd"):
        yield from _outside(scope, op, "column")
    for op in scope.named("aie.shim_dma_allocation"):
        yield from _outside(scope, op, "col")


def _outside(scope: Scope, op: Op, column_field: str) -> list[Finding]:
    target = scope.target
    for field, what, count in ((column_field, "column", target.columns), ("row", "row", target.rows)):
        index = op.integer(field)
        if index is not None and not 0 <= index < count:
            extent = f"{what}s 0 to {count - 1}" if count > 1 else f"only {what} 0"
            advice = "" if op.enclosing(Aie.DEVICE) else "IR with no `aie.device` is for that device"
            message = f"{what} {index} is outside `{target.name}`, which has {extent}"
            return [scope.rejected(at(op, field), message, advice)]
    return []


def _of_another_kind(scope: Scope, op: Op) -> list[Finding]:
    named, column, row, target = op.string("tile_type"), op.integer("col"), op.integer("row"), scope.target
    if named is None:
        return []
    rows = range(target.rows) if row is None else range(row, row + 1)
    columns = range(target.columns) if column is None else range(column, column + 1)
    kinds = {_logical_kind(target, one_column, one_row) for one_column in columns for one_row in rows}
    if named in kinds:
        return []
    place = f" at ({'?' if column is None else column}, {'?' if row is None else row})"
    where = "" if column is None and row is None else place
    found = f"; that is a {kinds.pop()}" if len(kinds) == 1 else ""
    span, message = at(op, "tile_type"), f"`{target.name}` has no {named}{where}{found}"
    is_left_to_placer = (column is None) != (row is None)
    return [Finding(WARNING, span, message) if is_left_to_placer else scope.rejected(span, message)]


def _logical_kind(target: Target, column: int, row: int) -> str:
    kind = target.kind_of_row(row)
    if kind is TileKind.SHIM:
        return "ShimNOCTile" if column in target.dma_columns else "ShimPLTile"
    return "MemTile" if kind is TileKind.MEM else "CoreTile"


RULE: Final = AieRule(
    code="tile-out-of-range",
    summary="A tile that the device does not have.",
    severity="error; warning for a logical tile with one coordinate",
    explanation="""
Columns and rows count from 0, and `dmalens targets` lists how many each device has. A logical tile's kind must exist
on the device, at its coordinates if it has any. `npu1` once had five columns,
so a file from before June 2025 may use column 4.
""",
    bad=examples.device("%tile = aie.tile(1, 2)", name="npu2_1col"),
    good=examples.device("%tile = aie.tile(1, 2)", name="npu2_2col"),
    on_hardware=check,
)
