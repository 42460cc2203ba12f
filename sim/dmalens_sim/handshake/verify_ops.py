"""Verifies one op of a circuit on its own. Each check gives the op's first flaw."""

import re
from typing import Final

from dmalens_parser.attributes import ArrayAttr, IntAttr, StringAttr, TextAttr, TypeAttr
from dmalens_parser.dialects.handshake.types import BOOLEAN, NONE, tuple_elements
from dmalens_parser.ir import Note, Op
from dmalens_parser.layouts import resolve_type
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.types import ShapedType, Type
from dmalens_parser.walks import name_of
from dmalens_sim.handshake.flaws import Flaw, Topic
from dmalens_sim.handshake.graph import (
    FORKS,
    MEMORIES,
    MERGES,
    differ,
    kind_of,
    memory_ports,
    port_counts,
    result_types,
    type_of,
)
from dmalens_sim.model.hazards import counted

_ANY: Final = -1
_INTEGER: Final = re.compile(r"[su]?i\d+")
_I64: Final = Type("i64", 64)
_F64: Final = Type("f64", 64)

# The least operands, whether there may be more, and the results.
_ARITIES: Final = {
    "fork": (1, False, _ANY),
    "lazy_fork": (1, False, _ANY),
    "merge": (1, True, 1),
    "control_merge": (1, True, 2),
    "mux": (2, True, 1),
    "br": (1, False, 1),
    "cond_br": (2, False, 2),
    "join": (1, True, 1),
    "buffer": (1, False, 1),
    "constant": (1, False, 1),
    "source": (0, False, 1),
    "never": (0, False, 1),
    "sink": (1, False, 0),
    "pack": (0, True, 1),
    "unpack": (1, False, _ANY),
    "load": (3, True, _ANY),
    "store": (3, True, _ANY),
    "extmemory": (1, True, _ANY),
}


def op_flaw(op: Op) -> Flaw | None:
    kind = kind_of(op)
    return _check_arity(op, kind) or _check_uses(op) or _check_kind(op, kind)


def _check_arity(op: Op, kind: str) -> Flaw | None:
    least, takes_more, results = _ARITIES.get(kind, (0, True, _ANY))
    name, count, made = f"`{op.syntax.name}`", len(op.operands), len(result_types(op))
    if kind in ("sync", "load", "store"):
        results = count if kind == "sync" else count - 1
    if count < least and takes_more:
        what = "address" if least == 3 else "memref" if kind == "extmemory" else "data operand"
        message = f"{name} needs at least one {what}"
    elif count != least and not takes_more:
        message = f"{name} takes {counted(least, 'operand')}, not {count}"
    elif results not in (_ANY, made):
        message = f"{name} has {counted(results, 'result')} here, not {made}"
    elif kind in FORKS and made == 0:
        message = f"{name} needs at least one result"
    else:
        return None
    return Flaw(Topic.STRUCTURE, op.head_span(), message)


def _check_uses(op: Op) -> Flaw | None:
    for slot, use in enumerate(op.syntax.uses):
        # The custom form of `arith.select` may leave out the type of its condition.
        is_written = op.syntax.generic or bool(kind_of(op)) or use is not op.get("condition")
        flaw = _expect(op, slot, use.type if is_written else None)
        if flaw is not None:
            return flaw
    return None


def _expect(op: Op, slot: int, wanted: Type | None) -> Flaw | None:
    value = op.operands[slot]
    found = type_of(value)
    if value is None or found is None or wanted is None or not differ(op, found, wanted):
        return None
    message = f"`{name_of(value)}` carries `{found.text}`, but this `{op.syntax.name}` takes `{wanted.text}` here"
    return Flaw(Topic.TYPE, op.span_of(op.syntax.uses[slot]), message, note=Note(value.span(), "defined here"))


def _check_kind(op: Op, kind: str) -> Flaw | None:
    if kind == "pack" or kind == "unpack":
        return _check_tuple(op, kind)
    if kind in MEMORIES:
        return _check_memory(op, kind)
    flaw = _check_generic_types(op, kind) if op.syntax.generic else None
    if flaw is not None:
        return flaw
    if kind == "mux":
        return _check_selector(op, "selector", op.syntax.uses[0].type, len(op.operands) - 1)
    if kind == "control_merge":
        return _check_selector(op, "index", op.syntax.result_types[1], len(op.operands))
    return _check_buffer(op) if kind == "buffer" else _check_constant(op) if kind == "constant" else None


def _check_generic_types(op: Op, kind: str) -> Flaw | None:
    """Returns what the custom form cannot get wrong, as it writes each type once."""
    results, count = op.syntax.result_types, len(op.operands)
    pairs: list[tuple[int, Type]] = []
    if kind in FORKS or kind in ("br", "buffer"):
        pairs = [(0, result) for result in results]
    elif kind in MERGES or kind == "mux":
        pairs = [(slot, results[0]) for slot in range(int(kind == "mux"), count)]
    elif kind == "cond_br":
        pairs = [(0, BOOLEAN), (1, results[0]), (1, results[1])]
    elif kind == "sync":
        pairs = list(enumerate(results))
    elif kind == "constant":
        pairs = [(0, NONE)]
    elif kind == "load" or kind == "store":
        pairs = list(enumerate([*results[1:], results[0], NONE]))
    elif kind == "join" and differ(op, results[0], NONE):
        return Flaw(Topic.TYPE, op.head_span(), f"a join gives `none`, not `{results[0].text}`")
    flaws = [flaw for flaw in [_expect(op, slot, wanted) for slot, wanted in pairs] if flaw is not None]
    return flaws[0] if flaws else None


def _check_tuple(op: Op, kind: str) -> Flaw | None:
    packs = kind == "pack"
    whole = resolve_type(op, op.syntax.result_types[0] if packs else op.syntax.uses[0].type)
    elements = tuple_elements(whole)
    if whole is None:
        return None
    if elements is None:
        return Flaw(Topic.TYPE, op.head_span(), f"`{op.syntax.name}` needs a tuple type, not `{whole.text}`")
    parts = [type_of(value) for value in op.operands] if packs else list[Type | None](result_types(op))
    count = len(parts) if packs else len(op.results) or len(parts)
    noun = "operand" if packs else "result"
    if count != len(elements):
        message = f"`{whole.text}` has {counted(len(elements), 'element')}, but there are {counted(count, noun)}"
        return Flaw(Topic.TYPE, op.head_span(), message.replace("are 1 ", "is 1 "))
    for index, part in enumerate(parts):
        if part is not None and differ(op, part, elements[index]):
            message = f"{noun} {index} is `{part.text}`, but that element of `{whole.text}` is `{elements[index].text}`"
            return Flaw(Topic.TYPE, op.head_span(), message)
    return None


def _check_selector(op: Op, role: str, written: Type | None, inputs: int) -> Flaw | None:
    found, needed = resolve_type(op, written), (inputs - 1).bit_length()
    span = op.span_of(op.syntax.uses[0]) if role == "selector" else op.head_span()
    advice = f"use `index`, or `i{max(needed, 1)}` or wider"
    if found is None or found.text == "index":
        return None
    if not _INTEGER.fullmatch(found.text):
        return Flaw(Topic.SELECTOR, span, f"the {role} is `{found.text}`, which cannot number an input", advice)
    if found.bits < needed:
        message = f"an `{found.text}` {role} can number {counted(1 << found.bits, 'input')}, but there are {inputs}"
        return Flaw(Topic.SELECTOR, span, message, advice)
    return None


def _missing(op: Op, topic: Topic, examples: list[str]) -> Flaw | None:
    for example in examples:
        name = example.partition(" ")[0]
        if op.get(name) is None:
            return Flaw(topic, op.head_span(), f"this `{op.syntax.name}` lacks `{name}`", f"add `{example}`")
    return None


def _check_buffer(op: Op) -> Flaw | None:
    slots, written, size = op.integer("slots"), op.get("initValues"), op.get("slots")
    if size is None or op.get("bufferType") is None:
        return _missing(op, Topic.BUFFER, ["slots = 1 : i32", "bufferType = #handshake<buffer_type_enum seq>"])
    if slots is not None and slots < 1:
        return Flaw(Topic.BUFFER, op.span_of(size), f"a buffer needs at least 1 slot, not {slots}")
    values = resolve_alias(op, written)
    if written is None or values is None or slots is None:
        return None
    span = op.span_of(written)
    if op.string("bufferType") == "fifo":
        return Flaw(Topic.BUFFER, span, "a `fifo` buffer cannot have initial values", "make it `seq`")
    items = [resolve_alias(op, item) for item in values.items] if isinstance(values, ArrayAttr) else [values]
    if not isinstance(values, ArrayAttr) or any(not isinstance(i, IntAttr) or differ(op, i.type, _I64) for i in items):
        return Flaw(Topic.BUFFER, span, "initial values are a list of `i64` integers, whatever the buffer carries")
    if len(items) != slots:
        message = f"a buffer of {counted(slots, 'slot')} needs {counted(slots, 'initial value')}, not {len(items)}"
        return Flaw(Topic.BUFFER, span, message, "for room that starts empty, add a second buffer")
    return None


def _check_constant(op: Op) -> Flaw | None:
    written, result = op.get("value"), op.syntax.result_types[0]
    if written is None:
        return _missing(op, Topic.STRUCTURE, [f"value = 0 : {result.text}"])
    value, found = resolve_alias(op, written), None
    if isinstance(value, IntAttr):
        found = value.type or _I64
    elif isinstance(value, TextAttr):
        found = value.type or (_F64 if value.text.lstrip("- ")[:1].isdigit() else None)
    elif isinstance(value, StringAttr) and not op.syntax.text[value.end :].lstrip().startswith(":"):
        found = NONE
    if found is None or not differ(op, found, result):
        return None
    message = f"the value is `{found.text}`, but the constant gives `{result.text}`"
    return Flaw(Topic.TYPE, op.span_of(written), message, f"write `: {result.text}` after the value")


def storage_type(op: Op) -> Type | None:
    if kind_of(op) == "extmemory":
        return resolve_type(op, op.syntax.uses[0].type)
    written = resolve_alias(op, op.get("memRefType"))
    return resolve_type(op, written.type) if isinstance(written, TypeAttr) else None


def _check_memory(op: Op, kind: str) -> Flaw | None:
    required = ["ldCount = 0 : i32", "stCount = 0 : i32", "id = 0 : i32"]
    owns = kind == "memory"
    flaw = _missing(op, Topic.MEMORY, [*required, "lsq = false", "memRefType = memref<1xi32>"] if owns else required)
    found = storage_type(op)
    if flaw is not None or found is None:
        return flaw
    if not isinstance(found, ShapedType) or found.kind != "memref":
        return Flaw(Topic.MEMORY, op.head_span(), f"a memory holds a memref, not `{found.text}`")
    if owns and found.element_count() is None:
        return Flaw(Topic.MEMORY, op.head_span(), f"a memory needs a static size, which `{found.text}` lacks")
    if len(found.shape or []) != 1:
        message = f"a memory has one dimension, but `{found.text}` has {len(found.shape or [])}"
        flaw = Flaw(Topic.MEMORY, op.head_span(), message, "flatten it, and compute the address")
    flaw = flaw or _check_port_counts(op, owns) or _check_port_types(op, found.element)
    if flaw is not None:
        flaw.is_rejected = owns
    return flaw


def _check_port_counts(op: Op, owns: bool) -> Flaw | None:
    loads, stores = port_counts(op)
    ports = f"a memory with {counted(loads, 'load')} and {counted(stores, 'store')}"
    operands, results = len(op.operands) - int(not owns), len(op.syntax.result_types)
    if operands != 2 * stores + loads:
        message = f"{ports} takes {counted(2 * stores + loads, 'operand')}, not {operands}"
        return Flaw(
            Topic.MEMORY, op.head_span(), message, "list data and address of each store, then each load's address"
        )
    if results != 2 * loads + stores:
        message = f"{ports} has {counted(2 * loads + stores, 'result')}, not {results}"
        advice = "they are the data of each load, then a `none` for each store, then one for each load"
        return Flaw(Topic.MEMORY, op.head_span(), message, advice)
    return None


def _check_port_types(op: Op, element: Type) -> Flaw | None:
    uses, results, stores = op.syntax.uses, op.syntax.result_types, port_counts(op)[1]
    ports = memory_ports(op)
    for number, (inputs, outputs) in enumerate(ports):
        port = f"store {number}" if number < stores else f"load {number - stores}"
        data = uses[inputs[0]].type if number < stores else results[outputs[0]]
        for role, found, wanted, why in (
            ("data", data, element, "the memory holds"),
            ("address", uses[inputs[-1]].type, uses[ports[0][0][-1]].type, "that of the first port is"),
            ("done token", results[outputs[-1]], NONE, "it must be"),
        ):
            if found is not None and wanted is not None and differ(op, found, wanted):
                message = f"the {role} of {port} is `{found.text}`, but {why} `{wanted.text}`"
                return Flaw(Topic.MEMORY, op.head_span(), message)
    return None
