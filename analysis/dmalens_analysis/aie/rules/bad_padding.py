from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import amount
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.channels import S2MM
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.targets import WORD, TileKind
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.hazards import counted


def check(scope: Scope) -> Findings:
    for transfer in scope.transfers:
        if transfer.padding:
            yield from _of_descriptor(scope, transfer)
        elif transfer.form is Form.MEMCPY and transfer.op.get("d0_zero_before") is not None:
            yield from _of_memcpy(scope, transfer.op)
    for chain in scope.chains:
        tile = scope.tile(chain.start.parent)
        if chain.start.integer("pad_value") and tile is not None:
            reason = _misplaced(tile.kind, chain.direction) or no_pad_value(scope)
            yield from [scope.rejected(at(chain.start, "pad_value"), reason)] if reason else []


def _misplaced(kind: TileKind | None, direction: str | None) -> str | None:
    if kind is not None and kind is not TileKind.MEM:
        return f"only a mem tile pads, and this is on a {kind.value}"
    return "only an MM2S channel pads, and this is S2MM" if direction == S2MM else None


def no_pad_value(scope: Scope) -> str | None:
    return None if scope.target.architecture.has_pad_value else f"`{scope.target.name}` can pad only with 0"


def misshapen(padding: list[tuple[int, int]], dimensions: int, unit: int) -> str | None:
    """Returns why a pattern of that many dimensions cannot have this padding."""
    if len(padding) != dimensions:
        return f"padding for {counted(len(padding), 'dimension')}, but the pattern has {dimensions or 'none'}"
    for count in padding[-1]:
        if count * unit % WORD:
            return f"dimension 0 is padded by {amount(count, unit)}, which is not a multiple of {WORD} bytes"
    return None


def too_wide(padding: list[tuple[int, int]], unit: int, limits: tuple[int, ...]) -> str | None:
    for level, pair in enumerate(padding[::-1] if limits else []):
        count, most = max(pair), limits[level] if level < len(limits) else 0
        if level == 0 and count * unit > most * WORD:
            return f"dimension 0 is padded by {amount(count, unit)}, above the {most} words of a mem tile"
        if level > 0 and count > most:
            return f"dimension {level} is padded by {count}, above the {most} of a mem tile"
    return None


def _of_descriptor(scope: Scope, transfer: Transfer) -> list[Finding]:
    op, padding, span = transfer.op, transfer.padding, at(transfer.op, "pad_dimensions")
    if reason := _misplaced(transfer.kind, None):
        return [scope.rejected(span, reason)]
    if transfer.dimensions is None or transfer.length is None or _has_computed_length(op):
        return [scope.rejected(span, "padding needs a constant length, sizes and strides")]
    if reason := _misplaced(None, transfer.direction):
        return [scope.rejected_today(span, reason)]
    if reason := misshapen(padding, len(transfer.sizes), transfer.unit):
        # The compiler lets a task pad only some dimensions, or by part of a word.
        is_let_through = transfer.form is Form.TASK and len(padding) <= len(transfer.sizes)
        return [Finding(WARNING, span, reason) if is_let_through else scope.rejected(span, reason)]
    reason = too_wide(padding, transfer.unit, transfer.limits.padding if transfer.limits else ())
    return [scope.rejected_today(span, reason)] if reason else []


def _has_computed_length(op: Op) -> bool:
    length = op.operand("len")
    return length is not None and length.owner.effect() is not Effect.CONSTANT and op.enclosing(Aie.SEQUENCE) is None


def _of_memcpy(scope: Scope, op: Op) -> list[Finding]:
    fields = [f"d{level}_zero_{side}" for level in range(3) for side in ("before", "after")]
    padded = [field for field in fields if op.integer(field)]
    return [scope.rejected(at(op, field), "only a mem tile pads, and this is on a shim tile") for field in padded[:1]]


_PADDED: Final = "len = 72 sizes = [64] strides = [1] pad [<const_pad_before = 4, const_pad_after = 4>]"

RULE: Final = AieRule(
    code="bad-padding",
    summary="Padding that the tile, the channel or the fields cannot do.",
    severity="error; warning where the compiler lets it through",
    explanation="""
Only the MM2S channels of a mem tile pad. Padding needs a constant pattern with one entry for each dimension. Before
and after, dimension 0 takes up to 63 whole words, dimension 1 up to 31 steps, dimension 2 up to 15 and dimension 3
none. A `pad_value` other than 0 needs an `npu2`.
""",
    bad=examples.program(examples.descriptor(_PADDED)),
    good=examples.program(examples.descriptor(_PADDED), tile="0, 1"),
    on_hardware=check,
)
