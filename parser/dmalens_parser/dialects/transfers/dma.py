"""Quidditch's `dma` and `snitch_dma` dialects, with the names that their ops had in `quidditch_snitch`."""

from typing import Final

from dmalens_parser.attributes import Attr, IntAttr, StringAttr, TextAttr
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.spec import OpSpec
from dmalens_parser.syntax import OpSyntax
from dmalens_parser.types import Type


def _add_token(syntax: OpSyntax) -> None:
    """The custom form never writes the type of its last result."""
    syntax.result_types = [*syntax.result_types, Type("!dma.token")]


def _normalize_copy(fields: dict[str, Attr]) -> None:
    space, fill = fields.get("space"), fields.get("fill")
    if space is None or (isinstance(space, StringAttr) and space.value == "L1"):
        start, end = (0, 0) if space is None else (space.start, space.end)
        fields["space"] = TextAttr(start, end, "#quidditch_snitch.l1_encoding")
    if fill is not None and not isinstance(fill, StringAttr):
        fields["fill"] = StringAttr(fill.start, fill.end, "zero" if isinstance(fill, IntAttr) else "undef")
    elif fill is None and "pad" in fields:
        fields["fill"] = StringAttr(0, 0, "zero")


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "dma.start_transfer",
        "Start copying all of one buffer into another. The token stands for the transfer.",
        fields="source:value target:value",
        forms=("from $source : type(source) to $target : type(target) attrs",),
        complete=_add_token,
        effect=Dma.TOKEN_START,
        results="1",
        other_names=("quidditch_snitch.start_dma_transfer",),
    ),
    OpSpec(
        "dma.start_zero_mem_transfer",
        "Start filling a buffer with zero bits. The token stands for the transfer.",
        fields="target:value",
        forms=("$target : type(target) attrs",),
        complete=_add_token,
        effect=Dma.TOKEN_START,
        results="1",
        other_names=("quidditch_snitch.start_zero_mem_transfer",),
    ),
    OpSpec(
        "dma.wait_for_transfer",
        "Block until every transfer that the token stands for has finished.",
        fields="tokens:values",
        forms=("$tokens attrs",),
        effect=Dma.TOKEN_WAIT,
    ),
    OpSpec(
        "dma.wait_for_transfers",
        "The older wait, for any number of tokens.",
        fields="tokens:values",
        forms=("$tokens (? : (? types(tokens) ?) ?) attrs",),
        effect=Dma.TOKEN_WAIT,
        other_names=("quidditch_snitch.wait_for_dma_transfers",),
        traits="loosely_printed",
    ),
    OpSpec(
        "dma.combine_tokens",
        "One token that stands for all the transfers of its operands.",
        fields="tokens:values",
        forms=("$tokens attrs",),
        complete=_add_token,
        effect=Dma.COMBINE_TOKENS,
        results="1",
    ),
    OpSpec(
        "dma.completed_token",
        "A token that stands for no transfer. A wait on it returns at once.",
        forms=("attrs",),
        complete=_add_token,
        effect=Dma.COMBINE_TOKENS,
        results="1",
        other_names=("quidditch_snitch.completed_token",),
    ),
    OpSpec(
        "dma.start_tensor_copy",
        "Start copying a tensor into a memory space. The copy is unspecified until `dma.wait_for_tensor_copy`.",
        fields="source:value pad:numbers space:attr fill:fill",
        forms=(
            "(| of $source to $space | $source to $space:word |) (? pad with $fill (| by | to |) $pad ?)"
            " attrs (? : type(source) ?) -> type(results) attrs",
        ),
        complete=_add_token,
        effect=Dma.TENSOR_START,
        results="*",
        other_names=("quidditch_snitch.start_tensor_copy",),
        renames="memory_space=space static_high_pad=pad undef_padding=fill",
        enums={"fill": ["zero", "undef"]},
        normalize=_normalize_copy,
        traits="loosely_printed",
    ),
    OpSpec(
        "dma.wait_for_tensor_copy",
        "Block until a tensor copy has finished. The result is the valid copy.",
        fields="copy:value token:value source:value",
        forms=("of $source : type(source) to $copy using $token -> type(copy,results) attrs",),
        effect=Dma.TENSOR_WAIT,
        results="1",
        other_names=("quidditch_snitch.wait_for_tensor_copy",),
    ),
    OpSpec("snitch_dma.stat", "The id of the newest transfer that has finished.", results="i32"),
]
