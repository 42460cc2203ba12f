"""New waits and token ops, written in the form and the generation of the op that they go beside."""

from typing import Final

from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.text import location_of, written
from dmalens_analysis.findings import Edit
from dmalens_analysis.transfers.spelling import Spelling
from dmalens_parser.applied import tag_and_sizes
from dmalens_parser.attributes import Use
from dmalens_parser.ir import Op
from dmalens_parser.walks import function_around, name_of

TOKEN: Final = "!dma.token"


def token_wait(like: Op, token: str) -> str:
    return Spelling(function_around(like)).wait([token], like.syntax.generic) + location_of(like)


def combination(like: Op, result: str, tokens: list[str]) -> str:
    name = "dma.combine_tokens" if tokens else "dma.completed_token"
    if like.syntax.generic:
        return f'{result} = "{name}"({", ".join(tokens)}) : ({", ".join([TOKEN] * len(tokens))}) -> {TOKEN}'
    return f"{result} = {name} {', '.join(tokens)}".rstrip()


def fence(like: Op) -> str:
    name = "quidditch_snitch.microkernel_fence"
    return f'"{name}"() : () -> ()' if like.syntax.generic else name


def tag_wait(start: Op) -> str:
    """Returns the wait that matches a tagged start."""
    indices, sizes = tag_and_sizes(start)
    tag, places = start.get("tag"), start.get("tag_indices")
    name = start.syntax.name.replace("dma_start", "dma_wait")
    assert isinstance(tag, Use) and places is not None, "a malformed transfer is not followed"
    kind, count = "" if tag.type is None else tag.type.text, written(start, sizes[0].start, sizes[0].end)
    tag_map = start.get("tag_map")
    if not start.syntax.generic:
        end = start.syntax.text.index("]", places.end) + 1 if tag_map is None else tag_map.end
        return f"{name} {written(start, tag.start, end)}, {count} : {kind}{location_of(start)}"
    operands = ", ".join([written(start, use.start, use.end) for use in [tag, *indices, sizes[0]]])
    attributes = "" if tag_map is None else f" {{tag_map = {written(start, tag_map.start, tag_map.end)}}}"
    return f'"{name}"({operands}){attributes} : ({kind}{", index" * (len(indices) + 1)}) -> (){location_of(start)}'


def token_of(start: Op, names: Names) -> tuple[str, list[Edit]]:
    """Returns the token's name, and the edit that gives it one if it has none."""
    if start.results:
        return name_of(start.results[0]), []
    target = start.operand("target")
    name = names.fresh("%token" if target is None else f"%token_{target.definition.name[1:]}")
    return name, [Edit(start.span(start.syntax.start, start.syntax.start), f"{name} = ")]
