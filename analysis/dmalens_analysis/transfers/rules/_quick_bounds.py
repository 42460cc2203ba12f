"""Shows most accesses to be in bounds from constants and constant loops alone, which keeps large files quick."""

from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import ShapedType
from dmalens_sim.model.folding import Folder


class QuickBounds:
    def __init__(self) -> None:
        self._constants = Folder()
        self._largest: dict[Value | None, int] = {}

    def fits(self, op: Op) -> bool:
        """False means only that it takes more to tell."""
        effect = op.spec.effect
        if effect is Dma.TAGGED_START:
            count = self.largest(op.operand("count"))
            if count < 0 or op.get("stride") is not None or not self._fits(op, "tag", "tag_indices", 1):
                return False
            return self._fits(op, "source", "source_indices", count) and self._fits(
                op, "target", "target_indices", count
            )
        if effect is Dma.TAGGED_WAIT:
            return self._fits(op, "tag", "tag_indices", 1)
        if op.spec.role is Role.LOAD or op.spec.role is Role.STORE:
            return self._fits(op, "memref", "indices", 1)
        return not any(value is not None and value.owner.spec.role is Role.VIEW for value in op.operands)

    def _fits(self, op: Op, field: str, indices_field: str, count: int) -> bool:
        buffer, indices = op.operand(field), op.operand_list(indices_field)
        found = None if buffer is None or buffer.owner.spec.role is Role.VIEW else buffer.type()
        if not isinstance(found, ShapedType) or found.shape is None or len(found.shape) != len(indices):
            return False
        last, total = 0, 1
        for at, size in enumerate(found.shape):
            largest = self.largest(indices[at])
            if not 0 <= largest < size:
                return False
            last, total = last * size + largest, total * size
        return last + count <= total and not op.spec.name.startswith("affine.")

    def largest(self, value: Value | None) -> int:
        """Negative if it may be, or if it is not known."""
        found = self._largest.get(value)
        if found is None:
            found = self._constants.value(value)
            if value is not None and not value.is_result and value.index == 0 and value.owner.spec.effect is Effect.FOR:
                lower, upper, _ = self._constants.bounds(value.owner)
                found = upper - 1 if lower is not None and upper is not None and lower >= 0 else None
            found = self._largest[value] = -1 if found is None else found
        return found
