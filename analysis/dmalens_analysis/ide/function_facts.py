"""What is true of one op in a function or a circuit: what a transfer moves, and where a channel leads."""

from dmalens_analysis.ide.quantities import listed, moved
from dmalens_analysis.wording import count_of
from dmalens_parser.applied import tag_and_sizes
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.lines import Lines
from dmalens_parser.types import ShapedType
from dmalens_sim.handshake.graph import Circuit, is_circuit
from dmalens_sim.model.folding import CONSTANTS


def _sizes(op: Op) -> list[int | None]:
    """The count, then the stride and the chunk if it has them."""
    values = [op.operands[use.slot] for use in tag_and_sizes(op)[1]]
    return [CONSTANTS.value(value) for value in values]


def _shaped(op: Op, field: str) -> ShapedType | None:
    value = op.operand(field)
    found = None if value is None else memref_type(value) or value.type()
    return found if isinstance(found, ShapedType) else None


def volume_of(op: Op) -> tuple[int, ShapedType] | None:
    """How many elements a start moves, and a type that has them, if the text says."""
    effect = op.effect()
    if effect not in (Dma.TAGGED_START, Dma.TOKEN_START, Dma.TENSOR_START):
        return None
    for shaped in (_shaped(op, "source"), _shaped(op, "target")):
        if shaped is not None:
            count = next(iter(_sizes(op)), None) if effect is Dma.TAGGED_START else shaped.element_count()
            if count is not None and count >= 0:
                return count, shaped
    return None


def bytes_moved(op: Op) -> int | None:
    volume = volume_of(op)
    return None if volume is None or not volume[1].element.exact_size() else volume[0] * volume[1].element.exact_size()


def transfer_facts(op: Op) -> list[str]:
    volume = volume_of(op)
    if volume is None:
        return []
    count, element = volume[0], volume[1].element
    facts = [f"Moves {moved(count, element.exact_size(), element.text)}"]
    sizes = _sizes(op) if op.effect() is Dma.TAGGED_START else []
    if len(sizes) == 3 and sizes[1] is not None and sizes[2] is not None:
        facts.append(f"In chunks of {count_of(sizes[2], 'element')}, {sizes[1]:,} apart")
    return facts


def channel_facts(value: Value, lines: Lines) -> list[str]:
    function = None if value.block is None else value.block.region.owner
    if function is None or not is_circuit(function):
        return []
    users = [user for user, _ in Circuit(function).uses.get(value, [])]
    places = [f"`{user.syntax.name}` on line {lines.line_of(user.start()) + 1}" for user in users]
    return [f"Leads to {listed(places)}" if places else "Nothing takes its tokens"]
