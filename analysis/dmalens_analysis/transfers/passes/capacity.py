"""How much of a fast memory space a function's buffers take."""

from dmalens_analysis.config import Config
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import element_size, layout_of, memref_type
from dmalens_parser.spec import Role
from dmalens_sim.transfers.targets import SNITCH, SNITCH_L1_BYTES


def fast_capacity(config: Config) -> int | None:
    """Returns the bytes of fast memory, if the settings give them."""
    return config.model.fast_bytes or (SNITCH_L1_BYTES if config.device == SNITCH else None)


def buffer_bytes(buffer: Value) -> int:
    """Returns the buffer's size, or 0 if it is not known."""
    kind = memref_type(buffer)
    return 0 if kind is None else (kind.element_count() or 0) * element_size(buffer.owner, kind)


class Occupancy:
    """A buffer is held from its allocation to its last `dealloc` in the text, or else to the end of its block's op."""

    def __init__(self, function: Op, space: int | None) -> None:
        ops = function.descendants()
        frees = {op.operand("memref"): op for op in ops if op.spec.role is Role.FREE}
        self._held: dict[Value, tuple[int, int, int]] = {}
        for op in ops:
            kind = memref_type(op.results[0]) if op.spec.role is Role.ALLOCATE and op.results else None
            if kind is not None and layout_of(op, kind).space_number() == space:
                end = frees.get(op.results[0], op.parent or function).end()
                self._held[op.results[0]] = (op.start(), end, buffer_bytes(op.results[0]))

    def peak(self, first: Op, last: Op, without: list[Value] | None = None) -> int:
        """Returns the most bytes that are held at once from the one op to the other."""
        start, end = first.start(), last.end()
        kept = [one for buffer, one in self._held.items() if buffer not in (without or [])]
        held = [one for one in kept if one[0] < end and start < one[1]]
        changes = sorted([(one[0], one[2]) for one in held] + [(one[1], -one[2]) for one in held])
        most = total = 0
        for _, change in changes:
            total += change
            most = max(most, total)
        return most
