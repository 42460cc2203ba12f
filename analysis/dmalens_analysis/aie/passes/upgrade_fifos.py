"""Today's spelling of object fifos, their links and their acquires."""

import re
from typing import Final

from dmalens_analysis.aie.passes.rewriter import Rewriter, entries_of, text_of
from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.edit.text import insert_after, remove_attribute, remove_op
from dmalens_analysis.findings import Edit
from dmalens_parser.attributes import IntAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_parser.read_types import type_inside
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.model.budgets import Budgets
from dmalens_sim.aie.model.design import Design
from dmalens_sim.aie.model.fifos import object_type
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.engine.agents import UndecidedError

_WORDS: Final = re.compile(
    r'//[^\n]*|"[^"\n]*"|(?<![@%\w])(?:toStream|fromStream)\b|!AIE\.objectFifo\b|<(\d+), *(\d+)>'
)
_TODAY: Final = {
    "toStream": "dimensionsToStream",
    "fromStream": "dimensionsFromStream",
    "!AIE.objectFifo": "!aie.objectfifo",
}


def upgrade_fifo(rewriter: Rewriter, op: Op) -> None:
    for found in _WORDS.finditer(op.syntax.text, op.syntax.name_end, op.syntax.end):
        named = None if found.group(1) is None else f"<size = {found.group(1)}, stride = {found.group(2)}>"
        today = named or _TODAY.get(found.group())
        if today is not None:
            rewriter.reword(op, found.start(), found.end(), today)
    for entry in entries_of(op):
        number = entry.value.value if isinstance(entry.value, IntAttr) else 0
        if entry.key == "init_values":
            rewriter.reword(op, entry.start, entry.start + len(entry.key), "initValues")
        elif entry.key == "memtile_repeat":  # it counted the sends after the first
            rewriter.reword(op, entry.start, entry.end, f"repeat_count = {number + 1} : i32")
        elif entry.key == "via_shared_mem":
            ends = [op.operand("producer"), *op.operand_list("consumers")]
            home = ends[min(number, len(ends) - 1)]
            allocate = (
                f"aie.objectfifo.allocate @{op.string('sym_name')}({'' if home is None else home.definition.name})"
            )
            rewriter.make(*remove_attribute(op, entry.key), insert_after(rewriter.file, op, [allocate]))


def upgrade_link(rewriter: Rewriter, op: Op) -> None:
    """Without offsets, the slices followed each other."""
    if op.get("src_offsets") is not None:
        return
    lists: list[str] = []
    for field in ("fifoIns", "fifoOuts"):
        attr = op.get(field)
        names = [symbol for symbol in op.syntax.symbols if attr is not None and attr.start <= symbol.start < attr.end]
        sizes = [_elements(op, symbol.name) for symbol in names if len(names) > 1]
        lists.append(f"[{', '.join([str(sum(sizes[:at])) for at in range(len(sizes))])}]")
    head = f" {text_of(op, 'fifoIns')} -> {text_of(op, 'fifoOuts')}({lists[0]} {lists[1]})"
    rewriter.respell(op, head, ("fifoIns", "fifoOuts"))


def _elements(link: Op, name: str) -> int:
    for fifo in [op for op in lookup(link, name) if op.effect() is Aie.FIFO]:
        try:
            return object_type(fifo, fifo.get("elemType")).element_count() or 0
        except UndecidedError:
            break
    raise RefusedError(link, f"a link now lists its offsets, and the size of `@{name}` is not known")


def keep_depths(rewriter: Rewriter, device: Op, target: Target) -> None:
    """Older compilers deepened a DMA end to fit its acquires. Today's wants that declared."""
    budgets = Budgets(Design(device, target, to_run=False))
    for op, fifo in budgets.fifos.items():
        depth, ends = op.get("elemNumber"), range(len(fifo.tiles))
        too_shallow = any(fifo.largest_acquire[end] > fifo.depths[end] for end in ends)
        if too_shallow and isinstance(depth, IntAttr) and fifo.is_in_shared_memory() is False:
            real = ", ".join([f"{budgets.objects.get((op, end), depth.value)} : i32" for end in ends])
            typed = "" if depth.type is None else depth.type.text
            rewriter.reword(op, depth.start, op.syntax.text.index(typed, depth.end) + len(typed), f"[{real}]")


def upgrade_acquires(rewriter: Rewriter, core: Op) -> None:
    """An acquire returns its objects itself. Each takes the name of its first access, where that is in reach."""
    ops = core.descendants()
    accesses: dict[Value | None, list[Op]] = {}
    for op in ops:
        if op.spec.name == "aie.objectfifo.subview.access":
            accesses.setdefault(op.operand("subview"), []).append(op)
    renamed: dict[Value, str] = {}
    subviews: set[Value | None] = set()
    for op in ops:
        if op.spec.name == "aie.objectfifo.acquire" and op.syntax.legacy:
            subview = op.results[0] if op.results else None
            subviews.add(subview)
            _upgrade_acquire(rewriter, op, [] if subview is None else accesses.get(subview, []), renamed)
    for op in [op for op in ops if op.spec.name != "aie.objectfifo.subview.access"]:
        for use in op.syntax.uses:
            value = op.operands[use.slot]
            if value is not None and value in subviews:
                raise RefusedError(op, "this takes an acquire's whole subview, a type that is gone", "pass the objects")
            if value is not None and value in renamed:
                rewriter.make(Edit(op.span_of(use), renamed[value]))


def _upgrade_acquire(rewriter: Rewriter, op: Op, accesses: list[Op], renamed: dict[Value, str]) -> None:
    count, types, symbol = op.integer("size") or 0, op.syntax.result_types, op.symbol("objFifo_name")
    element = type_inside(types[0]) if types else None
    if element is None or symbol is None or not 0 <= count <= 1024:
        raise RefusedError(op, "this acquire is older than any spelling that can be upgraded")
    is_named = bool(op.results) and not op.results[0].definition.name[1].isdigit()
    stem = op.results[0].definition.name if is_named else f"%{symbol.name}"
    names: list[str] = [""] * count
    for access in accesses:
        index = access.integer("index") or 0
        if not 0 <= index < count:
            raise RefusedError(access, f"there is no object {index}: the acquire holds {count}")
        if not names[index]:
            keeps_name = bool(access.results) and _is_in_reach(op, access)
            names[index] = access.results[0].definition.name if keeps_name else rewriter.fresh(op, f"{stem}_{index}")
        renamed.update({value: names[index] for value in access.results if value.definition.name != names[index]})
        rewriter.make(remove_op(rewriter.file, access))
    if count == 0:  # it did nothing, and is no longer allowed
        rewriter.make(remove_op(rewriter.file, op))
        return
    results = ", ".join([name or rewriter.fresh(op, f"{stem}_{index}") for index, name in enumerate(names)])
    syntax = op.syntax
    rewriter.reword(op, syntax.start, syntax.name_start - syntax.generic, f"{results} = ")
    head = f" @{symbol.name}({op.string('port')}, {count})"
    rewriter.respell(op, head, ("objFifo_name", "port", "size"), f" : {', '.join([element.text] * count)}")


def _is_in_reach(acquire: Op, access: Op) -> bool:
    """A region between the two may use the same name for something else."""
    block = acquire.block
    if block is None or access.block is not block:
        return False
    return not any(op.regions for op in block.region.entries[acquire.index : access.index])
