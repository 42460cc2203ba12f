"""Which ops of a program must be run to know its events."""

from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.symbols import lookup
from dmalens_parser.types import ShapedType
from dmalens_sim.model.dataflow import Slice, root_of

_MAX_CALL_DEPTH: Final = 8


class Events:
    """A dialect's account of its ops."""

    def uses_memory(self) -> bool:
        """Returns whether a run has buffers. Without them, only values that steer an event are computed."""
        return True

    def is_event(self, op: Op) -> bool:
        raise NotImplementedError

    def steering_operands(self, op: Op) -> list[Value | None]:
        """Returns the operands that decide whether and how long an event blocks."""
        raise NotImplementedError

    def address_operands(self, op: Op) -> list[Value | None]:
        """Returns the operands that only decide which memory an event touches."""
        raise NotImplementedError

    def callee(self, op: Op) -> Op | None:
        """Returns the function or sequence that the op runs, if the file has its body."""
        symbol = op.symbol("callee") if op.effect() is Effect.CALL else None
        found = lookup(op, symbol.name) if symbol is not None else []
        return found[0] if found and found[0].effect() is Effect.FUNCTION and found[0].regions else None


def is_buffer(value: Value | None) -> bool:
    found = value.type() if value is not None else None
    return isinstance(found, ShapedType) and found.kind == "memref"


def call_operands(op: Op) -> list[Value | None]:
    return op.operand_list("operands") or op.operand_list("args")


class Relevance:
    """With `everything`, for real data, all ops are run."""

    def __init__(self, body: Op, events: Events, everything: bool) -> None:
        self.everything = everything
        self.control = Slice(body)
        self.inlined: dict[Op, Op] = {}  # by call
        self.addresses: set[Op] = set()  # pure ops that are run as well, where control reaches them
        self._ops: list[Op] = []
        self._eventful: dict[Op, bool] = {}
        self._scan(body, events, 0)
        if not events.uses_memory():
            return
        while self._grow():
            pass
        for op in self._ops:
            wanted = events.address_operands(op) if events.is_event(op) else [v for v in op.operands if is_buffer(v)]
            self._add_addresses(list(wanted))

    def runs(self, op: Op) -> bool:
        return self.everything or op in self.control.ops or op in self.addresses

    def keeps(self, value: Value) -> bool:
        return self.everything or value in self.control.values

    def ops(self) -> list[Op]:
        """Returns the ops of the body and of all that it calls."""
        return self._ops

    def _scan(self, body: Op, events: Events, depth: int) -> bool:
        """Returns whether there is an event in the body."""
        if body in self._eventful:
            return self._eventful[body]
        self._eventful[body] = False
        inside = body.descendants()
        self._ops += inside
        for op in inside:
            callee = events.callee(op)
            if callee is not None and depth < _MAX_CALL_DEPTH:
                if self._scan(callee, events, depth + 1) or self.everything:
                    self.inlined[op] = callee
                    self.control.add(op, [])
                    self._eventful[body] = True
            elif callee is not None or events.is_event(op):
                self.control.add(op, events.steering_operands(op))
                self._eventful[body] = True
        return self._eventful[body]

    def _grow(self) -> bool:
        """Follow steering values through memory and calls."""
        control, before = self.control, len(self.control.values) + len(self.control.ops)
        loads = [op for op in self._ops if op.spec.role is Role.LOAD and op in control.ops]
        watched = {root_of(op.operand("memref")) for op in loads}
        for op in self._ops:
            is_store = op.spec.role is Role.STORE and root_of(op.operand("memref")) in watched
            if is_store or (loads and op in control.ops and op.spec.role in (Role.LOAD, Role.VIEW)):
                control.add(op, op.operands)
        for call, callee in self.inlined.items():
            passed = call_operands(call)
            for index, argument in enumerate(callee.regions[0].blocks[0].arguments()[: len(passed)]):
                if argument in control.values:
                    control.add(call, [passed[index]])
            if any(result in control.values for result in call.results):
                for op in callee.descendants():
                    if op.effect() is Effect.RETURN:
                        control.add(op, op.operands)
        return len(control.values) + len(control.ops) > before

    def _add_addresses(self, pending: list[Value | None]) -> None:
        while pending:
            value = pending.pop()
            if value is None or not value.is_result or value.owner in self.addresses:
                continue
            op = value.owner
            if op.effect() is Effect.COMPUTE or (op.effect() is Effect.NONE and not op.regions and is_buffer(value)):
                self.addresses.add(op)
                pending += op.operands
