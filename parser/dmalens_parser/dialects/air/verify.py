"""What the text of one `air` op must satisfy, and the types that its custom form leaves unsaid."""

from typing import Final

from dmalens_parser.applied import integers_of
from dmalens_parser.attributes import ArrayAttr, IntAttr, StringAttr, TypeAttr
from dmalens_parser.demands import flaw, uses_in
from dmalens_parser.dialects.air.effects import TOKEN_TYPE
from dmalens_parser.syntax import OpSyntax, SyntaxFault
from dmalens_parser.types import INDEX, Type

TOKEN: Final = Type(TOKEN_TYPE)
CHANNEL_TYPES: Final = ("npu_dma_stream", "npu_dma_packet", "npu_cascade", "npu_mmio", "gpu_symmetric_heap")
_MOST_PADDING: Final = 65535
_HIGHEST_PACKET_ID: Final = 31


def give_token(syntax: OpSyntax) -> None:
    if "async" in syntax.fields:
        syntax.result_types = [TOKEN, *syntax.result_types]


def always_give_token(syntax: OpSyntax) -> None:
    syntax.result_types = [TOKEN, *syntax.result_types]


def type_arguments(syntax: OpSyntax) -> None:
    give_token(syntax)
    given, written = uses_in(syntax, "args"), syntax.fields.get("written")
    # The compiler lets more types be listed than there are operands.
    for use, item in zip(given, written.items if isinstance(written, ArrayAttr) else [], strict=False):
        use.type = item.type if isinstance(item, TypeAttr) else None
    for at, argument in enumerate(syntax.arguments[::-1]):
        argument.type = given[-1 - at].type if at < len(given) else INDEX


def dependencies(syntax: OpSyntax) -> SyntaxFault | None:
    for use in uses_in(syntax, "tokens"):
        use.wanted = TOKEN
    if "async" in syntax.fields and not syntax.results:
        return flaw(syntax, "the token of an `async` op needs a name", syntax.fields["async"])
    if syntax.results and not syntax.result_types and not syntax.generic:
        return flaw(syntax, f"`{syntax.name}` gives a token only if it is `async`")
    return None


def grid(syntax: OpSyntax) -> SyntaxFault | None:
    sizes = len(uses_in(syntax, "upper"))
    ids = len(syntax.arguments) - sizes - len(uses_in(syntax, "args"))
    if not syntax.generic and ids != sizes:
        return flaw(
            syntax, f"a grid has a size for each id, and this has {sizes} for {ids}", syntax.fields.get("upper")
        )
    untyped = next((use for use in uses_in(syntax, "args") if use.type is None), None)
    if untyped is not None and not syntax.generic:
        return flaw(syntax, f"`{untyped.name}` needs a type in the list after `args(...) :`", untyped)
    if not syntax.generic and not syntax.regions and "sym_name" not in syntax.fields:
        return flaw(syntax, f"an `{syntax.name}` with no body needs a name")
    return dependencies(syntax)


def _length(syntax: OpSyntax, field: str) -> int:
    found = syntax.fields.get(field)
    return len(found.items) if isinstance(found, ArrayAttr) else 0


def transfer(syntax: OpSyntax) -> SyntaxFault | None:
    for side in ("source", "target"):
        sizes, strides = _length(syntax, f"{side}_sizes"), _length(syntax, f"{side}_strides")
        if sizes != strides:
            message = f"a pattern has a stride for each size, and this has {strides} for {sizes}"
            return flaw(syntax, message, syntax.fields.get(f"{side}_strides"))
    before, after = syntax.fields.get("pad_before"), syntax.fields.get("pad_after")
    if (before is None) != (after is None) or len(integers_of(before)) != len(integers_of(after)):
        return flaw(syntax, "`pad_before` and `pad_after` come together, and are equally long", before or after)
    for padding in (before, after):
        if not all(0 <= count <= _MOST_PADDING for count in integers_of(padding)):
            return flaw(syntax, f"padding is from 0 to {_MOST_PADDING}", padding)
    return dependencies(syntax)


def channel_type(syntax: OpSyntax) -> str:
    """Until May 2026 the names had no prefix."""
    written = syntax.fields.get("channel_type")
    name = written.value if isinstance(written, StringAttr) else CHANNEL_TYPES[0]
    return f"npu_{name}" if f"npu_{name}" in CHANNEL_TYPES else name


def channel(syntax: OpSyntax) -> SyntaxFault | None:
    size, shape, ids = (syntax.fields.get(name) for name in ("size", "broadcast_shape", "packet_ids"))
    if size is not None and not (isinstance(size, ArrayAttr) and all(isinstance(one, IntAttr) for one in size.items)):
        return flaw(syntax, "the size of a channel is a list of numbers, such as `[2, 4]` or `[]`", size)
    if channel_type(syntax) not in CHANNEL_TYPES:
        choices = ", ".join([f"`{one}`" for one in CHANNEL_TYPES])
        return flaw(syntax, f"`channel_type` is one of {choices}", syntax.fields.get("channel_type"))
    if isinstance(shape, ArrayAttr):
        sizes, ends = integers_of(size), integers_of(shape)
        if len(sizes) != len(ends):
            return flaw(syntax, f"`broadcast_shape` has rank {len(ends)}, and the channel has rank {len(sizes)}", shape)
        for at, count in enumerate(sizes):
            if count != 1 and count != ends[at]:
                return flaw(syntax, f"a dimension of {count} cannot be broadcast to {ends[at]}", shape)
    numbers = integers_of(ids)
    if ids is not None and channel_type(syntax) != "npu_dma_packet":
        return flaw(syntax, "only an `npu_dma_packet` channel has `packet_ids`", ids)
    if len(set(numbers)) < _length(syntax, "packet_ids") or not all(0 <= one <= _HIGHEST_PACKET_ID for one in numbers):
        return flaw(syntax, f"`packet_ids` are distinct numbers from 0 to {_HIGHEST_PACKET_ID}", ids)
    return None
