"""The DMA ops of `memref` and `affine`, which signal a tag."""

from typing import Final

from dmalens_parser.attributes import ArrayAttr, Attr, MapAttr, Use
from dmalens_parser.dialects.std import std
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.spec import OpSpec
from dmalens_parser.types import ShapedType

_TAG: Final = "$tag subscripts(tag_map,tag_indices) , $count"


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


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "memref.dma_start",
        "Start copying `count` elements, and signal the tag element when done. The count comes before the tag.",
        fields="source:value source_indices:values target:value target_indices:values count:value"
        " tag:value tag_indices:values stride:value? chunk:value?",
        forms=(
            "$source [ $source_indices ] , $target [ $target_indices ] , $count , $tag [ $tag_indices ]"
            " (? , $stride (? , $chunk ?) ?) attrs : type(source) , type(target) , type(tag)",
        ),
        effect=Dma.TAGGED_START,
        other_names=std("dma_start"),
    ),
    OpSpec(
        "memref.dma_wait",
        "Block until the transfer that signals this tag element has finished.",
        fields="tag:value tag_indices:values count:value",
        forms=("$tag [ $tag_indices ] , $count attrs : type(tag)",),
        effect=Dma.TAGGED_WAIT,
        other_names=std("dma_wait"),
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
