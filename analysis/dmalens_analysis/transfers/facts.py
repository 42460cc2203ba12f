"""What is true of one transfer in a function: what it moves, and what waits for it."""

from dmalens_analysis.ide.facts import BYTES, Facts, Hint
from dmalens_analysis.ide.quantities import moved, short_size
from dmalens_analysis.pictures.iterations import Given
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.subjects import File
from dmalens_analysis.transfers.pairing import Completions, completions
from dmalens_analysis.transfers.pictures.patterns import function_pattern
from dmalens_parser.applied import tag_and_sizes
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Unit, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import OpSpec
from dmalens_parser.types import ShapedType
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted
from dmalens_sim.transfers.operands import is_token


def _sizes(op: Op) -> list[int | None]:
    """Returns the count, then the stride and the chunk if it has them."""
    values = [op.operands[use.slot] for use in tag_and_sizes(op)[1]]
    return [CONSTANTS.value(value) for value in values]


def _shaped(op: Op, field: str) -> ShapedType | None:
    value = op.operand(field)
    found = None if value is None else memref_type(value) or value.type()
    return found if isinstance(found, ShapedType) else None


def _volume_of(op: Op) -> tuple[int, ShapedType] | None:
    """Returns how many elements a start moves, and a type that has them, if the text says."""
    effect = op.effect()
    if effect not in (Dma.TAGGED_START, Dma.TOKEN_START, Dma.TENSOR_START):
        return None
    for shaped in (_shaped(op, "source"), _shaped(op, "target")):
        if shaped is not None:
            count = next(iter(_sizes(op)), None) if effect is Dma.TAGGED_START else shaped.element_count()
            if count is not None and count >= 0:
                return count, shaped
    return None


class TransferFacts(Facts):
    def __init__(self) -> None:
        self._completions: dict[Unit, Completions] = {}

    def about(self, file: File, op: Op) -> list[str]:
        volume = _volume_of(op)
        if volume is None:
            return []
        count, element = volume[0], volume[1].element
        facts = [f"Moves {moved(count, element.exact_size(), element.text)}"]
        sizes = _sizes(op) if op.effect() is Dma.TAGGED_START else []
        if len(sizes) == 3 and sizes[1] is not None and sizes[2] is not None:
            facts.append(f"In chunks of {counted(sizes[2], 'element')}, {sizes[1]:,} apart")
        return facts

    def unit_of(self, spec: OpSpec, field: str) -> str:
        return "in elements" if field in ("count", "stride", "chunk", "pad") else ""

    def hints(self, file: File, op: Op) -> list[Hint]:
        volume = _volume_of(op)
        if volume is None or not volume[1].element.exact_size():
            return []
        size = volume[0] * volume[1].element.exact_size()
        return [Hint(op, BYTES, short_size(size), f"Moves {counted(size, 'byte')}")]

    def completions(self, op: Op) -> Completions:
        unit = op.nearest_unit()
        if unit is None or not has_dma_effect(op):
            return {}
        if unit not in self._completions:
            self._completions[unit] = completions(unit)
        return self._completions[unit]

    def fits_operand(self, spec: OpSpec, field: str, value: Value) -> bool | None:
        if spec.effect is Dma.TOKEN_START and field in ("source", "target"):
            return memref_type(value) is not None
        return is_token(value) if field in ("token", "tokens") else None

    def pattern(self, file: File, op: Op, given: Given) -> Data | None:
        return function_pattern(op, given)
