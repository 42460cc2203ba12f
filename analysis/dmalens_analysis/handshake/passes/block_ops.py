"""Lowers the ops inside a block: constants, calls, and loads and stores with the memories that they go to."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.edit.text import location_of, written
from dmalens_analysis.handshake.passes.lowerable import ACCESSES
from dmalens_parser import affine
from dmalens_parser.applied import Applied, application, subscripts
from dmalens_parser.attributes import AliasAttr
from dmalens_parser.dialects.handshake.ops import PREFIX
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import ShapedType
from dmalens_parser.walks import name_of

_ARITH: Final = {affine.SUM: "addi", affine.PRODUCT: "muli", affine.FLOORDIV: "floordivsi", affine.CEILDIV: "ceildivsi"}


class Memory:
    """The ports of one memref, in program order."""

    def __init__(self, value: Value, found: ShapedType, name: str) -> None:
        self.value = value
        self.type = found
        self.name = name
        self.loads: dict[Op, str] = {}  # each with its address
        self.stores: dict[Op, str] = {}  # each with its data and address
        self.positions: dict[Op, int] = {}  # among the loads, or among the stores

    def result(self, number: int) -> str:
        return self.name if len(self.stores) == 1 and not self.loads else f"{self.name}#{number}"

    def done(self, access: Op) -> str:
        return self.result(len(self.loads) + (len(self.stores) if access in self.loads else 0) + self.positions[access])

    def op(self, prefix: str, number: int) -> str:
        loads, stores, element = len(self.loads), len(self.stores), self.type.element.text
        results = [element] * loads + ["none"] * (stores + loads)
        head = "" if not results else f"{self.name} = " if len(results) == 1 else f"{self.name}:{len(results)} = "
        ports, operands = f"[ld = {loads}, st = {stores}]", ", ".join([*self.stores.values(), *self.loads.values()])
        types = f"({', '.join([element, 'index'] * stores + ['index'] * loads)}) -> ({', '.join(results)})"
        if self.value.is_result:
            attributes = f"{{id = {number} : i32, lsq = false}}"
            return f"{head}{prefix}memory{ports} ({operands}) {attributes} : {self.type.text}, {types}"
        memref = f"({name_of(self.value)} : {self.type.text})"
        return f"{head}{prefix}extmemory{ports} {memref} ({operands}) {{id = {number} : i32}} : {types}"


class Context:
    """What the blocks of one function share."""

    def __init__(self, editor: Editor, function: Op, from_sources: bool) -> None:
        self.editor = editor
        self.names = Names(function)
        self.prefix = PREFIX if function.syntax.generic else ""
        self.from_sources = from_sources
        self.memories: dict[Value | None, Memory] = {}
        ops = function.descendants()
        for value in function.regions[0].blocks[0].arguments() + [value for op in ops for value in op.results]:
            found, name = memref_type(value), value.definition.name
            if found is not None:
                self.memories[value] = Memory(
                    value, found, name if value.is_result else self.names.fresh(name, "ports")
                )
        for op in [op for op in ops if op.spec.name in ACCESSES]:
            self._add_port(op, self.memories[op.operand("memref")])

    def _add_port(self, op: Op, memory: Memory) -> None:
        stores = op.spec.role is Role.STORE
        ports, stem = memory.stores if stores else memory.loads, memory.value.definition.name
        port = f"{'st' if stores else 'ld'}{len(ports)}"
        memory.positions[op] = len(ports)
        ports[op] = ", ".join([self.names.fresh(stem, f"{port}_{part}") for part in ["data"] * stores + ["addr"]])

    def place_memories(self) -> list[str]:
        """Each allocation becomes its memory, or goes if it is unused. Returns the memories of the arguments."""
        lines: list[str] = []
        for number, memory in enumerate(self.memories.values()):
            owner = memory.value.owner
            if not memory.value.is_result:
                lines.append(memory.op(self.prefix, number))
            elif memory.positions:
                self.editor.replace(owner, [memory.op(self.prefix, number) + location_of(owner)])
            else:
                self.editor.remove(owner)
        return lines


class BlockWriter:
    def __init__(self, context: Context, control: str, local: dict[Value, str]) -> None:
        """`local` names this block's copy of each value that is defined in another."""
        self.control = control
        self.lines: list[str] = []
        self._context = context
        self._prefix = context.prefix
        self._local = local
        self._done: list[str] = []
        self._last_store: dict[Memory, list[str]] = {}  # done tokens, which a later access must wait for
        self._loads_since: dict[Memory, list[str]] = {}

    def name(self, value: Value | None) -> str:
        assert value is not None
        return self._local.get(value) or name_of(value)

    def define(self, stem: str, suffix: str, text: str) -> str:
        name = self._context.names.fresh(stem, suffix)
        self.lines.append(f"{name} = {text}")
        return name

    def take_lines(self, op: Op) -> list[str]:
        lines, self.lines = self.lines, []
        return [line + location_of(op) for line in lines]

    def lower(self, op: Op) -> None:
        if op.effect() is Effect.CONSTANT:
            self._constant(op)
        elif op.effect() is Effect.CALL:
            self._call(op)
        elif op.spec.name in ACCESSES:
            self._access(op, self._context.memories[op.operand("memref")])
        elif op.spec.name == "affine.apply":
            address = self._address(op, application(op))
            self.lines += [f"{name_of(value)} = {self._prefix}br {address} : index" for value in op.results]
        elif op.spec.role is not Role.FREE:
            self._context.editor.substitute([op], self._local)
            if op.spec.role is not Role.ALLOCATE or op.results:
                return
        self._context.editor.replace(op, self.take_lines(op))

    def finish(self) -> str:
        """Returns the control that leaves the block, once all its accesses and calls are done."""
        return self._after(self._done, "done")

    def _after(self, tokens: list[str], suffix: str) -> str:
        if not tokens:
            return self.control
        types = ", ".join(["none"] * (len(tokens) + 1))
        return self.define(self.control, suffix, f"{self._prefix}join {', '.join([self.control, *tokens])} : {types}")

    def constant(self, value: str, found: str) -> str:
        """Returns the text of the op, without its result."""
        trigger = self.define("%tick", "", f"{self._prefix}source") if self._context.from_sources else self.control
        return f"{self._prefix}constant {trigger} {{value = {value}}} : {found}"

    def _constant(self, op: Op) -> None:
        attr = op.get("value")
        for result in op.results:
            found = result.type()
            if attr is None or (found is None and isinstance(attr, AliasAttr)):
                raise RefusedError(op, "the value and the type of this constant must be written out")
            value = written(op, attr.start, attr.end)
            text = found.text if found is not None else "f64" if "." in value else "i64"
            is_typed = value in ("true", "false") or isinstance(attr, AliasAttr)
            constant = self.constant(value if is_typed else f"{value} : {text}", text)
            self.lines.append(f"{name_of(result)} = {constant}")

    def _call(self, op: Op) -> None:
        syntax, names, callee = op.syntax, self._context.names, op.symbol("callee")
        assert callee is not None
        results = [written(op, one.start, one.end) + f":{one.count}" * (one.count > 1) for one in syntax.results]
        results = results or [names.fresh("%unused") for _ in syntax.result_types]
        self._done.append(names.fresh(self.control, "call"))
        operands = ", ".join([*[self.name(value) for value in op.operands], self.control])
        inputs = ", ".join([*[use.type.text for use in syntax.uses if use.type is not None], "none"])
        outputs = ", ".join([*[found.text for found in syntax.result_types], "none"])
        instance = f"{self._prefix}instance {written(op, callee.start, callee.end)}({operands})"
        self.lines.append(f"{', '.join([*results, self._done[-1]])} = {instance} : ({inputs}) -> ({outputs})")

    def _access(self, op: Op, memory: Memory) -> None:
        address, types = self._address(op, subscripts(op)), f"index, {memory.type.element.text}"
        earlier, done = self._last_store.get(memory, []), memory.done(op)
        self._done.append(done)
        if op in memory.stores:
            # Those loads have waited for the store before them.
            control = self._after(self._loads_since.pop(memory, earlier), "store")
            self._last_store[memory] = [done]
            data = self.name(op.operand("value"))
            self.lines.append(f"{memory.stores[op]} = {self._prefix}store [{address}] {data}, {control} : {types}")
        else:
            control = self._after(earlier, "load")
            self._loads_since.setdefault(memory, []).append(done)
            result = name_of(op.results[0]) if op.results else self._context.names.fresh("%unused")
            data = memory.result(memory.positions[op])
            self.lines.append(
                f"{result}, {memory.loads[op]} = {self._prefix}load [{address}] {data}, {control} : {types}"
            )

    def _address(self, op: Op, applied: Applied | None) -> str:
        if applied is None or len(applied.map.results) != 1:
            raise RefusedError(op, "this must give exactly one index")
        return self._expression(applied.map.results[0], [self.name(value) for value in applied.operands])

    def _expression(self, expr: affine.Expr, inputs: list[str]) -> str:
        if expr.kind == affine.INPUT:
            return inputs[expr.value]
        if expr.kind == affine.CONSTANT:
            return self.define("%index", "", self.constant(f"{expr.value} : index", "index"))
        left, right = self._expression(expr.parts[0], inputs), self._expression(expr.parts[1], inputs)
        if expr.kind != affine.MOD:
            return self._arith(_ARITH[expr.kind], left, right)
        return self._arith("subi", left, self._arith("muli", self._arith("floordivsi", left, right), right))

    def _arith(self, name: str, left: str, right: str) -> str:
        return self.define("%index", "", f"arith.{name} {left}, {right} : index")
