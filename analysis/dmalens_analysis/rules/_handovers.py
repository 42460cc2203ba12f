"""Holds the values that a yield, a return or a branch hands over against what takes them."""

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rules._declared import is_sure
from dmalens_parser.attributes import BlockRef, TypeAttr, Use
from dmalens_parser.demands import uses_in
from dmalens_parser.ir import Note, Op, Region, Span
from dmalens_parser.layouts import resolve_type
from dmalens_parser.spec import Effect
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import FunctionType, Type
from dmalens_sim.model.hazards import counted


def signature_of(function: Op) -> FunctionType | None:
    written = function.get("function_type") if function.spec.effect is Effect.FUNCTION else None
    found = resolve_type(function, written.type) if isinstance(written, TypeAttr) else None
    return found if isinstance(found, FunctionType) else None


def mismatch_in_handover(op: Op) -> Finding | None:
    effect, parent, region = op.effect(), op.parent, None if op.block is None else op.block.region
    if effect is Effect.BRANCH and region is not None:
        return _of_branch(op, region)
    if (
        parent is None
        or not is_sure(parent)
        or parent.spec.name not in op.spec.inside
        or op.block is None
        or op.block.ops[-1] is not op
    ):
        return None
    uses, name = uses_in(op.syntax, "operands"), f"this `{parent.syntax.name}`"
    if effect is Effect.RETURN:
        signature = signature_of(parent)
        return (
            None
            if signature is None
            else _compare(op, uses, list(signature.results), "the function returns", parent.head_span())
        )
    if effect is not Effect.YIELD or parent.effect() is Effect.AFFINE_PARALLEL or parent.spec.grid:
        return None
    if parent.effect() is Effect.WHILE and (op.get("condition") is None) == (region is parent.regions[0]):
        return None  # It ends the wrong region, which is another rule's finding.
    if parent.effect() is Effect.WHILE and op.get("condition") is None:
        return _compare(op, uses, [use.type for use in parent.syntax.uses], f"{name} carries", parent.head_span())
    found = _compare(op, uses, list(parent.syntax.result_types), f"{name} gives", parent.head_span())
    if found is None and parent.effect() is Effect.WHILE and len(parent.regions) == 2:
        body = parent.regions[1].blocks[0]
        return _compare(
            op, uses, [value.type() for value in body.arguments()], "the body takes", (body.label or parent).name_span()
        )
    return found


def _of_branch(op: Op, region: Region) -> Finding | None:
    for target, uses in _edges(op):
        block = region.block_named(target.name)
        if block is not None and block.label is not None and is_sure(block.label):
            wanted, label = [value.type() for value in block.arguments()], block.label
            found = _compare(op, uses, wanted, f"`{label.syntax.name}` takes", label.name_span())
            if found is not None:
                return found
    return None


def _edges(op: Op) -> list[tuple[BlockRef, list[Use]]]:
    """Pairs each successor with the values that it is handed."""
    if op.get("default") is None:
        named = [(op.get(field), uses_in(op.syntax, f"{field}_operands")) for field in ("target", "then", "else")]
        return [(target, uses) for target, uses in named if isinstance(target, BlockRef)]
    # A switch writes them after each successor, and its generic form does not say which go where.
    targets = [] if op.syntax.generic else op.syntax.successors
    ends = [target.start for target in targets[1:]] + [op.syntax.end]
    return [
        (one, [use for use in op.syntax.uses if one.start < use.start < ends[at]]) for at, one in enumerate(targets)
    ]


def mismatch_at_entry(op: Op) -> Finding | None:
    """Holds the arguments that the first block of a function or a loop declares against what the op gives it."""
    label = op.regions[0].blocks[0].label if op.regions and is_sure(op) else None
    if label is None or label.block is None or not is_sure(label):
        return None
    signature, given = signature_of(op), list[Type | None]()
    if signature is not None and not op.arguments:
        given = list(signature.inputs)
    elif op.effect() is Effect.FOR and op.syntax.generic:
        given = [use.type for use in uses_in(op.syntax, "lower") + uses_in(op.syntax, "inits")]
    else:
        return None
    taken, name, notes = label.block.arguments(), f"`{op.syntax.name}`", [Note(op.head_span(), "declared here")]
    if len(taken) != len(given):
        message = f"{name} gives its first block {counted(len(given), 'value')}, and this takes {len(taken)}"
        return Finding(ERROR, label.name_span(), message, notes)
    for at, value in enumerate(taken):
        own, wanted = value.type(), given[at]
        if own is not None and wanted is not None and are_different(op, own, wanted):
            return Finding(
                ERROR, value.span(), f"this is of type `{own.text}`, but {name} gives `{wanted.text}`", notes
            )
    return None


def _compare(op: Op, uses: list[Use], wanted: list[Type | None], taker: str, place: Span) -> Finding | None:
    notes = [Note(place, "declared here")]
    if len(uses) != len(wanted):
        return Finding(
            ERROR, op.head_span(), f"{taker} {counted(len(wanted), 'value')}, and this hands over {len(uses)}", notes
        )
    for at, use in enumerate(uses):
        given, needed = use.type, wanted[at]
        if given is not None and needed is not None and are_different(op, given, needed):
            return Finding(
                ERROR,
                op.span_of(use),
                f"`{use.name}` is of type `{given.text}`, but {taker} `{needed.text}` here",
                notes,
            )
    return None
