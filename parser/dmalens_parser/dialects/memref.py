"""The `memref` dialect."""

from typing import Final

from dmalens_parser.dialects import shapes
from dmalens_parser.dialects.std import std
from dmalens_parser.spec import OpSpec, Role

_TO_RESULT: Final = "attrs : type(source) to type(results)"
# Since August 2026 these are clauses, and no longer entries of the dictionary.
_ALIGNED: Final = "(? alignment = $alignment ?)"
_HINTS: Final = "(* (| alignment ( $alignment ) | (| nontemporal | invariant |) (? ( (| true | false |) ) ?) |) *)"
SLICE_FIELDS: Final = "offsets:numbers:index sizes:numbers:index strides:numbers:index"
SLICE_RENAMES: Final = "static_offsets=offsets static_sizes=sizes static_strides=strides"


def _allocates(name: str, summary: str) -> OpSpec:
    form = f"( $sizes ) (? [ $symbols ] ?) {_ALIGNED} attrs : type(results)"
    fields, old = "sizes:values:index symbols:values:index alignment:int", std(name.removeprefix("memref."))
    return OpSpec(
        name,
        summary,
        fields,
        (form,),
        results="1",
        other_names=old,
        traits="checked",
        role=Role.ALLOCATE,
        verify=shapes.allocation,
    )


OPS: Final[list[OpSpec]] = [
    _allocates("memref.alloc", "Allocate a buffer on the heap."),
    _allocates("memref.alloca", "Allocate a buffer on the stack."),
    OpSpec(
        "memref.dealloc",
        "Free a buffer.",
        "memref:value:memref",
        ("$memref attrs : type(memref)",),
        other_names=std("dealloc"),
        role=Role.FREE,
    ),
    OpSpec(
        "memref.load",
        "Read one element.",
        fields="memref:value:memref indices:values:index alignment:int",
        forms=(f"$memref [ $indices ] {_HINTS} attrs : type(memref)",),
        results="1",
        other_names=std("load"),
        role=Role.LOAD,
        verify=shapes.element_access,
        attributes="nontemporal:bool",
    ),
    OpSpec(
        "memref.store",
        "Write one element.",
        fields="value:value memref:value:memref indices:values:index alignment:int",
        forms=(f"$value , $memref [ $indices ] {_HINTS} attrs : type(memref)",),
        other_names=std("store"),
        role=Role.STORE,
        verify=shapes.element_access,
        attributes="nontemporal:bool",
    ),
    OpSpec(
        "memref.copy",
        "Copy one buffer into another, and wait for it.",
        fields="source:value:memref target:value:memref",
        forms=("$source , $target attrs : type(source) to type(target)",),
        role=Role.COPY,
        verify=shapes.copy,
    ),
    OpSpec(
        "memref.global",
        "A named buffer.",
        fields="sym_name:name sym_visibility:string type:type initial_value:attr alignment:int",
        forms=(
            "(? $sym_visibility ?) (? constant ?) $sym_name : $type (? = (| uninitialized | $initial_value |) ?)"
            f" {_ALIGNED} attrs",
        ),
        other_names=std("global_memref"),
        verify=shapes.named_buffer,
        attributes="constant",
    ),
    OpSpec(
        "memref.get_global",
        "A named buffer as a value.",
        fields="name:symbol",
        forms=("$name : type(results) attrs",),
        results="1",
        other_names=std("get_global_memref"),
        role=Role.GLOBAL,
    ),
    OpSpec(
        "memref.dim",
        "The size of one dimension.",
        fields="source:value:memref index:number:index",
        forms=("attrs $source , (| $index:value | $index:int |) attrs : type(source)",),
        other_names=std("dim"),
        results="index",
    ),
    OpSpec(
        "memref.assume_alignment",
        "Promise that a buffer is aligned.",
        fields="memref:value:memref alignment:int",
        forms=("$memref , $alignment attrs : type(memref,results)",),
        results="1",
        role=Role.VIEW,
    ),
    *[
        OpSpec(
            name,
            summary,
            "source:value:memref",
            (f"$source {_TO_RESULT}",),
            results="1",
            other_names=old,
            role=Role.VIEW,
            verify=verify,
        )
        for name, summary, old, verify in (
            ("memref.cast", "The same buffer, with more or less known of its shape.", std("memref_cast"), shapes.cast),
            ("memref.memory_space_cast", "The same buffer, seen from another memory space.", std(), shapes.copy),
        )
    ],
    OpSpec(
        "memref.view",
        "Bytes of a buffer, seen as another type.",
        fields="source:value:memref byte_shift:value?:index sizes:values:index",
        forms=(f"$source [ (? $byte_shift ?) ] [ $sizes ] {_TO_RESULT}",),
        results="1",
        other_names=std("view"),
        role=Role.VIEW,
        verify=shapes.byte_view,
    ),
    OpSpec(
        "memref.subview",
        "A strided part of a buffer.",
        fields=f"source:value:memref {SLICE_FIELDS}",
        forms=(f"$source $offsets $sizes $strides {_TO_RESULT}",),
        results="1",
        renames=SLICE_RENAMES,
        other_names=std("subview"),
        role=Role.VIEW,
        verify=shapes.part,
    ),
    OpSpec(
        "memref.reinterpret_cast",
        "The same memory with a new offset, sizes and strides.",
        fields=f"source:value:memref {SLICE_FIELDS}",
        forms=(f"$source to offset : $offsets , sizes : $sizes , strides : $strides {_TO_RESULT}",),
        results="1",
        renames=SLICE_RENAMES,
        other_names=std("memref_reinterpret_cast"),
        role=Role.VIEW,
        verify=shapes.reinterpretation,
    ),
    OpSpec(
        "memref.collapse_shape",
        "The same buffer with dimensions joined.",
        fields="source:value:memref reassociation:attr",
        forms=("$source $reassociation attrs : type(source) into type(results)",),
        results="1",
        role=Role.VIEW,
        templates={"reassociation": "[[~dimensions~]]"},
        verify=shapes.reshaping,
    ),
    OpSpec(
        "memref.expand_shape",
        "The same buffer with dimensions split.",
        fields="source:value:memref output_shape:numbers:index reassociation:attr",
        forms=("$source $reassociation (? output_shape $output_shape ?) attrs : type(source) into type(results)",),
        results="1",
        renames="static_output_shape=output_shape",
        role=Role.VIEW,
        templates={"reassociation": "[[~dimensions~]]"},
        verify=shapes.reshaping,
    ),
    OpSpec(
        "memref.transpose",
        "The same buffer with its dimensions in another order.",
        fields="source:value:memref permutation:attr",
        forms=(f"$source $permutation {_TO_RESULT}",),
        results="1",
        role=Role.VIEW,
        templates={"permutation": "(d0, d1) -> (d1, d0)"},
    ),
    OpSpec(
        "memref.reshape",
        "The same contiguous buffer, with the shape that another buffer holds.",
        fields="source:value:memref shape:value:memref",
        forms=("$source ( $shape ) attrs : ( type(source) , type(shape) ) -> type(results)",),
        results="1",
        other_names=std("memref_reshape"),
        verify=shapes.reshape,
        role=Role.VIEW,
    ),
    OpSpec(
        "memref.extract_strided_metadata",
        "A buffer's base, offset, sizes and strides.",
        fields="source:value:memref",
        forms=("$source : type(source) -> types(results) attrs",),
        results="*",
    ),
]
