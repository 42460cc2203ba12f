"""The `affine` dialect. applied.py reads its maps with their operands."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, MapAttr, Use
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.spec import Effect, OpSpec, Role
from dmalens_parser.types import ShapedType

_ELEMENT: Final = "$memref subscripts(map,indices)"
_ACCESS: Final = "memref:value indices:values map:attr"
_TAG: Final = "$tag subscripts(tag_map,tag_indices) , $count"
_BASIS: Final = "( (*, (| $basis:value | $basis:int |) *) )"


def _split_at_memrefs(fields: dict[str, Attr]) -> None:
    """A generic `affine.dma_start` has one flat list of operands."""
    flat = fields.pop("flat", None)
    groups: list[list[Attr]] = []
    for use in flat.items if isinstance(flat, ArrayAttr) else []:
        is_memref = isinstance(use, Use) and use.type is not None and use.type.text.startswith(("memref", "!"))
        if not groups or (is_memref and len(groups) < 3):
            groups.append([])
        groups[-1].append(use)
    for side, group in zip(("source", "target", "tag"), groups):  # noqa: B905
        inputs = _tag_inputs(fields.get("tag_map"), group) if side == "tag" else len(group) - 1
        fields[side] = group[0]
        fields[f"{side}_indices"] = ArrayAttr(group[0].end, group[inputs].end, group[1 : inputs + 1])
        for name, use in zip(("count", "stride", "chunk"), group[inputs + 1 :]):  # noqa: B905
            fields[name] = use


def _tag_inputs(tag_map: Attr | None, group: list[Attr]) -> int:
    """Behind an alias it is a guess, which `applied.tag_and_sizes` puts right."""
    most, tag = max(len(group) - 2, 0), group[0]
    if isinstance(tag_map, MapAttr):
        return min(tag_map.map.inputs, most)
    rank = len(tag.type.shape or []) if isinstance(tag, Use) and isinstance(tag.type, ShapedType) else 1
    return most - 2 if most >= 2 and most > rank else most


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
        traits="checked",
        results="*",
        renames="lowerBoundMap=lower_map upperBoundMap=upper_map lower_bound=lower_map upper_bound=upper_map",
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
        traits="checked",
        results="*",
        renames="lowerBoundsMap=lower_map upperBoundsMap=upper_map steps=step"
        " lowerBoundsGroups=lower_groups upperBoundsGroups=upper_groups",
    ),
    OpSpec(
        "affine.if",
        "Run the first region if the operands lie in an integer set, and else the second.",
        fields="operands:values map:attr",
        forms=("apply(map,operands) (? -> tuple(results) ?) region (? else region ?) attrs",),
        effect=Effect.AFFINE_IF,
        traits="checked",
        results="*",
        renames="condition=map",
    ),
    OpSpec(
        "affine.yield",
        "Hand values to the affine op around this region.",
        fields="operands:values",
        forms=("attrs (? $operands : types(operands) ?)",),
        effect=Effect.YIELD,
        other_names=("affine.terminator",),
        traits="terminator",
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
        fields="indices:values basis:numbers",
        forms=(f"(? disjoint ?) [ $indices ] by {_BASIS} attrs : type(results)",),
        results="1",
        renames="static_basis=basis",
    ),
    OpSpec(
        "affine.delinearize_index",
        "Several indices from one, by the sizes of the dimensions.",
        fields="index:value basis:numbers",
        forms=(f"$index into {_BASIS} attrs : types(results)",),
        results="*",
        renames="static_basis=basis",
    ),
    OpSpec(
        "affine.dma_start",
        "Start copying `count` elements, and signal the tag element when done. The count follows the tag.",
        fields="flat:values source:value? source_indices:values target:value? target_indices:values tag:value?"
        " tag_indices:values count:value? stride:value? chunk:value? source_map:attr target_map:attr tag_map:attr",
        forms=(
            "$source subscripts(source_map,source_indices) , $target subscripts(target_map,target_indices) ,"
            f" {_TAG} (? , $stride (? , $chunk ?) ?) (? , ?) attrs : type(source) , type(target) , type(tag)",
        ),
        effect=Dma.TAGGED_START,
        renames="src_map=source_map dst_map=target_map",
        normalize=_split_at_memrefs,
    ),
    OpSpec(
        "affine.dma_wait",
        "Block until the transfer that signals this tag element has finished.",
        fields="tag:value tag_indices:values count:value tag_map:attr",
        forms=(f"{_TAG} attrs : type(tag)",),
        effect=Dma.TAGGED_WAIT,
    ),
]
