"""Fixes a pattern that does not fit: the same elements in the same order, in one descriptor or in several."""

from typing import Final

from dmalens_analysis.aie.fixes.descriptor_text import descriptor_edits, memcpy_edits
from dmalens_analysis.aie.fixes.ids import unused_ids
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.edit.text import copy_with, insert_after, insert_before, remove_attribute, set_attribute
from dmalens_analysis.findings import Edit, Fix
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.lines import decode, indentation
from dmalens_sim.aie.model.channels import MM2S, S2MM, channel_of
from dmalens_sim.aie.model.descriptors import ADDRESS_DIMENSIONS, Form
from dmalens_sim.aie.model.layouts import Fields
from dmalens_sim.aie.model.programs import lock_uses_in
from dmalens_sim.aie.model.targets import TileLimits
from dmalens_sim.aie.model.tasks import descriptors_of, own_repeat
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.patterns import Dimensions, Pattern

_MOST_PIECES: Final = 8
# Each of these belongs to one descriptor, and would mean something else on several.
_NOT_COPIED: Final = ("packet", "bd_id", "bd_id_val", "next_bd_id", "out_of_order_id", "iteration")


def relayout(scope: Scope, transfer: Transfer) -> Fix | None:
    walk, limits, inner = transfer.walk(), transfer.limits, transfer.inner()
    if walk is None or limits is None or inner is None or not transfer.unit or not scope.may_offer_fix():
        return None
    if transfer.padding or transfer.grows_at_run_time() or Pattern(0, inner).count() != transfer.length:
        return None
    if transfer.form is Form.MEMCPY:
        return _of_memcpy(scope, transfer, walk, limits)
    fields = Fields(limits, transfer.unit, transfer.form is Form.STATIC)
    outer = [] if transfer.iteration else transfer.outer()
    if len(outer) <= 1 and all(size <= limits.max_iterations() and step <= fields.max_stride for size, step in outer):
        return _of_descriptor(scope, transfer, fields.divide(Pattern(walk.offset, inner), _MOST_PIECES), outer, [])
    return _of_whole_task(scope, transfer, walk, limits)


def _title(before: Pattern, pieces: list[Pattern], what: str) -> str:
    if len(pieces) > 1:
        return f"Split into {len(pieces)} {what}"
    counts = [len([size for size, _ in walk.dimensions if size > 1]) for walk in (before, pieces[0])]
    return "Merge the contiguous dimensions" if counts[1] < counts[0] else "Factor it into dimensions that fit"


def _of_descriptor(
    scope: Scope, transfer: Transfer, pieces: list[Pattern] | None, outer: Dimensions, also: list[Edit]
) -> Fix | None:
    op, walk = transfer.op, transfer.walk()
    if pieces is None or walk is None or (len(pieces) > 1 and not _may_be_chained(scope, transfer)):
        return None
    changes: list[list[Edit]] = []
    for piece in pieces:
        dimensions = piece.dimensions
        if outer:
            dimensions = [*outer, *[(1, 0)] * (ADDRESS_DIMENSIONS - len(dimensions)), *dimensions]
        run = dimensions if transfer.form is Form.STATIC else dimensions[-ADDRESS_DIMENSIONS:]
        edits = descriptor_edits(op, piece.offset, Pattern(0, run).count(), dimensions)
        if edits is None:
            return None
        changes.append(edits)
    title = _title(walk, pieces, "chained descriptors")
    if len(pieces) == 1:
        return Fix(title, changes[0] + also, safe=True)
    # More descriptors may be more than the tile has.
    chained = insert_after(scope.file, op, _chain(scope, op, [copy_with(scope.file, op, one) for one in changes[1:]]))
    return Fix(title, [*changes[0], chained, *also], safe=False, claims=op.parent)


def _may_be_chained(scope: Scope, transfer: Transfer) -> bool:
    op, block = transfer.op, transfer.op.block
    if block is None or op.syntax.generic or op.parent is None or op.parent.spec.name == "aie.dma":
        return False
    alone = not lock_uses_in(block) and not any(one.spec.name == "aie.dma_bd_packet" for one in block.ops)
    plain = all(op.get(field) is None for field in _NOT_COPIED) and transfer.holder.get("packet") is None
    return alone and plain and indentation(scope.file.document.data, op.start()) >= 0


def _chain(scope: Scope, op: Op, descriptors: list[str]) -> list[str]:
    data, start = scope.file.document.data, op.start()
    margin = decode(data[start - indentation(data, start) : start])
    lines: list[str] = []
    number = 0
    for text in descriptors:
        number += 1
        while op.block is not None and op.block.region.block_named(f"^part{number}") is not None:
            number += 1
        lines += [f"aie.next_bd ^part{number}{scope.file.newline}{margin[:-2]}^part{number}:", text]
    return lines


def _of_whole_task(scope: Scope, transfer: Transfer, walk: Pattern, limits: TileLimits) -> Fix | None:
    """Gives the task a new repeat count too, so the old one must make exactly one round."""
    task = transfer.holder
    starts = scope.starts(task)
    if (
        len(descriptors_of(task)) != 1
        or task.get("repeat")
        or any(own_repeat(one) for one in starts if one is not task)
    ):
        return None
    if (task.integer("repeat_count") or 0) + 1 != Pattern(
        0, transfer.outer()
    ).count() or transfer.op.parent is not task:
        return None
    if (
        transfer.op.block is None
        or lock_uses_in(transfer.op.block)
        or any(one.get("repeat_parameter") for one in starts)
    ):
        return None
    pieces = Fields(limits, transfer.unit, False, limits.max_iterations()).divide(walk, 1)
    pieces = pieces or Fields(limits, transfer.unit, False).divide(walk, _MOST_PIECES)
    runs = pieces[0].dimensions[0][0] if pieces and len(pieces[0].dimensions) > ADDRESS_DIMENSIONS else 1
    count = remove_attribute(task, "repeat_count")
    if runs > 1:
        count = [set_attribute(task, "repeat_count", f"{runs - 1} : i32")]
    return _of_descriptor(scope, transfer, pieces, [], count)


def _of_memcpy(scope: Scope, transfer: Transfer, walk: Pattern, limits: TileLimits) -> Fix | None:
    op, file = transfer.op, scope.file
    pieces = Fields(limits, transfer.unit, False, limits.max_iterations()).divide(walk, _MOST_PIECES) or []
    changes = [edits for piece in pieces if (edits := memcpy_edits(op, piece)) is not None]
    if not pieces or len(changes) < len(pieces):
        return None
    title, extra = _title(walk, pieces, "transfers"), len(pieces) - 1
    if not extra:
        return Fix(title, changes[0], safe=True)
    ids, waits = unused_ids(scope, transfer), _extra_waits(scope, transfer, extra)
    if len(ids) < extra or waits is None or op.get("packet") is not None or not _queue_has_room(scope, op, extra):
        return None
    silent = remove_attribute(op, "issue_token") if transfer.direction == MM2S else []
    copies = [
        copy_with(file, op, [*changes[index], set_attribute(op, "id", f"{ids[index]} : i64"), *silent])
        for index in range(extra)
    ]
    return Fix(title, [insert_before(file, op, copies), *changes[-1], *waits], safe=False, claims=scope.op)


def _queue_has_room(scope: Scope, op: Op, extra: int) -> bool:
    """Older compilers lose a push that finds none."""
    peak = 1 if scope.trace is None else scope.trace.peak.get(channel_of(op).key(), 1)
    return not scope.file.legacy or peak + extra <= scope.target.architecture.queue_depth + 1


def _extra_waits(scope: Scope, transfer: Transfer, extra: int) -> list[Edit] | None:
    """Towards the host every piece issues a token, and each needs its wait."""
    if transfer.direction != S2MM:
        return [] if transfer.direction == MM2S else None
    proofs = {} if scope.trace is None else scope.trace.finished_by
    waits = [wait for wait, pushes in proofs.items() if transfer.op in pushes]
    if len(waits) != 1 or waits[0].block is not transfer.op.block or waits[0].effect() is not Aie.WAIT:
        return None
    return [insert_before(scope.file, waits[0], [copy_with(scope.file, waits[0], [])] * extra)]
