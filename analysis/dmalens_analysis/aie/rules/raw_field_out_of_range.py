from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence
from dmalens_analysis.aie.rules.unsupported_transfer import of_shim_fields
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.targets import TileKind, TileLimits
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.model.tiles import tile_at
from dmalens_sim.model.folding import CONSTANTS


def check(scope: Scope) -> Findings:
    for op in scope.named("aiex.npu.writebd"):
        tile = tile_at(op, op.integer("column"), op.integer("row") or 0, scope.target)
        if tile is not None and scope.target.architecture.has_registers:
            yield from _of_descriptor(scope, op, tile) + of_shim_fields(scope, op, tile.kind)
    for op in scope.named("aiex.npu.sync"):
        for field in ("column_num", "row_num"):
            count = CONSTANTS.field(op, field)
            if count is not None and count < 1:
                yield scope.rejected_today(at(op, field), f"`{field}` is {count}, so this waits on no tile")
    for op in scope.named("aiex.npu.assert_bd_field", "aiex.npu.assert_bd_divisible"):
        value, most, divisor = CONSTANTS.field(op, "value"), op.integer("max"), op.integer("divisor")
        if value is not None and most is not None and not 0 <= value <= most:
            yield scope.rejected(at(op, "value"), f"this is {value}, outside the asserted 0 to {most}")
        elif value is not None and divisor and value % divisor and not (value == 1 and flag(op, "allow_unit")):
            yield scope.rejected(at(op, "value"), f"this is {value}, not the asserted multiple of {divisor}")


def _maxima(op: Op, tile: Tile, limits: TileLimits) -> dict[str, int]:
    most = {f"{name}_stride": limits.max_stride() - 1 for name in ("d0", "d1", "d2", "iteration")}
    most.update({"d1_size": limits.max_size(), "iteration_size": limits.max_iterations() - 1})
    most.update({"bd_id": limits.descriptors - 1, "next_bd": limits.descriptors - 1, "buffer_length": limits.max_words})
    if op.integer("d1_size") != 1 or op.integer("iteration_size"):  # else it is written as linear
        most["d0_size"] = limits.max_size()
    if tile.kind is TileKind.SHIM:
        most["d2_size"] = 0
    for level in range(3):
        pad = limits.padding[level] if limits.padding else 0
        most.update({f"d{level}_zero_before": pad, f"d{level}_zero_after": pad})
    return most


def _of_descriptor(scope: Scope, op: Op, tile: Tile) -> list[Finding]:
    findings: list[Finding] = []
    for field, most in _maxima(op, tile, scope.target.architecture.tiles[tile.kind]).items():
        value = op.integer(field)
        if value is not None and value > most:
            limit = f"holds 0 to {most}" if most else "must be 0"
            advice = (
                "raw strides and the iteration size are one less than the number meant" if "stride" in field else ""
            )
            message = f"`{field}` is {value}, but on a {tile.kind.value} it {limit}"
            findings.append(scope.rejected_today(at(op, field), message, advice))
    return findings[:1]


def _program(stride: int) -> str:
    fields = f"bd_id = 0 : i32, buffer_length = 64 : i32, column = 0 : i32, d0_stride = {stride} : i32, row = 0 : i32"
    return in_sequence(f"aiex.npu.writebd {{{fields}}}")


RULE: Final = AieRule(
    code="raw-field-out-of-range",
    summary="A raw field of a descriptor or a wait that does not fit its bits.",
    severity="error; warning for an older compiler",
    explanation="""
`aiex.npu.writebd` gives the fields as the hardware holds them: lengths and `d0_size` in words, strides in words
less one, and `iteration_size` less one. A shim has no `d2_size` and no padding. `aiex.npu.sync` covers at least one
column and one row. An assertion on a field must hold where its value is a constant.
""",
    bad=_program(1048576),
    good=_program(1048575),
    on_hardware=check,
)
