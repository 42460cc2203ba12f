"""Holds the values that a yield, a return or a branch hands over against what takes them."""

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rules._declared import is_sure
from dmalens_analysis.wording import count_of
from dmalens_parser.attributes import BlockRef, TypeAttr, Use
from dmalens_parser.demands import uses_in
from dmalens_parser.ir import Note, Op, Span
from dmalens_parser.layouts import resolve_type
from dmalens_parser.spec import Effect
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import FunctionType, Type


def signature_of(function: Op) -> FunctionType | None:
    written = function.get("function_type") if function.spec.effect is Effect.FUNCTION else None
    found = resolve_type(function, written.type) if isinstance(written, TypeAttr) else None
    return found if isinstance(found, FunctionType) else None


def mismatch_in_handover(op: Op) -> Finding | None:
    effect, parent, region = op.effect(), op.parent, None if op.block is None else op.block.region
    if effect is Effect.BRANCH and region is not None:
        for field in ("target", "then", "else", "default"):
            target = op.get(field)
            block = region.block_named(target.name) if isinstance(target, BlockRef) else None
            # The generic form of a switch does not say which operands go where.
            if (
                block is not None
                and block.label is not None
                and is_sure(block.label)
                and not (op.syntax.generic and field == "default")
            ):
                name, wanted = f"`{block.label.syntax.name}`", [value.type() for value in block.arguments()]
                found = _compare(
                    op, uses_in(op.syntax, f"{field}_operands"), wanted, f"{name} takes", block.label.name_span()
                )
                if found is not None:
                    return found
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
    if effect is not Effect.YIELD or parent.effect() is Effect.AFFINE_PARALLEL:
        return None
    if parent.effect() is Effect.WHILE and op.get("condition") is None:
        return _compare(op, uses, [use.type for use in parent.syntax.uses], f"{name} carries", parent.head_span())
    found = _compare(op, uses, list(parent.syntax.result_types), f"{name} gives", parent.head_span())
    if found is None and parent.effect() is Effect.WHILE and len(parent.regions) == 2:
        body = parent.regions[1].blocks[0]
        return _compare(
            op, uses, [value.type() for value in body.arguments()], "the body takes", (body.label or parent).name_span()
        )
    return found


def _compare(op: Op, uses: list[Use], wanted: list[Type | None], taker: str, place: Span) -> Finding | None:
    notes = [Note(place, "declared here")]
    if len(uses) != len(wanted):
        return Finding(
            ERROR, op.head_span(), f"{taker} {count_of(len(wanted), 'value')}, and this hands over {len(uses)}", notes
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
