"""Where a value can come from, through loops, branches and selects."""

from typing import Final

from dmalens_parser.applied import initial_values, integers_of
from dmalens_parser.attributes import ArrayAttr, Attr, BlockRef
from dmalens_parser.ir import Block, Op, Region, Value
from dmalens_parser.spec import Effect, Role
from dmalens_sim.model.arithmetic import bits_of, wrap

_MAX_VIEWS: Final = 64


def edges(branch: Op) -> list[tuple[str, list[Value | None]]]:
    """Returns each block that a `cf` branch may go to, with the values it passes."""
    found: list[tuple[str, list[Value | None]]] = []
    for field in ("target", "then", "else", "default"):
        block = branch.get(field)
        if isinstance(block, BlockRef):
            found.append((block.name, branch.operand_list(f"{field}_operands")))
    cases = branch.get("case")
    if cases is not None:
        blocks = cases.items if isinstance(cases, ArrayAttr) else [cases]
        blocks = [*branch.syntax.successors[1:]] if branch.syntax.generic else blocks
        passed = _case_operands(branch, blocks)
        found += [(block.name, passed[at]) for at, block in enumerate(blocks) if isinstance(block, BlockRef)]
    return found


def case_values(switch: Op) -> list[int]:
    """MLIR prints a case without its sign, and a run keeps numbers signed."""
    return [wrap(number, bits_of(switch.operand("flag"))) for number in integers_of(switch.get("case_values"))]


def _case_operands(switch: Op, blocks: list[Attr]) -> list[list[Value | None]]:
    if switch.syntax.generic:
        rest, found = switch.operand_list("case_operands"), []
        for size in integers_of(switch.get("case_operand_segments")):
            found.append(rest[:size])
            rest = rest[size:]
        return found + [[] for _ in blocks]
    ends = [block.start for block in blocks[1:]] + [switch.syntax.end]
    uses = switch.syntax.uses
    return [
        [switch.operands[use.slot] for use in uses if block.end <= use.start < ends[at]]
        for at, block in enumerate(blocks)
    ]


def _item(values: list[Value | None], index: int) -> Value | None:
    return values[index] if 0 <= index < len(values) else None


def _from_last(values: list[Value | None], count: int) -> list[Value | None] | None:
    return [values[-count]] if count <= len(values) else None


def _yielded(regions: list[Region], index: int) -> list[Value | None]:
    ends = [block.ops[-1] for region in regions for block in region.blocks if block.ops]
    return [_item(end.operand_list("operands"), index) for end in ends if end.effect() is Effect.YIELD] or [None]


def sources(value: Value) -> list[Value | None] | None:
    """Returns the values that this one is a copy of, or None if it is made where it is defined."""
    if value.is_result:
        return _result_sources(value.owner, value.index)
    return None if value.block is None else _argument_sources(value.block, value.index)


def _result_sources(op: Op, index: int) -> list[Value | None] | None:
    effect = op.effect()
    if effect is Effect.FOR or effect is Effect.AFFINE_FOR:
        return [_item(initial_values(op), index), *_yielded(op.regions, index)]
    if effect is Effect.WHILE:
        return _yielded(op.regions[:1], index)
    if effect in (Effect.IF, Effect.AFFINE_IF, Effect.SWITCH, Effect.INLINE):
        return _yielded(op.regions, index)
    if op.spec.hands_on:
        ends = [block.ops[-1] for region in op.regions for block in region.blocks if block.ops]
        handed = ends[0].operand_list("operands") if ends and ends[0].spec.terminator else []
        return _from_last(handed, len(op.results) - index)
    if effect is Effect.COMPUTE and op.get("condition") is not None:
        return [op.operand("true_value"), op.operand("false_value")]
    return None


def _argument_sources(block: Block, index: int) -> list[Value | None] | None:
    region = block.region
    op = region.owner
    if block.index > 0 and block.label is not None:
        name = block.label.syntax.name
        ends = [other.ops[-1] for other in region.blocks if other.ops]
        return [_item(passed, index) for end in ends for target, passed in edges(end) if target == name] or [None]
    if op.spec.passes_in and op.syntax.fault is None:
        return _from_last(op.operand_list("upper") + op.operand_list("args"), len(block.arguments()) - index)
    if op.effect() in (Effect.FOR, Effect.AFFINE_FOR) and index > 0:
        return _result_sources(op, index - 1)
    if op.effect() is Effect.WHILE:
        if region is op.regions[0]:
            return [_item(op.operand_list("inits"), index), *_yielded(op.regions[1:], index)]
        return _yielded(op.regions[:1], index)
    return None


def first_values(value: Value | None) -> list[Value | None]:
    """Returns each value that this may be a copy of, and that is no copy itself. None is one that is unknown."""
    found: list[Value | None] = []
    pending, seen = [value], {value}
    while pending:
        current = pending.pop()
        earlier = None if current is None else sources(current)
        if earlier is None:
            found.append(current)
            continue
        for source in earlier[::-1]:
            if source not in seen:
                seen.add(source)
                pending.append(source)
    return found


def origins(value: Value | None) -> list[Op | None]:
    """Returns every op whose result the value may be. None stands for an origin that is not an op's result."""
    return [first.owner if first is not None and first.is_result else None for first in first_values(value)]


def view_source(view: Op) -> Value | None:
    return view.operand("source") or view.operand("memref")


def views_behind(value: Value | None) -> list[Op]:
    """Returns the ops that make the value a view of another buffer, the last one first."""
    views: list[Op] = []
    while value is not None and value.is_result and value.owner.spec.role is Role.VIEW and len(views) < _MAX_VIEWS:
        views.append(value.owner)
        value = view_source(value.owner)
    return views


def root_of(value: Value | None) -> Value | None:
    """Returns the buffer that the value is a view of, or the value itself."""
    views = views_behind(value)
    return view_source(views[-1]) if views else value


class Slice:
    """The ops and values that decide what some ops of a body do. A run may skip the rest."""

    def __init__(self, body: Op) -> None:
        self.ops: set[Op] = {body}
        self.values: set[Value] = set()
        self._pending: list[Value | None] = []
        self._add_branches(body)

    def add(self, op: Op, operands: list[Value | None]) -> None:
        self._add_op(op)
        self._pending += operands
        while self._pending:
            value = self._pending.pop()
            if value is not None and value not in self.values:
                self.values.add(value)
                self._add_op(value.owner)
                self._pending += sources(value) or []
                if value.is_result and value.owner.effect() is Effect.COMPUTE:
                    self._pending += value.owner.operands

    def _add_op(self, first: Op) -> None:
        op: Op | None = first
        while op is not None and op not in self.ops:
            self.ops.add(op)
            if op.regions and not op.spec.describes:
                self._add_branches(op)
                self._pending += [op.operand(field) for field in ("lower", "upper", "step", "condition", "index")]
                if op.spec.name.startswith("affine."):
                    self._pending += op.operands[: len(op.operands) - len(initial_values(op))]
            op = op.parent

    def _add_branches(self, op: Op) -> None:
        for region in op.regions:
            for block in region.blocks:
                if block.ops:
                    self._pending.append(block.ops[-1].operand("condition") or block.ops[-1].operand("flag"))
