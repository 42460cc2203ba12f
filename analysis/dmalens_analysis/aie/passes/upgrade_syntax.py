"""`upgrade-syntax` for the AIE dialects. It always takes the whole file, as no compiler reads a mixture."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.aie.passes import upgrade_fifos, upgrade_structure
from dmalens_analysis.aie.passes.rewriter import Rewriter
from dmalens_analysis.aie.passes.upgrade_transfers import UPGRADES
from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.aie.survey import survey_of
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError, offered
from dmalens_analysis.edit.readable import reread
from dmalens_analysis.edit.splices import spliced
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect

_BUNDLES: Final = ("bundle", "source_bundle", "dest_bundle")


def _is_aie(op: Op) -> bool:
    return op.syntax.name.lower().startswith(("aie.", "aiex."))


def _is_old(op: Op) -> bool:
    return op.syntax.legacy and _is_aie(op)


def _devices_and_sequences(rewriter: Rewriter, ops: list[Op]) -> None:
    for unit in rewriter.file.units:
        op, target = unit.op, target_in(rewriter.file, unit.op)
        if op.spec.effect is Aie.DEVICE:
            upgrade_structure.upgrade_device(rewriter, op)
        if survey_of(unit).holds_tiles and target is not None and rewriter.file.has_legacy_syntax:
            upgrade_fifos.keep_depths(rewriter, op, target)
        if op.spec.effect is Effect.FUNCTION and any(sequence.op is op for sequence in survey_of(unit).sequences):
            upgrade_structure.upgrade_function(rewriter, op)
    upgrade_structure.declare_tiles(rewriter, [op for op in ops if _is_old(op) and op.spec.effect is Aie.ALLOCATION])


def _acquires(rewriter: Rewriter, ops: list[Op]) -> None:
    for unit in rewriter.file.units:
        if not unit.children and unit.legacy is not None:
            upgrade_fifos.upgrade_acquires(rewriter, unit.op)


def _single_ops(rewriter: Rewriter, ops: list[Op]) -> None:
    for op in ops:
        name = op.spec.name
        if not _is_old(op):
            continue
        if name in UPGRADES:
            UPGRADES[name](rewriter, op)
        elif name == "aie.shim_dma_allocation" and op.get("col") is not None:
            upgrade_structure.upgrade_allocation(rewriter, op)
        elif name == "aie.objectfifo.link":
            upgrade_fifos.upgrade_link(rewriter, op)
        elif name == "aie.objectfifo":
            upgrade_fifos.upgrade_fifo(rewriter, op)


def _names(rewriter: Rewriter, ops: list[Op]) -> None:
    for op in ops:
        syntax = op.syntax
        if _is_old(op) and syntax.name != op.spec.name:
            start = syntax.text.index(syntax.name, syntax.name_start)
            rewriter.reword(op, start, start + len(syntax.name), op.spec.name)
        for field in _BUNDLES:
            bundle = op.get(field)
            if bundle is not None and op.string(field) == "Ctrl" and _is_aie(op) and not syntax.generic:
                rewriter.reword(op, bundle.start, bundle.end, "TileControl")


# The edits of one step would overlap those of another.
_STEPS: Final[list[Callable[[Rewriter, list[Op]], None]]] = [_devices_and_sequences, _acquires, _single_ops, _names]


def _check_readable(document: Document, ops: list[Op]) -> None:
    if problems := document.problems():
        raise RefusedError(problems[0].span.op, f"the file has an error: {problems[0].message}")
    for op in ops:
        if op.syntax.guessed and (op.syntax.name.startswith("AIE") or "createObjectFifo" in op.syntax.name):
            raise RefusedError(op, f"`{op.syntax.name}` is older than any spelling that can be upgraded")


def _upgrade(call: PassCall) -> PassResult:
    document = call.document
    ops = document.ops()
    if not any(_is_aie(op) for op in ops):
        return call.unchanged()
    _check_readable(document, ops)
    # Every refusal comes from the user's own text, so that it points there.
    for step in _STEPS[:2]:
        step(Rewriter(File(document, call.config)), ops)
    _single_ops(Rewriter(File(document, call.config)), [op for op in ops if op.spec.effect is not Aie.ALLOCATION])
    try:
        for step in _STEPS:
            rewriter = Rewriter(File(document, call.config))
            step(rewriter, ops)
            if splices := rewriter.splices():
                document = reread(document, spliced(document.data, splices), PASS.name)
                ops = document.ops()
        if old := next((op for op in ops if _is_old(op)), None):
            raise RefusedError(old, f"this spelling of `{old.syntax.name}` cannot be upgraded")
    except RefusedError as refusal:
        refusal.finding.code = PASS.name
        return PassResult(None, document, [refusal.finding])
    return PassResult(document.data, document, [])


PASS: Final[Pass] = Pass(
    "upgrade-syntax",
    "Rewrite older spellings of the AIE ops to today's.",
    _upgrade,
    title_at=offered("Upgrade this file to today's AIE syntax", _is_old),
)
