"""A `handshake.func` as a graph: who uses each channel, and what it carries."""

import re
from typing import Final

from dmalens_parser.attributes import AliasAttr, ArrayAttr, TypeAttr, Use
from dmalens_parser.dialects.handshake.ops import FUNC, PREFIX
from dmalens_parser.dialects.handshake.types import tuple_elements
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import resolve_type
from dmalens_parser.symbols import resolve_alias, resolve_symbol
from dmalens_parser.types import FunctionType, ShapedType, Type

FORKS: Final = ("fork", "lazy_fork")
MERGES: Final = ("merge", "control_merge")
MEMORIES: Final = ("memory", "extmemory")

_ALIAS: Final = re.compile(r"![A-Za-z_][\w$-]*+(?![.<])")
_MAX_EXPANSIONS: Final = 200


def kind_of(op: Op) -> str:
    """Returns the name without its prefix, or "" for an op of another dialect."""
    name = op.spec.name
    return name[len(PREFIX) :] if name.startswith(PREFIX) else ""


def has_body(function: Op) -> bool:
    """The generic form gives a declaration an empty region."""
    return bool(function.regions) and (bool(function.regions[0].entries) or not function.syntax.generic)


def is_circuit(op: Op) -> bool:
    return op.spec is FUNC and has_body(op)


def callee_of(instance: Op) -> Op | None:
    symbol = instance.symbol("module")
    found = resolve_symbol(instance, symbol) if symbol is not None else []
    return found[0] if found else None


def signature_of(function: Op) -> FunctionType | None:
    written = resolve_alias(function, function.get("function_type"))
    return written.type if isinstance(written, TypeAttr) and isinstance(written.type, FunctionType) else None


def _spelling(user: Op, found: Type) -> str | None:
    text = found.text
    for _ in range(_MAX_EXPANSIONS):
        alias = _ALIAS.search(text)
        if alias is None:
            return "".join(text.split())
        attr = resolve_alias(user, AliasAttr(0, 0, alias[0]))
        if not isinstance(attr, TypeAttr):
            return None
        text = text[: alias.start()] + attr.type.text + text[alias.end() :]
    return None


def differ(user: Op, first: Type | None, second: Type | None) -> bool:
    """Returns whether the two are known to be different types."""
    if first is None or second is None or first.text == second.text:
        return False
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        # A layout or a memory space has several spellings.
        is_alike = first.kind == second.kind and first.shape == second.shape
        return not is_alike or differ(user, first.element, second.element)
    one, other = _spelling(user, first), _spelling(user, second)
    return one is not None and other is not None and one != other


def result_types(op: Op) -> list[Type]:
    """Returns the types of the op's results, the unnamed ones too."""
    if kind_of(op) == "unpack" and not op.syntax.generic and op.syntax.uses:
        return tuple_elements(resolve_type(op, op.syntax.uses[0].type)) or []
    return op.syntax.result_types


def type_of(value: Value | None) -> Type | None:
    if value is None:
        return None
    if value.is_result and kind_of(value.owner) == "unpack":
        types = result_types(value.owner)
        return types[value.index] if value.index < len(types) else None
    if value.is_result and value.owner.spec.results == "i1" and not value.owner.syntax.generic:
        # A comparison of vectors gives a vector.
        compared = resolve_type(value.owner, value.owner.syntax.uses[0].type) if value.owner.syntax.uses else None
        return None if compared is None or isinstance(compared, ShapedType) else value.type()
    return value.type()


def is_memref(user: Op, found: Type | None) -> bool:
    found = resolve_type(user, found)
    return isinstance(found, ShapedType) and found.kind == "memref"


def initial_count(op: Op) -> int:
    """Returns how many tokens a buffer holds at reset."""
    written = resolve_alias(op, op.get("initValues")) if kind_of(op) == "buffer" else None
    return len(written.items) if isinstance(written, ArrayAttr) else 0


def is_registered(op: Op) -> bool:
    """Returns whether no signal goes through it within a cycle."""
    kind = kind_of(op)
    return kind in MEMORIES or (kind == "buffer" and op.string("bufferType") == "seq")


def port_counts(memory: Op) -> tuple[int, int]:
    """Loads and stores."""
    return max(memory.integer("ldCount") or 0, 0), max(memory.integer("stCount") or 0, 0)


def memory_ports(memory: Op) -> list[tuple[list[int], list[int]]]:
    """Returns the positions of each port's operands and results, stores first."""
    loads, stores = port_counts(memory)
    first = 1 if kind_of(memory) == "extmemory" else 0
    writers = [([first + 2 * port, first + 2 * port + 1], [loads + port]) for port in range(stores)]
    return writers + [([first + 2 * stores + port], [port, loads + stores + port]) for port in range(loads)]


def parts_of(op: Op) -> list[tuple[list[int], list[int]]]:
    """Returns the operands and results of each part of a valid op that fires on its own."""
    kind, count = kind_of(op), len(op.operands)
    if kind in MEMORIES:
        return memory_ports(op)
    if kind == "load":
        return [([*range(count - 2), count - 1], list(range(1, count - 1))), ([count - 2], [0])]
    return [(list(range(count)), list(range(max(len(op.results), len(result_types(op))))))]


class Circuit:
    def __init__(self, function: Op) -> None:
        self.op = function
        blocks = function.regions[0].blocks
        self.arguments = blocks[0].arguments()
        self.ops = [op for block in blocks for op in block.ops]
        self.values = self.arguments + [value for op in self.ops for value in op.results]
        self.uses: dict[Value, list[tuple[Op, Use]]] = {value: [] for value in self.values}
        self.is_readable = function.syntax.fault is None and not function.unclosed
        for op in function.descendants():
            self.is_readable = self.is_readable and op.syntax.fault is None
            for use, value in zip(op.syntax.uses, op.operands):  # noqa: B905
                if value is None:
                    self.is_readable = self.is_readable and bool(op.regions)
                elif value in self.uses:
                    self.uses[value].append((op, use))
        # Before `materialize-forks-sinks`, a value stands for its own fork or sink.
        self.is_materialized = any(kind_of(op) in ("fork", "lazy_fork", "sink") for op in self.ops)

    def channel_type(self, value: Value) -> Type | None:
        """Returns the type of the tokens. That is None for a memref, and if no op says what it is."""
        found = type_of(value)
        for _, use in self.uses[value]:
            found = found or use.type
        return None if is_memref(self.op, found) else found

    def is_bare(self, value: Value) -> bool:
        """Returns whether the channel is used, and has a buffer at neither end."""
        return kind_of(value.owner) != "buffer" and any(kind_of(op) != "buffer" for op, _ in self.uses[value])
