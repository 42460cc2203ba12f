"""`remove-blocks`: makes one block of a circuit that still has those of its function."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError, offered
from dmalens_analysis.handshake.passes.running import rewrite_each
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import name_of
from dmalens_sim.handshake.graph import Circuit, is_circuit
from dmalens_sim.model.dataflow import sources


def comment_out(editor: Editor, label: Op) -> None:
    """The name stays, to show where the block began."""
    following = label.block.ops if label.block is not None else []
    shares_line = bool(following) and b"\n" not in editor.data[label.end() : following[0].start()]
    editor.replace(label, [f"// {label.syntax.name}", *[""] * shares_line])


def _has_blocks(op: Op) -> bool:
    return is_circuit(op) and len(op.regions[0].blocks) > 1


def _remove(editor: Editor, function: Op) -> None:
    circuit = Circuit(function)
    returns = [op for op in circuit.ops if op.effect() is Effect.RETURN]
    if len(returns) != 1:
        raise RefusedError(returns[-1] if returns else function, f"a circuit has one return, not {len(returns)}")
    kept = [op for op in circuit.ops if op.effect() is not Effect.BRANCH]
    names: dict[Value, str] = {}
    for value in [value for op in kept for value in op.operands]:
        if value is not None and not value.is_result and value not in circuit.arguments:
            names[value] = _only_source(value)
    editor.substitute(kept, names)
    for op in circuit.ops:
        if op.effect() is Effect.BRANCH:
            editor.remove(op)
    if returns[0] is not kept[-1]:
        editor.after(kept[-1], editor.edited(returns[0], {}))
        editor.replace(returns[0], [], keep_comments=False)
    for block in function.regions[0].blocks[1:]:
        if block.label is not None:
            comment_out(editor, block.label)


def _only_source(argument: Value) -> str:
    found: list[Value | None] = [argument]
    for value in found:
        is_passed = value is not None and not value.is_result
        found += [source for source in (sources(value) or [] if value and is_passed else []) if source not in found]
    made = [value for value in found if value is None or value.is_result or sources(value) is None]
    if len(made) != 1 or made[0] is None:
        reason = f"`{name_of(argument)}` is handed different values, which only a merge can choose between"
        raise RefusedError(argument.owner, reason, "use a `merge` or a `mux` in its place")
    return name_of(made[0])


def _run(call: PassCall) -> PassResult:
    return rewrite_each(call, _has_blocks, _remove)


PASS: Final[Pass] = Pass(
    "remove-blocks",
    "Splice the blocks of a circuit into one, drop their branches, and move the return last.",
    _run,
    title_at=offered("Make this circuit one block", _has_blocks),
)
