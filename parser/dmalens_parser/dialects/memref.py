"""The `memref` dialect."""

from typing import Final

from dmalens_parser.spec import OpSpec

_TO_RESULT: Final = "attrs : type(source) to type(results)"
_SLICE_FIELDS: Final = "source:value offsets:numbers sizes:numbers strides:numbers"
_SLICE_RENAMES: Final = "static_offsets=offsets static_sizes=sizes static_strides=strides"


def _allocates(name: str, summary: str) -> OpSpec:
    form = "( $sizes ) (? [ $symbols ] ?) attrs : type(results)"
    return OpSpec(name, summary, "sizes:values symbols:values", (form,), results="1")


OPS: Final[list[OpSpec]] = [
    _allocates("memref.alloc", "Allocate a buffer on the heap."),
    _allocates("memref.alloca", "Allocate a buffer on the stack."),
    OpSpec("memref.dealloc", "Free a buffer.", "memref:value", ("$memref attrs : type(memref)",)),
    OpSpec(
        "memref.load",
        "Read one element.",
        fields="memref:value indices:values",
        forms=("$memref [ $indices ] attrs : type(memref)",),
        results="1",
    ),
    OpSpec(
        "memref.store",
        "Write one element.",
        fields="value:value memref:value indices:values",
        forms=("$value , $memref [ $indices ] attrs : type(memref)",),
    ),
    OpSpec(
        "memref.copy",
        "Copy one buffer into another, and wait for it.",
        fields="source:value target:value",
        forms=("$source , $target attrs : type(source) to type(target)",),
    ),
    OpSpec(
        "memref.global",
        "A named buffer.",
        fields="sym_name:name sym_visibility:string type:type initial_value:attr",
        forms=(
            "(? $sym_visibility ?) (? constant ?) $sym_name : $type (? = (| uninitialized | $initial_value |) ?) attrs",
        ),
    ),
    OpSpec(
        "memref.get_global",
        "A named buffer as a value.",
        fields="name:symbol",
        forms=("$name : type(results) attrs",),
        results="1",
    ),
    OpSpec(
        "memref.dim",
        "The size of one dimension.",
        fields="source:value index:value",
        forms=("attrs $source , $index attrs : type(source)",),
        results="index",
    ),
    OpSpec(
        "memref.assume_alignment",
        "Promise that a buffer is aligned.",
        fields="memref:value alignment:int",
        forms=("$memref , $alignment attrs : type(memref,results)",),
        results="1",
    ),
    *[
        OpSpec(name, summary, "source:value", (f"$source {_TO_RESULT}",), results="1")
        for name, summary in (
            ("memref.cast", "The same buffer, with more or less known of its shape."),
            ("memref.memory_space_cast", "The same buffer, seen from another memory space."),
        )
    ],
    OpSpec(
        "memref.view",
        "Bytes of a buffer, seen as another type.",
        fields="source:value byte_shift:value sizes:values",
        forms=(f"$source [ $byte_shift ] [ $sizes ] {_TO_RESULT}",),
        results="1",
    ),
    OpSpec(
        "memref.subview",
        "A strided part of a buffer.",
        fields=_SLICE_FIELDS,
        forms=(f"$source $offsets $sizes $strides {_TO_RESULT}",),
        results="1",
        renames=_SLICE_RENAMES,
    ),
    OpSpec(
        "memref.reinterpret_cast",
        "The same memory with a new offset, sizes and strides.",
        fields=_SLICE_FIELDS,
        forms=(f"$source to offset : $offsets , sizes : $sizes , strides : $strides {_TO_RESULT}",),
        results="1",
        renames=_SLICE_RENAMES,
    ),
    OpSpec(
        "memref.collapse_shape",
        "The same buffer with dimensions joined.",
        fields="source:value reassociation:attr",
        forms=("$source $reassociation attrs : type(source) into type(results)",),
        results="1",
    ),
    OpSpec(
        "memref.expand_shape",
        "The same buffer with dimensions split.",
        fields="source:value output_shape:numbers reassociation:attr",
        forms=("$source $reassociation (? output_shape $output_shape ?) attrs : type(source) into type(results)",),
        results="1",
        renames="static_output_shape=output_shape",
    ),
    OpSpec(
        "memref.dma_start",
        "Start copying `count` elements, and signal the tag element when done.",
        fields="source:value source_indices:values target:value target_indices:values count:value"
        " tag:value tag_indices:values stride:value? chunk:value?",
        forms=(
            "$source [ $source_indices ] , $target [ $target_indices ] , $count , $tag [ $tag_indices ]"
            " (? , $stride , $chunk ?) attrs : type(source) , type(target) , type(tag)",
        ),
    ),
    OpSpec(
        "memref.dma_wait",
        "Block until the transfer that signals this tag element has finished.",
        fields="tag:value tag_indices:values count:value",
        forms=("$tag [ $tag_indices ] , $count attrs : type(tag)",),
    ),
]
