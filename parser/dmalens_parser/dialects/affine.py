"""The `affine` dialect. applied.py reads its maps with their operands."""

from typing import Final

from dmalens_parser.dialects import shapes
from dmalens_parser.dialects.scf import carry_values
from dmalens_parser.spec import Effect, OpSpec, Role

_ELEMENT: Final = "$memref subscripts(map,indices)"
_ACCESS: Final = "memref:value indices:values map:attr"
_BASIS: Final = "( (*, (| $basis:value | $basis:int |) *) )"


def _access(name: str, summary: str, role: Role, types: str = "") -> OpSpec:
    stores = role is Role.STORE
    return OpSpec(
        f"affine.{name}",
        summary,
        fields=f"value:value {_ACCESS}" if stores else _ACCESS,
        forms=(f"{'$value , ' if stores else ''}{_ELEMENT} attrs : type(memref) {types}",),
        results="" if stores else "1",
        traits="checked",
        role=role,
        verify=None if types else shapes.element_access,
    )


OPS: Final[list[OpSpec]] = [
    *[
        OpSpec(
            name,
            summary,
            "operands:values map:attr",
            ("apply(map,operands) attrs",),
            Effect.COMPUTE,
            "index",
            traits="checked",
        )
        for name, summary in (
            ("affine.apply", "The value of an affine map."),
            ("affine.min", "The smallest result of an affine map."),
            ("affine.max", "The largest result of an affine map."),
        )
    ],
    OpSpec(
        "affine.for",
        "A counted loop from the largest of its lower bounds up to the smallest of its upper bounds.",
        fields="lower_operands:values upper_operands:values inits:values lower_map:attr upper_map:attr step:int",
        forms=(
            "induction = (? max ?) bound(lower_map,lower_operands) to (? min ?) bound(upper_map,upper_operands)"
            " (? step $step ?) (? iter_args assignments(inits) -> tuple(results) ?) region attrs",
        ),
        effect=Effect.AFFINE_FOR,
        traits="checked implicit_end",
        results="*",
        renames="lowerBoundMap=lower_map upperBoundMap=upper_map lower_bound=lower_map upper_bound=upper_map",
        ends_with="affine.yield",
        verify=carry_values,
    ),
    OpSpec(
        "affine.parallel",
        "A nest of loops whose iterations may run in any order.",
        fields="operands:values lower_map:attr upper_map:attr step:int reductions:string",
        forms=(
            "( (*, induction *) ) = parallel_bounds (? step ( (*, $step *) ) ?)"
            " (? reduce ( (*, $reductions *) ) ?) (? -> tuple(results) ?) region attrs",
        ),
        effect=Effect.AFFINE_PARALLEL,
        traits="checked implicit_end",
        results="*",
        renames="lowerBoundsMap=lower_map upperBoundsMap=upper_map steps=step"
        " lowerBoundsGroups=lower_groups upperBoundsGroups=upper_groups",
        ends_with="affine.yield",
    ),
    OpSpec(
        "affine.if",
        "Run the first region if the operands lie in an integer set, and else the second.",
        fields="operands:values map:attr",
        forms=("apply(map,operands) (? -> tuple(results) ?) region (? else region ?) attrs",),
        effect=Effect.AFFINE_IF,
        traits="checked implicit_end",
        results="*",
        renames="condition=map",
        ends_with="affine.yield",
    ),
    OpSpec(
        "affine.yield",
        "Hand values to the affine op around this region.",
        fields="operands:values",
        forms=("attrs (? $operands : types(operands) ?)",),
        effect=Effect.YIELD,
        other_names=("affine.terminator",),
        traits="terminator",
        inside="affine.for affine.if affine.parallel",
    ),
    _access("load", "Read one element, at affine indices.", Role.LOAD),
    _access("store", "Write one element, at affine indices.", Role.STORE),
    _access("vector_load", "Read a vector that begins at affine indices.", Role.LOAD, ", type(results)"),
    _access("vector_store", "Write a vector that begins at affine indices.", Role.STORE, ", type(value)"),
    OpSpec(
        "affine.prefetch",
        "A hint that an element will soon be used.",
        fields=_ACCESS,
        forms=(f"{_ELEMENT} , (| read | write |) , locality <..> , (| data | instr |) attrs : type(memref)",),
    ),
    OpSpec(
        "affine.linearize_index",
        "One index from several, by the sizes of the dimensions.",
        fields="indices:values:index basis:numbers:index",
        forms=(f"(? disjoint ?) [ $indices ] by {_BASIS} attrs : type(results)",),
        results="1",
        renames="static_basis=basis",
    ),
    OpSpec(
        "affine.delinearize_index",
        "Several indices from one, by the sizes of the dimensions.",
        fields="index:value:index basis:numbers:index",
        forms=(f"$index into {_BASIS} attrs : types(results)",),
        results="*",
        renames="static_basis=basis",
    ),
]
