"""What the passes for circuits share: choosing functions, refusing broken ones, and making the edits."""

from collections.abc import Callable

from dmalens_analysis.edit.apply import BrokenFixError
from dmalens_analysis.edit.editor import Editor, spliced
from dmalens_analysis.edit.passes import PassCall, PassResult, RefusedError
from dmalens_analysis.edit.rounds import require_readable, targets_of, unreadable_near
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_sim.handshake.graph import Circuit, is_circuit
from dmalens_sim.handshake.verify import circuit_flaws


def is_plain_function(op: Op) -> bool:
    return op.spec.name == "func.func"


def rewrite(call: PassCall, functions: list[Op], step: Callable[[Editor, Op], None]) -> PassResult:
    """All of them, or none."""
    editor = Editor(File(call.document, call.config, [], None))
    for function in functions:
        require_readable(call.document, function)
        step(editor, function)
    splices = editor.splices()
    if not splices:
        return call.unchanged()
    after = Document(spliced(call.document.data, splices))
    if _unreadable_count(after) > _unreadable_count(call.document):
        raise BrokenFixError("a pass for circuits wrote text that cannot be read")
    return PassResult(after.data, call.document, [])


def _unreadable_count(document: Document) -> int:
    return sum([unreadable_near(document, unit.op) is not None for unit in document.units()])


def rewrite_each(call: PassCall, wanted: Callable[[Op], bool], step: Callable[[Editor, Op], None]) -> PassResult:
    return rewrite(call, targets_of(call, wanted), step)


def rewrite_circuits(call: PassCall, step: Callable[[Editor, Circuit], None]) -> PassResult:
    def on_valid(editor: Editor, function: Op) -> None:
        circuit = Circuit(function)
        for flaw in circuit_flaws(circuit):
            if flaw.is_rejected:
                error = RefusedError(flaw.span.op, f"this must be mended first: {flaw.message}", flaw.advice)
                error.finding.span = flaw.span
                raise error
        step(editor, circuit)

    return rewrite_each(call, is_circuit, on_valid)
