"""A circuit that ops can be taken out of. Only when all is decided does it become edits of the text."""

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.text import location_of, written
from dmalens_analysis.handshake.fixes.circuits import written_prefix
from dmalens_parser.ir import Op, Value
from dmalens_parser.syntax import Definition
from dmalens_parser.walks import name_of
from dmalens_sim.handshake.graph import Circuit, kind_of


class Netlist:
    """Sinks are left out: a value that only they take has no users."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.keeps_sinks = circuit.is_materialized
        self.kinds = {op: kind_of(op) for op in circuit.ops if kind_of(op) != "sink"}  # of the ops that remain
        self.results = {op: list(op.results) for op in self.kinds}
        self.owners = {value: value.owner for value in circuit.values if value.is_result}
        self.users = {value: [op for op, _ in uses if kind_of(op) != "sink"] for value, uses in circuit.uses.items()}
        self._replaced: dict[Value, Value] = {}

    def current(self, value: Value) -> Value:
        while value in self._replaced:
            value = self._replaced[value]
        return value

    def operands(self, op: Op) -> list[Value]:
        return [self.current(value) for value in op.operands if value is not None]

    def maker(self, value: Value) -> str:
        """Returns the kind of op that gives it."""
        return self.kinds.get(self.owners[value], "") if value in self.owners else ""

    def remove(self, op: Op) -> None:
        for value in self.operands(op):
            self.users[value].remove(op)
        del self.kinds[op]

    def bypass(self, op: Op, source: Value) -> bool:
        """The users of its results take `source` instead. False for an op that feeds itself."""
        if source in self.results[op]:
            return False
        self.remove(op)
        for result in self.results[op]:
            self._replaced[result] = source
            self.users[source] += self.users[result]
        return True

    def write(self, editor: Editor) -> None:
        circuit = self.circuit
        names = {value: name_of(value) for value in circuit.arguments}
        heads = {op: _name_results(self.results[op], names) for op in self.kinds}
        changed = {value: names[self.current(value)] for value in circuit.values if self.current(value) in names}
        changed = {value: name for value, name in changed.items() if name != name_of(value)}
        for op in circuit.ops:
            if op in self.kinds and self.results[op] != op.results:
                editor.replace(op, [f"{heads[op]} = {self._reprinted(op, names)}{location_of(op)}"])
            elif op in self.kinds:
                editor.substitute([op, *op.descendants()], changed)
            elif kind_of(op) != "sink":
                editor.remove(op)
        self._write_sinks(editor, names)

    def _reprinted(self, op: Op, names: dict[Value, str]) -> str:
        """Returns a fork of another size, or a `control_merge` that has become a `merge`."""
        kind, found, attributes = self.kinds[op], op.syntax.result_types[0], op.syntax.dictionary
        prefix = "handshake." if "." in op.syntax.name else ""
        size = "" if kind == "merge" else f" [{len(self.results[op])}]"
        operands = ", ".join([names[value] for value in self.operands(op)])
        kept = "" if attributes is None else f" {written(op, attributes.start, attributes.end)}"
        return f"{prefix}{kind}{size} {operands}{kept} : {found.text}"

    def _write_sinks(self, editor: Editor, names: dict[Value, str]) -> None:
        """What has lost its last user gets a sink, in a circuit that has them. What has gained one loses its sink."""
        circuit = self.circuit
        sunk: set[Value] = set()
        for op in [op for op in circuit.ops if kind_of(op) == "sink"]:
            before, value = op.operands[0], self.operands(op)[0]
            is_needed = value in names and not self.users[value] and value not in sunk
            if not self.keeps_sinks or not is_needed:
                editor.remove(op)
            elif before is not None and names[value] != name_of(before):
                editor.substitute([op], {before: names[value]})
            sunk.add(value)
        for value, name in names.items():
            found = circuit.channel_type(value)
            is_orphan = bool(circuit.uses[value]) and not self.users[value] and value not in sunk
            if found is not None and is_orphan and self.keeps_sinks:
                line = f"{written_prefix(circuit)}sink {name} : {found.text}"
                if value in self.owners:
                    editor.after(self.owners[value], [line])
                else:
                    editor.before(circuit.ops[0], [line])


def _name_results(values: list[Value], names: dict[Value, str]) -> str:
    """Each keeps its name. Returns them as an op's head writes them."""
    groups: dict[Definition, list[Value]] = {}
    for value in values:
        groups.setdefault(value.definition, []).append(value)
    values[:] = [value for group in groups.values() for value in group]
    for definition, group in groups.items():
        for number, value in enumerate(group):
            names[value] = definition.name if len(group) == 1 else f"{definition.name}#{number}"
    return ", ".join([one.name if len(group) == 1 else f"{one.name}:{len(group)}" for one, group in groups.items()])
