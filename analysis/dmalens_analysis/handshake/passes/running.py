"""What the passes for circuits share: choosing functions, refusing broken ones, and making the edits."""

from collections.abc import Callable

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import PassCall, PassResult, RefusedError
from dmalens_analysis.edit.readable import require_readable, reread
from dmalens_analysis.edit.rounds import targets_of
from dmalens_analysis.edit.splices import spliced
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op
from dmalens_sim.handshake.graph import Circuit, is_circuit
from dmalens_sim.handshake.verify import circuit_flaws


def is_plain_function(op: Op) -> bool:
    return op.spec.name == "func.func"


def rewrite(call: PassCall, functions: list[Op], step: Callable[[Editor, Op], None]) -> PassResult:
    """Rewrites all of them, or none."""
    editor = Editor(File(call.document, call.config))
    for function in functions:
        require_readable(call.document, function)
        step(editor, function)
    splices = editor.splices()
    if not splices:
        return call.unchanged()
    after = reread(call.document, spliced(call.document.data, splices), "a pass for circuits")
    return PassResult(after.data, call.document, [])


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
