"""`lower-cf-to-handshake`. Each op is rewritten where it stands: a label becomes merges, and a terminator branches."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import Option, Pass, PassCall, PassResult, RefusedError
from dmalens_analysis.handshake.passes.block_ops import BlockWriter, Context
from dmalens_analysis.handshake.passes.flow import Arm, Edge, Flow, Vertex
from dmalens_analysis.handshake.passes.lowerable import check_function, functions_to_lower
from dmalens_analysis.handshake.passes.pipelining import plan_pipelining
from dmalens_analysis.handshake.passes.remove_blocks import comment_out
from dmalens_analysis.handshake.passes.running import is_plain_function, rewrite
from dmalens_analysis.handshake.passes.signatures import lower_signature
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.symbols import symbol_name
from dmalens_parser.walks import holder_of, name_of
from dmalens_sim.handshake.graph import has_body, signature_of, type_of

_CALLS_BETWEEN_SPLIT_AND_JOIN: Final = 2


def _live_values(flow: Flow) -> dict[Vertex, list[Value]]:
    """Maximal SSA: what each block must be handed besides its own arguments. Memrefs are exempt."""
    live: dict[Vertex, dict[Value, None]] = {vertex: {} for vertex in flow.vertices}
    for user in flow.vertices:
        for value in [value for op in ([] if user.block is None else user.block.ops) for value in op.operands]:
            pending = [user]
            while pending and value is not None and memref_type(value) is None:
                vertex = pending.pop()
                if vertex.block is not value.block and value not in live[vertex]:
                    live[vertex][value] = None
                    pending += [edge.source for edge in vertex.entering]
    return {vertex: list(values) for vertex, values in live.items()}


class _Lowering:
    def __init__(self, editor: Editor, function: Op, from_sources: bool, pipelines: bool) -> None:
        self._editor = editor
        self._function = function
        self._flow = Flow(function)
        self._exit = self._flow.unite_returns()
        if self._exit is None:
            raise RefusedError(function, "this function never returns, and a circuit must")
        self._joins: dict[Vertex, Arm] = plan_pipelining(self._flow) if pipelines else {}
        self._context = Context(editor, function, from_sources)
        self._names, self._prefix = self._context.names, self._context.prefix
        self._live = _live_values(self._flow)
        self._used_as = {
            op.operands[use.slot]: use.type for op in function.descendants() for use in op.syntax.uses if use.type
        }
        self._channels: dict[tuple[Vertex, int, Value | None], str] = {}
        # By a split or a loop header: the `i1` that steers the muxes of its join, or its own.
        self._orders = {arm.split: self._names.fresh("%order", _tag(vertex)) for vertex, arm in self._joins.items()}
        self._rounds = {loop.header: self._names.fresh("%again", _tag(loop.header)) for loop in self._flow.loops}

    def run(self) -> None:
        start = self._names.fresh("%start")
        lower_signature(self._editor, self._function, start)
        memories = self._context.place_memories()
        endings: dict[Op, list[str]] = {}
        returned: list[str] = []
        for vertex in self._flow.vertices:
            local = {value: self._names.fresh(name_of(value), _tag(vertex)) for value in self._live[vertex]}
            writer = BlockWriter(self._context, self._names.fresh("%ctrl", _tag(vertex) * (vertex.number > 0)), local)
            if vertex.number == 0:
                writer.lines += [*memories, f"{writer.control} = {self._prefix}merge {start} : none"]
            values = self._merge_into(vertex, writer) if vertex.number else []
            if vertex.block is not None:
                self._editor.before(vertex.block.ops[0], writer.take_lines(vertex.label or self._function))
                for op in vertex.block.ops[:-1]:
                    writer.lower(op)
                values = [writer.name(value) for value in vertex.end.operands]
            if vertex.label is not None and vertex.number > 0:
                comment_out(self._editor, vertex.label)
            control = writer.finish()
            if vertex is self._exit:
                types = ", ".join([*self._result_types(), "none"])
                returned = [f"{self._prefix}return {', '.join([*values, control])} : {types}"]
            else:
                self._branch_from(vertex, writer, control)
            lines = writer.take_lines(vertex.end)
            endings.setdefault(vertex.end, []).extend(lines)
            if vertex is self._exit:
                writer.lines = returned
                returned = writer.take_lines(vertex.end)
        endings[self._function.regions[0].blocks[-1].ops[-1]] += returned
        for end, lines in endings.items():
            self._editor.replace(end, lines)

    def _result_types(self) -> list[str]:
        signature = signature_of(self._function)
        return [] if signature is None else [found.text for found in signature.results]

    def _type(self, value: Value | None) -> str:
        """None stands for control, here and below."""
        if value is None:
            return "none"
        found = type_of(value) or self._used_as.get(value)
        if found is None:
            reason = f"`{name_of(value)}` is used in another block, but dmalens cannot tell its type"
            raise RefusedError(value.owner, reason, "write this op in the generic form")
        return found.text

    def _carried(self, edge: Edge) -> list[Value | None]:
        return [None, *edge.passed, *self._live[edge.target]]

    def _channel(self, source: Vertex, side: int, value: Value | None) -> str:
        """Returns the channel on which a value leaves a block."""
        key = (source, side, value)
        if key not in self._channels:
            way = "out" if len(source.leaving) == 1 else "false" if side else "true"
            self._channels[key] = self._names.fresh(
                "%ctrl" if value is None else name_of(value), f"{_tag(source)}_{way}"
            )
        return self._channels[key]

    def _branch_from(self, vertex: Vertex, writer: BlockWriter, control: str) -> None:
        condition = writer.name(vertex.end.operand("condition")) if len(vertex.leaving) > 1 else ""
        if vertex in self._orders:
            buffer = f"{self._prefix}buffer [{_CALLS_BETWEEN_SPLIT_AND_JOIN}] fifo {condition} : i1"
            writer.lines.append(f"{self._orders[vertex]} = {buffer}")
        loop = vertex.loop
        if loop is not None and loop.exits[0].source is vertex:
            again = self._rounds[loop.header]
            goes_on = condition
            if loop.exits[0].side == 0:
                true = writer.define("%true", "", writer.constant("true", "i1"))
                goes_on = writer.define(again, "next", f"arith.xori {condition}, {true} : i1")
            writer.lines.append(f"{again} = {self._prefix}buffer [1] seq {goes_on} {{initValues = [0]}} : i1")
        for value in dict.fromkeys([value for edge in vertex.leaving for value in self._carried(edge)]):
            results = ", ".join([self._channel(vertex, edge.side, value) for edge in vertex.leaving])
            branch = f"cond_br {condition}," if condition else "br"
            operand = control if value is None else writer.name(value)
            writer.lines.append(f"{results} = {self._prefix}{branch} {operand} : {self._type(value)}")

    def _merge_into(self, vertex: Vertex, writer: BlockWriter) -> list[str]:
        """Defines the block's control, its arguments and its copies of live values. Returns all but the first."""
        if vertex.block is None:
            types = self._result_types()
            names = [self._names.fresh("%result") for _ in types]
        else:
            values = vertex.block.arguments() + self._live[vertex]
            names, types = [writer.name(value) for value in values], [self._type(value) for value in values]
        again, arm = self._rounds.get(vertex), self._joins.get(vertex)
        ways = [edge for edge in vertex.entering if again is None or not edge.is_back]
        selector, selector_type = self._names.fresh("%from", _tag(vertex)), "index"
        if arm is not None:
            ways, selector, selector_type = arm.sides[1].edges + arm.sides[0].edges, self._orders[arm.split], "i1"
        columns = [[self._channel(edge.source, edge.side, value) for value in self._carried(edge)] for edge in ways]
        back = [self._channel(e.source, e.side, v) for e in vertex.entering if e not in ways for v in self._carried(e)]
        for at, (name, found) in enumerate(zip([writer.control, *names], ["none", *types])):  # noqa: B905
            inputs = ", ".join([column[at] for column in columns])
            entering = name if again is None else self._names.fresh(name, "first")
            if at == 0 and arm is None:
                writer.lines.append(f"{entering}, {selector} = {self._prefix}control_merge {inputs} : none, index")
            elif len(ways) == 1:
                writer.lines.append(f"{entering} = {self._prefix}merge {inputs} : {found}")
            else:
                writer.lines.append(f"{entering} = {self._prefix}mux {selector} [{inputs}] : {selector_type}, {found}")
            if again is not None:
                writer.lines.append(f"{name} = {self._prefix}mux {again} [{entering}, {back[at]}] : i1, {found}")
        return names


def _tag(vertex: Vertex) -> str:
    return f"bb{vertex.name}" if vertex.name.isdigit() else vertex.name


def _run(call: PassCall) -> PassResult:
    def lower(editor: Editor, function: Op) -> None:
        check_function(function)
        if has_body(function):
            pipelines = not call.options["disable-task-pipelining"]
            _Lowering(editor, function, bool(call.options["source-constants"]), pipelines).run()
        else:
            lower_signature(editor, function, "%start")

    return rewrite(call, functions_to_lower(call), lower)


def _title(op: Op) -> str | None:
    if not is_plain_function(op) or not has_body(op) or holder_of(op) is not None:
        return None
    if any(inner.regions or inner.spec.acts for inner in op.regions[0].entries):
        return None
    return f"Lower `@{symbol_name(op)}` to a Handshake circuit"


PASS: Final[Pass] = Pass(
    "lower-cf-to-handshake",
    "Turn functions of `cf`, `arith` and `memref` ops into dataflow circuits.",
    _run,
    [Option("source-constants", False), Option("disable-task-pipelining", False)],
    _title,
)
