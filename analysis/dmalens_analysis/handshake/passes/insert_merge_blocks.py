"""`insert-merge-blocks`: gives each split a join of its own."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult
from dmalens_analysis.handshake.passes.flow import Arm, Flow, Vertex, refusal
from dmalens_analysis.handshake.passes.running import is_plain_function, rewrite_each
from dmalens_parser.ir import Op

_ADVICE: Final = "restructure it, or lower it with `disable-task-pipelining`, which needs no merge blocks"


def _has_joins(op: Op) -> bool:
    return is_plain_function(op) and bool(op.regions) and len(op.regions[0].blocks) > 2


def _insert(editor: Editor, function: Op) -> None:
    flow = Flow(function)
    order = flow.find_loops(_ADVICE)
    for loop in flow.loops:
        count = len({edge.target for edge in loop.exits})
        if count > 1:
            reason = f"the loop at {loop.header.title()} leaves to {count} blocks, so it cannot count as one"
            raise refusal(loop.exits[-1].source.end, reason, _ADVICE, loop.exits, "another exit")
    names, labels = Names(function), {vertex.name for vertex in flow.vertices}
    for vertex, arm in flow.arms(order, _ADVICE).items():
        _add_blocks(editor, vertex, arm, names, labels)


def _add_blocks(editor: Editor, vertex: Vertex, whole: Arm, names: Names, labels: set[str]) -> None:
    """The outermost split keeps the block. Each one inside it gets a new block, which leads to the next outer."""
    label, lines = vertex.head(), list[str]()
    indent = editor.margin(vertex.end).removeprefix(editor.margin(label)) or "  "
    pending = [(side, vertex.name) for side in whole.sides]
    for arm, target in pending:
        if not arm.sides and target != vertex.name:
            for edge in arm.edges:
                successor = edge.source.end.syntax.successors[edge.side]
                editor.write(edge.source.end, successor.start, successor.end, f"^{target}")
        if not arm.sides:
            continue
        name = next(name for name in (f"merge{number}" for number in range(len(labels) + 1)) if name not in labels)
        labels.add(name)
        pending += [(side, name) for side in arm.sides]
        values = [names.fresh(value.definition.name, name) for value in label.arguments]
        types = [found.text for found in [value.type() for value in label.arguments] if found is not None]
        taken = f"({', '.join([f'{value}: {types[at]}' for at, value in enumerate(values)])})" if values else ""
        passed = f"({', '.join(values)} : {', '.join(types)})" if values else ""
        branch = "br" if arm.edges[0].source.end.syntax.legacy else "cf.br"
        lines = [f"^{name}{taken}:", f"{indent}{branch} ^{target}{passed}", *lines]
    if lines:
        editor.before(label, lines)


def _run(call: PassCall) -> PassResult:
    return rewrite_each(call, _has_joins, _insert)


def _title(op: Op) -> str | None:
    ends = [block.ops[-1] for block in op.regions[0].blocks if block.ops] if _has_joins(op) else []
    targets = [one.name for end in ends for one in end.syntax.successors]
    return "Insert merge blocks" if len(targets) - len(set(targets)) > 1 else None


PASS: Final[Pass] = Pass(
    "insert-merge-blocks",
    "Add blocks until each split has a join of its own, as task pipelining needs.",
    _run,
    title_at=_title,
)
