"""Affine maps with their operands, read the same way from every form of an op."""

import re
from typing import Final

from dmalens_parser.affine import AffineMap, identity_map
from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr, MapAttr, TextAttr, Use
from dmalens_parser.ir import Op, Span, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import resolve_alias

_DENSE: Final = re.compile(r"dense<\[?([-\d, ]*)\]?>")
_INTEGER: Final = re.compile(r"-?\d{1,19}")


class Applied:
    """A map or set, and a use for each of its inputs."""

    def __init__(self, op: Op, map: AffineMap, uses: list[Use]) -> None:
        self.map = map
        self.uses = uses
        self.operands: list[Value | None] = [op.operands[use.slot] for use in uses]


class Dimension:
    """One dimension of an affine loop runs from the largest result of `lower` up to the smallest of `upper`."""

    def __init__(self, lower: Applied, upper: Applied, step: int) -> None:
        self.lower = lower
        self.upper = upper
        self.step = step


def map_of(op: Op, field: str) -> AffineMap | None:
    found = resolve_alias(op, op.get(field))
    return found.map if isinstance(found, MapAttr) else None


def uses_of(op: Op, field: str) -> list[Use]:
    return [item for item in op.items(field) if isinstance(item, Use)]


def _apply(op: Op, found: AffineMap | None, uses: list[Use]) -> Applied | None:
    return Applied(op, found, uses) if found is not None and found.inputs == len(uses) else None


def application(op: Op) -> Applied | None:
    """Returns the map of `affine.apply`, `min`, `max` or `if`. None, here and below, means that it is unfit."""
    return _apply(op, map_of(op, "map"), uses_of(op, "operands"))


def subscripts(op: Op, side: str = "") -> Applied | None:
    """Returns the indices of a load or store, or of the `source`, `target` or `tag` of a DMA op."""
    prefix = f"{side}_" if side else ""
    uses = tag_and_sizes(op)[0] if side == "tag" else uses_of(op, f"{prefix}indices")
    has_map = f"{prefix}map" in op.spec.fields
    return _apply(op, map_of(op, f"{prefix}map") if has_map else identity_map(len(uses)), uses)


def subscript_span(op: Op, side: str, dimension: int) -> Span:
    """Returns the span of one index, or of the whole op where the form does not show it."""
    prefix = f"{side}_" if side else ""
    written, indices = op.get(f"{prefix}map"), op.get(f"{prefix}indices")
    places: list[Attr] = []
    if isinstance(written, MapAttr):
        places = written.places
    elif written is None and isinstance(indices, ArrayAttr):
        places = indices.items
    return op.span_of(places[dimension]) if 0 <= dimension < len(places) else op.head_span()


def tag_and_sizes(op: Op) -> tuple[list[Use], list[Use]]:
    """Returns the operands of a tag's indices; then the count, and the stride and chunk if they are given."""
    indices = uses_of(op, "tag_indices")
    sizes = uses_of(op, "count") + uses_of(op, "stride") + uses_of(op, "chunk")
    # Only the map says where a generic op's indices end, and the reader cannot see through an alias.
    found = map_of(op, "tag_map") if op.syntax.generic else None
    if found is None:
        return indices, sizes
    both = indices + sizes
    return both[: found.inputs], both[found.inputs :]


def dimensions(op: Op) -> list[Dimension] | None:
    """Returns the one dimension of an `affine.for`, or each of an `affine.parallel`."""
    lower, upper = map_of(op, "lower_map"), map_of(op, "upper_map")
    if lower is None or upper is None:
        return None
    uses = _loop_operands(op)
    lower_uses, upper_uses = uses[: lower.inputs], uses[lower.inputs : lower.inputs + upper.inputs]
    lowers, uppers = _groups(op, "lower_groups", lower), _groups(op, "upper_groups", upper)
    steps = integers_of(op.get("step")) or [1] * len(lowers)
    if not len(lowers) == len(uppers) == len(steps):
        return None
    found: list[Dimension] = []
    for at, step in enumerate(steps):
        first, last = _apply(op, lowers[at], lower_uses), _apply(op, uppers[at], upper_uses)
        if first is None or last is None or step <= 0 or not (first.map.results and last.map.results):
            return None
        found.append(Dimension(first, last, step))
    return found


def initial_values(op: Op) -> list[Value | None]:
    """Returns what a loop carries into its first iteration. Old generic forms do not mark where these begin."""
    if op.spec.effect is not Effect.AFFINE_FOR or not op.syntax.generic:
        return op.operand_list("inits")
    return op.operands[max(len(op.operands) - len(op.syntax.result_types), 0) :]


def _loop_operands(op: Op) -> list[Use]:
    if op.syntax.generic:
        return op.syntax.uses
    return uses_of(op, "operands") + uses_of(op, "lower_operands") + uses_of(op, "upper_operands")


def integers_of(attr: Attr | None) -> list[int]:
    """Returns the integers of a number, an array or a flat `dense<...>`."""
    dense = _DENSE.fullmatch(attr.text) if isinstance(attr, TextAttr) else None
    if dense is not None:
        return [int(number) for number in _INTEGER.findall(dense[1])]
    items = attr.items if isinstance(attr, ArrayAttr) else [] if attr is None else [attr]
    return [item.value for item in items if isinstance(item, IntAttr)]


def _groups(op: Op, field: str, whole: AffineMap) -> list[AffineMap]:
    written = op.get(field)
    if written is None:
        return [whole]
    sizes = integers_of(written)
    if len(sizes) == 1 and sizes[0] > 0:  # `dense<n>` stands for all
        sizes = sizes * (len(whole.results) // sizes[0])
    found: list[AffineMap] = []
    first = 0
    for size in sizes:
        found.append(AffineMap(whole.dimensions, whole.symbols, whole.results[first : first + size]))
        first += size
    return found
