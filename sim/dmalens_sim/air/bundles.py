"""What a channel's declaration says: its slots, and where a put to one of them arrives."""

from itertools import product
from math import prod

from dmalens_parser.applied import integers_of
from dmalens_parser.dialects.air.effects import Air
from dmalens_parser.dialects.air.verify import channel_type
from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup, resolve_alias, symbol_name
from dmalens_parser.walks import maker
from dmalens_sim.model.dataflow import first_values, root_of


def declaration_of(user: Op) -> Op | None:
    symbol = user.symbol("channel")
    found = [] if symbol is None else lookup(user, symbol.name)
    return found[0] if found and found[0].effect() is Air.CHANNEL else None


class Bundle:
    def __init__(self, op: Op) -> None:
        self.op = op
        self.name = f"@{symbol_name(op)}"
        self.size = integers_of(op.get("size"))
        self.shape = integers_of(resolve_alias(op, op.get("broadcast_shape"))) or self.size  # that the gets name
        self.type = channel_type(op.syntax)
        # Its packets go where their headers say, and those may be among the bytes.
        self.is_routed = len(integers_of(op.get("packet_ids"))) > 1 or op.get("keep_pkt_header") is not None

    def bounds(self, is_put: bool) -> list[int]:
        return self.size if is_put else self.shape

    def fan_out(self) -> int:
        return prod(self.shape) // max(prod(self.size), 1)

    def ignores_indices(self, is_put: bool) -> bool:
        return prod(self.bounds(is_put)) == 1

    def slot(self, indices: list[int], is_put: bool) -> tuple[int, ...] | None:
        """Returns the slot that the indices name, or None if there is none."""
        bounds = self.bounds(is_put)
        if self.ignores_indices(is_put):
            return tuple([0] * len(bounds))
        if len(indices) != len(bounds):
            return None
        is_broadcast = self.shape != self.size
        named = [0 if is_broadcast and bounds[at] == 1 else index for at, index in enumerate(indices)]
        return tuple(named) if all(0 <= index < bounds[at] for at, index in enumerate(named)) else None

    def destinations(self, slot: tuple[int, ...]) -> list[tuple[int, ...]]:
        if self.shape == self.size or len(self.shape) != len(slot):
            return [slot]
        ways = [list(range(self.shape[at])) if self.size[at] == 1 else [index] for at, index in enumerate(slot)]
        return list(product(*ways))

    def title(self, slot: tuple[int, ...], is_put: bool = False) -> str:
        indices = "" if self.ignores_indices(is_put) else f"[{', '.join([str(index) for index in slot])}]"
        return f"`{self.name}{indices}`"


def sends_of(put: Op, bundle: Bundle) -> int:
    """Returns how many sends one put stands for."""
    makers = [maker(root_of(first)) for first in first_values(root_of(put.operand("source")))]
    for op in [put, bundle.op, *makers]:
        count = None if op is None else op.integer("air.refeed_count")
        if count is not None:
            return max(count, 1)
    return 1
