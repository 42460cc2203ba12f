"""Writes the depths of a fifo."""

from dmalens_analysis.findings import Edit
from dmalens_parser.attributes import ArrayAttr, IntAttr
from dmalens_parser.ir import Op
from dmalens_parser.symbols import resolve_alias


def depth_edits(fifo: Op, depths: list[int]) -> list[Edit]:
    """`depths` has one for the whole fifo, or one for each end. Only the numbers change, if the shape stays."""
    written = fifo.get("elemNumber")
    if written is None:
        return []
    items = written.items if isinstance(written, ArrayAttr) else [written]
    if len(items) == len(depths) and all(isinstance(item, IntAttr) for item in items):
        pairs = zip(items, depths, strict=True)
        return [Edit(fifo.span_of(item), str(depth)) for item, depth in pairs if getattr(item, "value", None) != depth]
    stop = written.end
    if isinstance(written, IntAttr) and written.type is not None:
        stop = fifo.syntax.text.index(written.type.text, written.end) + len(written.type.text)
    text = ", ".join([f"{depth} : i32" for depth in depths])
    is_list = len(depths) > 1 or isinstance(resolve_alias(fifo, written), ArrayAttr)
    return [Edit(fifo.span(written.start, stop), f"[{text}]" if is_list else text)]
