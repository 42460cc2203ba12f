"""The control flow of a function: its edges, its outermost loops, and which split each join closes."""

from dmalens_analysis.edit.passes import RefusedError
from dmalens_parser.dominance import Dominance
from dmalens_parser.ir import Block, Note, Op, Value
from dmalens_parser.spec import Effect
from dmalens_sim.handshake.cycles import strong_components
from dmalens_sim.model.dataflow import edges


class Edge:
    def __init__(self, source: "Vertex", side: int, target: "Vertex", passed: list[Value | None]) -> None:
        self.source = source
        self.side = side  # 0 where a condition is true
        self.target = target
        self.passed = passed
        self.is_back = False
        source.leaving.append(self)
        target.entering.append(self)


class Vertex:
    """A block, or with none, the place where several returns meet."""

    def __init__(self, number: int, block: Block | None, end: Op) -> None:
        self.number = number
        self.block = block
        self.end = end
        self.label = None if block is None else block.label
        self.entering: list[Edge] = []
        self.leaving: list[Edge] = []
        self.loop: Loop | None = None  # the outermost around it
        self.name = "exit" if block is None else "entry" if self.label is None else self.label.syntax.name[1:]

    def head(self) -> Op:
        return self.label or self.end

    def title(self) -> str:
        return "the end of the function" if self.block is None else f"`^{self.name}`"


class Loop:
    def __init__(self, header: Vertex, members: list[Vertex]) -> None:
        self.header = header
        self.members = members
        self.latches = [edge for edge in header.entering if edge.is_back]
        inside = set(members)
        self.exits = [edge for member in members for edge in member.leaving if edge.target not in inside]


class Choice:
    """The side of a split that a path has taken, and the choices before it that no join has closed."""

    def __init__(self, split: Vertex, side: int, earlier: "Choice | None") -> None:
        self.split = split
        self.side = side
        self.earlier = earlier


class Arm:
    """One way into a block: an edge, the exits of one loop, or the two sides of a split once they have met."""

    def __init__(self, edges: list[Edge], choice: Choice | None) -> None:
        self.edges = edges
        self.choice = choice
        self.split: Vertex | None = None
        self.sides: list[Arm] = []  # true, then false


def refusal(op: Op, reason: str, advice: str, others: list[Edge], remark: str) -> RefusedError:
    error = RefusedError(op, reason, advice)
    error.finding.notes = [Note(edge.source.end.head_span(), remark) for edge in others if edge.source.end is not op]
    return error


class Flow:
    def __init__(self, function: Op) -> None:
        region = function.regions[0]
        self.vertices = [Vertex(block.index, block, _terminator(function, block)) for block in region.blocks]
        self.dominance = Dominance(region)
        self.loops: list[Loop] = []
        by_name = {f"^{vertex.name}": vertex for vertex in self.vertices if vertex.label is not None}
        for vertex in self.vertices:
            if vertex.block is not None and not self.dominance.reaches(vertex.block):
                raise RefusedError(vertex.head(), f"no path reaches {vertex.title()}", "remove the block")
            for side, (name, passed) in enumerate(edges(vertex.end)):
                edge = Edge(vertex, side, by_name[name], passed)
                edge.is_back = self.dominates(edge.target, vertex)
                _check_edge(edge)

    def dominates(self, first: Vertex, second: Vertex) -> bool:
        return (
            first.block is not None and second.block is not None and self.dominance.dominates(first.block, second.block)
        )

    def unite_returns(self) -> Vertex | None:
        """Returns the one vertex that returns, if any does."""
        ends = [vertex for vertex in self.vertices if not vertex.leaving]
        if len(ends) <= 1:
            return ends[0] if ends else None
        self.vertices.append(Vertex(len(self.vertices), None, ends[-1].end))
        for vertex in ends:
            Edge(vertex, 0, self.vertices[-1], vertex.end.operands)
        return self.vertices[-1]

    def find_loops(self, advice: str) -> list[Vertex]:
        """Returns the vertices, each after all that lead to it other than by a back edge."""
        waiting = {vertex: sum([not edge.is_back for edge in vertex.entering]) for vertex in self.vertices}
        order = self.vertices[:1]
        for vertex in order:
            for edge in [edge for edge in vertex.leaving if not edge.is_back]:
                waiting[edge.target] -= 1
                order += [] if waiting[edge.target] else [edge.target]
        if len(order) < len(self.vertices):
            raise self._irreducible(advice)
        for header in order:
            if header.loop is None and any(edge.is_back for edge in header.entering):
                self.loops.append(Loop(header, loop_members(header)))
                for member in self.loops[-1].members:
                    member.loop = self.loops[-1]
        return order

    def _irreducible(self, advice: str) -> RefusedError:
        forward = [[edge.target.number for edge in vertex.leaving if not edge.is_back] for vertex in self.vertices]
        cycle = [self.vertices[number] for number in strong_components(forward)[0]]
        entries = [
            edge for vertex in cycle for edge in vertex.entering if edge.source not in cycle and not edge.is_back
        ]
        reason = "this enters a loop that has another entry, so the control flow is irreducible"
        return refusal(entries[-1].source.end, reason, advice, entries, "the other entry")

    def arms(self, order: list[Vertex], advice: str) -> dict[Vertex, Arm]:
        """How each vertex outside the loops, and each of their headers, is reached. A loop counts as one block."""
        found: dict[Vertex, Arm] = {order[0]: Arm([], None)}
        for vertex in order[1:]:
            if vertex.loop is None or vertex.loop.header is vertex:
                found[vertex] = _paired(vertex, _arms_into(vertex, found), advice)
        return found


def _terminator(function: Op, block: Block) -> Op:
    if not block.ops or block.ops[-1].effect() not in (Effect.BRANCH, Effect.RETURN):
        reason = "this block does not end in a branch or a return"
        raise RefusedError(block.ops[-1] if block.ops else block.label or function, reason)
    for op in block.ops[:-1]:
        if op.syntax.successors or op.spec.terminator:
            raise RefusedError(op, "this ends its block, but other ops follow it")
    if block.ops[-1].get("flag") is not None:
        raise RefusedError(block.ops[-1], "a split must have two sides", "write this as a chain of `cf.cond_br`")
    return block.ops[-1]


def _check_edge(edge: Edge) -> None:
    block, end = edge.target.block, edge.source.end
    if edge.side > 0 and end.operand("condition") is None:
        raise RefusedError(end, "this branch has two sides, but no condition")
    if edge.target.number == 0:
        raise RefusedError(end, "nothing may branch to the entry block")
    if block is not None and len(edge.passed) != len(block.arguments()):
        counts = f"{len(edge.passed)} values to {edge.target.title()}, which takes {len(block.arguments())}"
        raise RefusedError(end, f"this passes {counts}")


def loop_members(header: Vertex) -> list[Vertex]:
    members = {header: None}
    pending = [edge.source for edge in header.entering if edge.is_back]
    while pending:
        vertex = pending.pop()
        if vertex not in members:
            members[vertex] = None
            pending += [edge.source for edge in vertex.entering]
    return list(members)


def _arms_into(vertex: Vertex, known: dict[Vertex, Arm]) -> list[Arm]:
    arms: dict[object, Arm] = {}
    for edge in [edge for edge in vertex.entering if not edge.is_back]:
        source = edge.source
        if source.loop is not None:
            arms.setdefault(source.loop, Arm([], known[source.loop.header].choice)).edges.append(edge)
        else:
            choice = known[source].choice
            arms[edge] = Arm([edge], Choice(source, edge.side, choice) if len(source.leaving) > 1 else choice)
    return list(arms.values())


def _paired(vertex: Vertex, arms: list[Arm], advice: str) -> Arm:
    """Unites the two sides of the innermost splits until one arm is left."""
    unpaired: dict[Vertex | None, Arm] = {}
    for arm in arms:
        choice = arm.choice
        other = unpaired.pop(None if choice is None else choice.split, None)
        if other is None or choice is None:
            unpaired[None if choice is None else choice.split] = arm
        else:
            arms.append(Arm(other.edges + arm.edges, choice.earlier))
            arms[-1].split, arms[-1].sides = choice.split, [other, arm] if choice.side else [arm, other]
    if len(unpaired) > 1:
        reason = f"the paths that meet at {vertex.title()} are not the two sides of one split, so the flow is irregular"
        raise refusal(vertex.head(), reason, advice, vertex.entering, "one comes from here")
    return arms[-1]
