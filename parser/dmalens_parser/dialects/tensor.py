"""The ops of the `tensor` dialect that surround tensor copies."""

from typing import Final

from dmalens_parser.dialects import shapes
from dmalens_parser.dialects.memref import SLICE_FIELDS, SLICE_RENAMES
from dmalens_parser.spec import OpSpec

OPS: Final[list[OpSpec]] = [
    OpSpec(
        "tensor.empty",
        "A tensor whose contents are unspecified.",
        fields="sizes:values:index",
        forms=("( $sizes ) attrs : type(results)",),
        results="1",
        verify=shapes.allocation,
    ),
    OpSpec(
        "tensor.dim",
        "The size of one dimension.",
        fields="source:value:tensor index:value:index",
        forms=("attrs $source , $index attrs : type(source)",),
        results="index",
    ),
    OpSpec(
        "tensor.cast",
        "The same tensor, with more or less known of its shape.",
        fields="source:value:tensor",
        forms=("$source attrs : type(source) to type(results)",),
        results="1",
        verify=shapes.copy,
    ),
    OpSpec(
        "tensor.extract",
        "One element.",
        fields="tensor:value:tensor indices:values:index",
        forms=("$tensor [ $indices ] attrs : type(tensor)",),
        results="1",
        verify=shapes.element_access,
    ),
    OpSpec(
        "tensor.insert",
        "A tensor with one element replaced.",
        fields="scalar:value tensor:value:tensor indices:values:index",
        forms=("$scalar into $tensor [ $indices ] attrs : type(tensor,results)",),
        results="1",
        verify=shapes.element_access,
    ),
    OpSpec(
        "tensor.extract_slice",
        "A strided part of a tensor.",
        fields=f"source:value:tensor {SLICE_FIELDS}",
        forms=("$source $offsets $sizes $strides attrs : type(source) to type(results)",),
        results="1",
        renames=SLICE_RENAMES,
        verify=shapes.part,
    ),
    OpSpec(
        "tensor.insert_slice",
        "A tensor with a strided part replaced.",
        fields=f"source:value:tensor target:value:tensor {SLICE_FIELDS}",
        forms=("$source into $target $offsets $sizes $strides attrs : type(source) into type(target,results)",),
        results="1",
        renames=SLICE_RENAMES,
        verify=shapes.part,
    ),
]
