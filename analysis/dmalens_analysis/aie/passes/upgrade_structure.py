"""Today's spelling of devices, sequences and shim allocations."""

from dmalens_analysis.aie.passes.rewriter import Rewriter, text_of
from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.edit.text import copy_with, insert_before, remove_op
from dmalens_analysis.findings import Edit
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup, symbol_name
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.targets import TARGETS


def upgrade_device(rewriter: Rewriter, device: Op) -> None:
    """The four columns with a DMA are today's `npu1`."""
    name, written = device.string("device") or "", device.get("device")
    target, today = TARGETS.get(name), TARGETS["npu1"]
    if (
        target is None
        or written is None
        or not (target.removed or (target is today and rewriter.file.has_legacy_syntax))
    ):
        return
    for op in device.descendants():
        column = op.integer("col") if op.get("col") else op.integer("column")
        if name != "npu1_4col" and column is not None and column >= today.columns:
            reason = f"`{name}` had five columns when this was written, and today's `npu1` has four"
            advice = "move the design west, with its raw addresses"
            raise RefusedError(op, f"{reason}; this is in column {column}", advice)
    if target.removed:
        rewriter.reword(device, written.start, written.end, today.name)


def upgrade_function(rewriter: Rewriter, function: Op) -> None:
    """The oldest sequence was a function."""
    blocks, name = function.regions[0].blocks, symbol_name(function)
    around = [] if function.parent is None else function.parent.descendants()
    if (
        function.syntax.generic
        or len(blocks) > 1
        or any(one.name == name for op in around for one in op.syntax.symbols)
    ):
        reason = "a function becomes a sequence only if it is in custom form, of one block, and not called"
        raise RefusedError(function, reason)
    start = function.get("sym_name")
    end = function.syntax.name_end if start is None else start.start
    rewriter.reword(function, function.syntax.name_start, end, "aie.runtime_sequence ")
    rewriter.make(*[remove_op(rewriter.file, op) for op in blocks[0].ops if op.effect() is Effect.RETURN])


def declare_tiles(rewriter: Rewriter, allocations: list[Op]) -> None:
    """An allocation now takes its tile as a value, which must be defined before it."""
    done: set[tuple[Op | None, int | None]] = set()
    for op in allocations:
        column, tile = op.integer("col"), _shim_of(op)
        if (op.parent, column) in done or (tile is not None and tile.index < op.index):
            continue
        done.add((op.parent, column))
        if tile is None:
            text = f"{rewriter.fresh(op.parent or op, f'%shim_tile_{column}_0')} = aie.tile({column}, 0)"
        else:
            text = copy_with(rewriter.file, tile, [])
            rewriter.make(remove_op(rewriter.file, tile))
        rewriter.make(insert_before(rewriter.file, op, [text]))


def _shim_of(allocation: Op) -> Op | None:
    tiles = [op for op in siblings(allocation) if op.spec.name == "aie.tile" and op.results]
    return next((op for op in tiles if (op.integer("col"), op.integer("row")) == (allocation.integer("col"), 0)), None)


def upgrade_allocation(rewriter: Rewriter, op: Op) -> None:
    """It now defines its name, where a `memref.global` used to."""
    tile, name = _shim_of(op), op.string("sym_name") or ""
    removals: list[Edit] = []
    for other in lookup(op, name):
        if other.spec.name == "memref.global" and other.get("initial_value") is None:
            removals.append(remove_op(rewriter.file, other))
        elif other is not op and other.parent is op.parent:
            reason = f"an allocation now defines its name, and `@{name}` is defined by `{other.syntax.name}` too"
            raise RefusedError(op, reason)
    if tile is None:
        raise RefusedError(op, "this allocation names no column")
    packet = "" if op.get("packet") is None else f", {text_of(op, 'packet')}"
    head = f" @{name}({tile.results[0].definition.name}, {op.string('direction')}, {op.integer('channel')}{packet})"
    rewriter.respell(op, head, ("sym_name", "channel_dir", "channel_index", "col", "packet"))
    rewriter.make(*removals)
