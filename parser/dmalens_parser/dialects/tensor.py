"""The ops of the `tensor` dialect that surround tensor copies."""

from typing import Final

from dmalens_parser.dialects.memref import SLICE_FIELDS, SLICE_RENAMES
from dmalens_parser.spec import OpSpec

OPS: Final[list[OpSpec]] = [
    OpSpec(
        "tensor.empty",
        "A tensor whose contents are unspecified.",
        fields="sizes:values",
        forms=("( $sizes ) attrs : type(results)",),
        results="1",
    ),
    OpSpec(
        "tensor.dim",
        "The size of one dimension.",
        fields="source:value index:value",
        forms=("attrs $source , $index attrs : type(source)",),
        results="index",
    ),
    OpSpec(
        "tensor.cast",
        "The same tensor, with more or less known of its shape.",
        fields="source:value",
        forms=("$source attrs : type(source) to type(results)",),
        results="1",
    ),
    OpSpec(
        "tensor.extract",
        "One element.",
        fields="tensor:value indices:values",
        forms=("$tensor [ $indices ] attrs : type(tensor)",),
        results="1",
    ),
    OpSpec(
        "tensor.insert",
        "A tensor with one element replaced.",
        fields="scalar:value tensor:value indices:values",
        forms=("$scalar into $tensor [ $indices ] attrs : type(tensor,results)",),
        results="1",
    ),
    OpSpec(
        "tensor.extract_slice",
        "A strided part of a tensor.",
        fields=f"source:value {SLICE_FIELDS}",
        forms=("$source $offsets $sizes $strides attrs : type(source) to type(results)",),
        results="1",
        renames=SLICE_RENAMES,
    ),
    OpSpec(
        "tensor.insert_slice",
        "A tensor with a strided part replaced.",
        fields=f"source:value target:value {SLICE_FIELDS}",
        forms=("$source into $target $offsets $sizes $strides attrs : type(source) into type(target,results)",),
        results="1",
        renames=SLICE_RENAMES,
    ),
]
