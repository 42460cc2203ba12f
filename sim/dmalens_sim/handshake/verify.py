"""Verifies a circuit as a whole, and against the circuits that it instantiates."""

from dmalens_parser.attributes import ArrayAttr, StringAttr
from dmalens_parser.dialects.handshake.ops import FUNC
from dmalens_parser.ir import Note, Op
from dmalens_parser.spec import UNKNOWN, Effect
from dmalens_parser.symbols import resolve_alias, symbol_name, symbol_span
from dmalens_parser.types import Type
from dmalens_sim.handshake.flaws import Flaw, Topic
from dmalens_sim.handshake.graph import Circuit, callee_of, differ, is_memref, kind_of, signature_of, type_of
from dmalens_sim.handshake.verify_ops import op_flaw
from dmalens_sim.model.hazards import counted


def circuit_flaws(circuit: Circuit) -> list[Flaw]:
    """Returns the flaws that can be told without looking outside the circuit."""
    found = [op_flaw(op) for op in circuit.ops if op.syntax.fault is None and not op.syntax.guessed]
    found += [_check_names(circuit.op, "argNames"), _check_names(circuit.op, "resNames")]
    if circuit.is_readable:
        found.append(_check_entry(circuit))
        # What is returned is judged by its written types, which must be right first.
        found.append(_check_structure(circuit) or (None if any(found) else _check_return(circuit)))
        found += list[Flaw | None](_check_memrefs(circuit))
    return [flaw for flaw in found if flaw is not None]


def placement_flaw(op: Op) -> Flaw | None:
    """Another dialect's op may be a dataflow region too."""
    around = op.parent
    if kind_of(op) in ("", "func", "esi_instance") or around is None or around.spec is FUNC:
        return None
    if around.spec is UNKNOWN or around.syntax.fault is not None or around.syntax.name == "func":
        return None
    place = f"a `{around.syntax.name}`" if around.syntax.name else "the file"
    message = f"`{op.syntax.name}` belongs directly in a `handshake.func`, not in {place}"
    return Flaw(Topic.STRUCTURE, op.name_span(), message)


def _check_structure(circuit: Circuit) -> Flaw | None:
    function, ops = circuit.op, circuit.ops
    labels = [block.label for block in function.regions[0].blocks[1:] if block.label is not None]
    if labels:
        return Flaw(Topic.STRUCTURE, labels[0].name_span(), "a circuit has only one block", "run `remove-blocks`")
    for op in ops:
        if op.spec.terminator and kind_of(op) != "return":
            return Flaw(Topic.STRUCTURE, op.name_span(), f"`{op.syntax.name}` cannot end a circuit", "use `return`")
        if op.spec.terminator and op is not ops[-1]:
            return Flaw(Topic.STRUCTURE, op.name_span(), "the return must be the last op of its circuit")
    if not ops or (ops[-1].effect() is not Effect.RETURN and ops[-1].spec is not UNKNOWN):
        return Flaw(Topic.STRUCTURE, symbol_span(function), "this circuit does not end with a `return`")
    return None


def _check_names(function: Op, key: str) -> Flaw | None:
    written, signature = function.get(key), signature_of(function)
    names = resolve_alias(function, written)
    if written is None or names is None or signature is None:
        return None
    span = function.span_of(written)
    items = [resolve_alias(function, item) for item in names.items] if isinstance(names, ArrayAttr) else [names]
    if not isinstance(names, ArrayAttr) or not all(isinstance(item, StringAttr) for item in items):
        return Flaw(Topic.SIGNATURE, span, f"`{key}` must be a list of strings")
    noun, count = ("argument", len(signature.inputs)) if key == "argNames" else ("result", len(signature.results))
    if len(items) != count:
        message = f"`{key}` has {counted(len(items), 'name')}, but the circuit has {counted(count, noun)}"
        return Flaw(Topic.SIGNATURE, span, message)
    return None


def _compare(op: Op, noun: str, given: list[Type | None], wanted: list[Type], function: Op, verb: str) -> Flaw | None:
    name, note = f"`@{symbol_name(function)}`", Note(symbol_span(function), "declared here")
    if len(given) != len(wanted):
        message = f"this `{op.syntax.name}` has {counted(len(given), noun)}, but {name} {verb} {len(wanted)}"
        return Flaw(Topic.SIGNATURE, op.head_span(), message, note=note)
    for index, found in enumerate(given):
        if found is not None and differ(op, found, wanted[index]):
            span = op.span_of(op.syntax.uses[index]) if noun == "operand" else op.head_span()
            message = f"{noun} {index} is `{found.text}`, but {name} {verb} `{wanted[index].text}` there"
            return Flaw(Topic.SIGNATURE, span, message, note=note)
    return None


def _check_entry(circuit: Circuit) -> Flaw | None:
    function, signature = circuit.op, signature_of(circuit.op)
    if signature is None:
        return None
    label = function.regions[0].blocks[0].label or function
    return _compare(
        label, "argument", [value.type() for value in circuit.arguments], signature.inputs, function, "takes"
    )


def _check_return(circuit: Circuit) -> Flaw | None:
    end, signature = circuit.ops[-1], signature_of(circuit.op)
    if signature is None or kind_of(end) != "return":
        return None
    return _compare(
        end, "operand", [type_of(value) for value in end.operands], signature.results, circuit.op, "returns"
    )


def _check_memrefs(circuit: Circuit) -> list[Flaw]:
    flaws: list[Flaw] = []
    for value in circuit.arguments:
        if is_memref(circuit.op, value.type()) and all(kind_of(op) != "extmemory" for op, _ in circuit.uses[value]):
            message = f"no `extmemory` uses the memref `{value.definition.name}`"
            advice = "give it one, with `[ld = 0, st = 0]` if nothing reads or writes it"
            flaws.append(Flaw(Topic.MEMORY, value.span(), message, advice))
    return flaws


def instance_flaw(op: Op) -> Flaw | None:
    """A name that nothing defines is another rule's to report."""
    callee, symbol = callee_of(op), op.symbol("module")
    if op.syntax.fault is not None:
        return None
    if symbol is None:
        return Flaw(Topic.SIGNATURE, op.head_span(), "this instance names no circuit", "add `module = @name`")
    if callee is None or callee.syntax.fault is not None:
        return None
    if callee.spec is not FUNC:
        message = f"`@{symbol.name}` is a `{callee.syntax.name}`, not a `handshake.func`"
        advice = "run `lower-cf-to-handshake`" if callee.spec.effect is Effect.FUNCTION else ""
        return Flaw(Topic.SIGNATURE, op.span_of(symbol), message, advice, Note(symbol_span(callee), "declared here"))
    signature = signature_of(callee)
    if signature is None:
        return None
    operands, results = [use.type for use in op.syntax.uses], list[Type | None](op.syntax.result_types)
    if kind_of(op) == "esi_instance":
        operands, results = [None for _ in operands[2:]], [None for _ in results]
    taken = _compare(op, "operand", operands, signature.inputs, callee, "takes")
    return taken or _compare(op, "result", results, signature.results, callee, "returns")
