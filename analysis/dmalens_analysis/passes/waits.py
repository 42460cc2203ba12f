"""`insert-waits` and `carry-tokens`, which are fixes made all over a file, and `merge-waits`."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.analyze import Analysis
from dmalens_analysis.findings import Edit, Finding, Fix
from dmalens_analysis.fixes.apply import fix_all
from dmalens_analysis.fixes.edits import apply_fixes
from dmalens_analysis.fixes.task_ops import Names
from dmalens_analysis.fixes.text import insert_before, remove_op
from dmalens_analysis.fixes.transfers.new_ops import combination, has_plural_waits, token_wait
from dmalens_analysis.passes.base import Pass, PassCall, PassResult
from dmalens_analysis.passes.transfers.driver import require_readable, targets_of
from dmalens_analysis.rules.registry import RULES
from dmalens_analysis.simulation import file_of
from dmalens_analysis.values import function_around, name_of
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect

_LACKS_A_WAIT: Final = (
    "use-before-wait",
    "freed-in-flight",
    "buffer-race",
    "tag-in-use",
    "unfinished-transfer",
    "relies-on-order",
    "copy-used-before-wait",
)


def _fixing(codes: tuple[str, ...]) -> Callable[[PassCall], PassResult]:
    def run(call: PassCall) -> PassResult:
        def find(document: Document) -> list[Finding]:
            return [finding for finding in Analysis(document, call.config, RULES).run() if finding.code in codes]

        for op in targets_of(call, _moves_data):
            require_readable(call.document, op)
        fixed = fix_all(call.document, find, unsafe=True)
        return PassResult(fixed.document.data, fixed.document, fixed.findings)

    return run


def _moves_data(op: Op) -> bool:
    return op.spec.transfers


def _waits_around(op: Op) -> list[Op]:
    """The unbroken row of token waits that the op is in."""
    if op.effect() is not Effect.TOKEN_WAIT or op.block is None:
        return []
    entries, first, last = op.block.region.entries, op.index, op.index
    while first > 0 and entries[first - 1].effect() is Effect.TOKEN_WAIT:
        first -= 1
    while last + 1 < len(entries) and entries[last + 1].effect() is Effect.TOKEN_WAIT:
        last += 1
    return entries[first : last + 1]


def _is_wait(op: Op) -> bool:
    return op.effect() is Effect.TOKEN_WAIT


def _merge_waits(call: PassCall) -> PassResult:
    file, fixes, seen = file_of(call.document, call.config), list[Fix](), set[Op]()
    names: dict[Op, Names] = {}
    for wait in targets_of(call, _is_wait):
        row = [] if wait in seen else _waits_around(wait)
        seen.update(row)
        if len(row) < 2:
            continue
        require_readable(call.document, wait)
        last, function = row[-1], function_around(wait)
        tokens = list(dict.fromkeys([name_of(token) for one in row for token in one.operands]))
        edits = [remove_op(file, one) for one in row[:-1]]
        if len(tokens) > 1 and not has_plural_waits(file, last):
            names[function] = names.get(function) or Names(function)
            merged = names[function].fresh("%all")
            before = insert_before(file, last, [combination(last, merged, tokens)])
            edits += [before, Edit(last.span_of(last.syntax.uses[0]), merged)] if last.operands else []
        elif tokens:
            edits.append(Edit(last.span(last.syntax.start, last.syntax.end), token_wait(file, last, tokens)))
        fixes.append(Fix("", edits, True))
    return PassResult(apply_fixes(call.document.data, fixes)[0], call.document, [])


def _title_at(op: Op) -> str | None:
    count = len(_waits_around(op))
    return f"Merge these {count} waits into one" if count > 1 else None


PASSES: Final[list[Pass]] = [
    Pass(
        "insert-waits", "Insert or move a wait wherever a transfer is still in flight too late.", _fixing(_LACKS_A_WAIT)
    ),
    Pass("carry-tokens", "Combine the tokens that a loop drops into one that it carries.", _fixing(("token-dropped",))),
    Pass("merge-waits", "Turn each row of token waits into one wait.", _merge_waits, title_at=_title_at),
]
