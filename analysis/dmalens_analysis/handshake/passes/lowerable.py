"""Which functions are lowered together, and what in them has no place in a circuit."""

from typing import Final

from dmalens_analysis.edit.passes import PassCall, RefusedError
from dmalens_analysis.edit.rounds import targets_of
from dmalens_analysis.handshake.passes.running import is_plain_function
from dmalens_parser.attributes import SymbolAttr
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import UNKNOWN, Effect, Role
from dmalens_parser.symbols import resolve_symbol, symbol_name
from dmalens_parser.types import Type
from dmalens_sim.handshake.cycles import strong_components
from dmalens_sim.handshake.graph import differ, is_memref, kind_of, signature_of, type_of

ACCESSES: Final = ("memref.load", "memref.store", "affine.load", "affine.store")
_TO_BRANCHES: Final = "turn it into branches first, with mlir-opt's `-lower-affine -convert-scf-to-cf`"


def functions_to_lower(call: PassCall) -> list[Op]:
    """A circuit can call only a circuit, and only a circuit can call one. So callers and callees come along."""
    users = [op for op in call.document.ops() if op.syntax.symbols and kind_of(op) != "instance"]
    pairs = [(op, named) for op in users for name in op.syntax.symbols for named in resolve_symbol(op, name)[:1]]
    related: dict[Op | None, list[Op | None]] = {}
    for user, named in [(user, named) for user, named in pairs if is_plain_function(named)]:
        related.setdefault(named, []).append(user.enclosing(Effect.FUNCTION))
        related.setdefault(user.enclosing(Effect.FUNCTION), []).append(named)
    chosen = targets_of(call, is_plain_function)
    numbers = {function: number for number, function in enumerate(chosen)}
    for function in chosen:
        for other in related.get(function, []):
            if other is not None and other not in numbers and is_plain_function(other):
                numbers[other] = len(chosen)
                chosen.append(other)
    _check_calls([(user, named) for user, named in pairs if named in numbers], numbers)
    return chosen


def _check_calls(calls: list[tuple[Op, Op]], numbers: dict[Op, int]) -> None:
    callees: list[list[int]] = [[] for _ in numbers]
    for user, named in calls:
        caller = user.enclosing(Effect.FUNCTION)
        if caller is None or caller not in numbers or user.effect() is not Effect.CALL:
            raise RefusedError(user, f"this needs `@{symbol_name(named)}` to stay a `func.func`")
        callees[numbers[caller]].append(numbers[named])
    for cycle in strong_components(callees):
        for user, named in calls:
            caller = user.enclosing(Effect.FUNCTION)
            if numbers[named] in cycle and caller is not None and numbers[caller] in cycle:
                raise RefusedError(user, "this call recurses, and a circuit cannot hold a copy of itself")


def check_function(function: Op) -> None:
    signature = signature_of(function)
    if signature is None:
        raise RefusedError(function, "this function has no type")
    if any(is_memref(function, found) for found in signature.results):
        raise RefusedError(function, "a circuit cannot return a memref", "pass the buffer in as an argument")
    for block in [block for region in function.regions for block in region.blocks]:
        for value in block.arguments():
            if block.index > 0 and memref_type(value) is not None:
                raise RefusedError(value.owner, f"`{value.definition.name}` is a memref, which no channel can carry")
            _check_storage(value)
        for op in block.ops:
            _check_op(op)
            if op.effect() is Effect.RETURN:
                _check_types(op, [type_of(value) for value in op.operands], signature.results, function)


def _check_types(op: Op, given: list[Type | None], wanted: list[Type], function: Op) -> None:
    if len(given) != len(wanted) or any(differ(op, found, wanted[at]) for at, found in enumerate(given)):
        raise RefusedError(op, f"this does not match the signature of `@{symbol_name(function)}`")


def _check_storage(value: Value) -> None:
    found = memref_type(value)
    if found is not None and (found.element_count() is None or len(found.shape or []) != 1):
        reason = f"a memory has one dimension and a static size, but `{value.definition.name}` is a `{found.text}`"
        raise RefusedError(value.owner, reason, "flatten it, and compute each address")


def _check_op(op: Op) -> None:
    name, effect = f"`{op.syntax.name}`", op.effect()
    memrefs = [value for value in op.operands + op.results if value is not None and memref_type(value) is not None]
    if op.regions:
        is_structured = op.syntax.name.startswith(("scf.", "affine."))
        reason = f"{name} has a region, which a circuit cannot hold"
        raise RefusedError(op, reason, _TO_BRANCHES if is_structured else "")
    if op.spec.role is Role.ALLOCATE and op.spec.name.startswith("memref."):
        for value in op.results:
            _check_storage(value)
    elif op.spec.name in ACCESSES:
        if op.operand("memref") not in memrefs:
            raise RefusedError(op, "this is no memref of the function")
    elif memrefs and op.spec.role is not Role.FREE:
        reason = f"{name} uses the memref `{memrefs[0].definition.name}`, which a circuit can only load and store"
        raise RefusedError(op, reason, "Handshake has no DMA op" if "dma" in name else "")
    elif effect is Effect.CALL:
        _check_call(op)
    elif not (_is_computed(op) or op.spec.role is Role.FREE or op.spec.terminator):
        raise RefusedError(op, f"{name} has no counterpart in a circuit")


def _check_call(op: Op) -> None:
    symbol = op.symbol("callee")
    found = [] if symbol is None else resolve_symbol(op, symbol)
    signature = signature_of(found[0]) if found and is_plain_function(found[0]) else None
    if signature is None:
        raise RefusedError(op, "what this calls is not declared as a `func.func`")
    _check_types(op, [use.type for use in op.syntax.uses], signature.inputs, found[0])
    _check_types(op, list(op.syntax.result_types), signature.results, found[0])


def _is_computed(op: Op) -> bool:
    """An op of an unknown dialect stays, like one of `arith`, if it makes results of operands."""
    if op.effect() is Effect.CONSTANT:
        return not isinstance(op.get("value"), SymbolAttr)
    if op.spec is UNKNOWN:
        return bool(op.operands) and bool(op.results)
    return op.spec.name.startswith("arith.") or op.spec.name == "affine.apply"
