"""What the text says of a task and its starts, whatever path reaches them."""

from dmalens_parser.attributes import Attr, IntAttr, UnitAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import resolve_alias
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.design import declared
from dmalens_sim.model.dataflow import origins
from dmalens_sim.model.folding import CONSTANTS, Numbers


def is_configure(op: Op) -> bool:
    effect = op.effect()
    return effect is Aie.CONFIGURE or effect is Aie.CONFIGURE_AND_START


def configures_of(op: Op) -> list[Op]:
    """Returns the configures whose task a start, await or free may name. Empty unless all are known."""
    if is_configure(op):
        return [op]
    task = op.operand("task")
    if task is not None and is_configure(task.owner):
        return [task.owner]
    possible = origins(task)
    known = [origin for origin in possible if origin is not None and is_configure(origin)]
    return known if len(known) == len(possible) else []


def task_name(op: Op) -> str:
    """Returns the task's name as the user wrote it at this op. A number alone says nothing, so more is added."""
    task = op.operand("task") or (op.results[0] if op.results else None)
    if task is None:
        return "this task"
    name, configure = task.name(), task.owner
    if not name[1:].isdigit() or not configure.regions or not is_configure(configure):
        return f"`{name}`"
    fifo, entries = configure.symbol("alloc"), configure.regions[0].entries
    buffers = [one.operand("buffer") for one in entries if one.spec.effect is Aie.DESCRIPTOR][:1]
    parts = [f"`{buffer.name()}`" for buffer in buffers if buffer is not None]
    parts += [] if fifo is None else [f"`@{fifo.name}`"]
    return f"`{name}` ({' on '.join(parts)})" if parts else f"`{name}`"


def flag(op: Op, field: str) -> bool:
    value = resolve_alias(op, op.get(field))
    return isinstance(value, UnitAttr) or (isinstance(value, IntAttr) and value.value != 0)


def issues_token(push: Op, configure: Op | None, receives: bool) -> bool:
    """Returns whether a start, a memcpy or a push asks for a token. A memcpy that receives always does."""
    if configure is not None:
        return flag(configure, "issue_token") and not flag(push, "no_token")
    return flag(push, "issue_token") or (receives and push.effect() is Aie.MEMCPY)


class Repeat:
    """A repeat count: one less than the number of runs."""

    def __init__(self, op: Op, field: str | None, numbers: Numbers = CONSTANTS) -> None:
        self.op = op
        self.written: Attr | None = None if field is None else op.get(field)
        self.count: int | None = 0 if field is None else numbers.field(op, field)


def own_repeat(op: Op, numbers: Numbers = CONSTANTS) -> Repeat | None:
    if op.get("repeat") is not None:
        return Repeat(op, "repeat", numbers)
    return None if op.get("repeat_count") is None else Repeat(op, "repeat_count", numbers)


def task_repeat(configure: Op) -> Repeat:
    return own_repeat(configure) or Repeat(configure, None)


def repeat_of(start: Op) -> Repeat | None:
    """Returns the start's own count, or else the one that every task it may name has."""
    own = own_repeat(start)
    if own is not None:
        return own
    repeats = [task_repeat(configure) for configure in configures_of(start)]
    return repeats[0] if len(repeats) == 1 or len({repeat.count for repeat in repeats}) == 1 else None


def pushes_for(count: int, max_repeat: int) -> int:
    return max(count, 0) // (max_repeat + 1) + 1


def body_of(configure: Op) -> Op | None:
    """Returns the op that holds a task's descriptors: the configure itself, or the chain that it names."""
    return configure if configure.get("symbol") is None else declared(configure, "symbol")


def descriptors_of(configure: Op) -> list[Op]:
    body = body_of(configure)
    return [] if body is None else [op for op in body.descendants() if op.spec.effect is Aie.DESCRIPTOR]


def is_runtime_control(op: Op) -> bool:
    """Returns whether it is a loop or branch that the compiler can neither unroll nor fold."""
    effect = op.effect()
    if effect is Effect.FOR:
        steering = [op.operand(field) for field in ("lower", "upper", "step")]
    else:
        steering = [op.operand("condition")] if effect is Effect.IF else []
    return effect is Effect.WHILE or any(_comes_from_the_host(value) for value in steering)


def _comes_from_the_host(value: Value | None) -> bool:
    pending, seen = [value], {value}
    while pending:
        current = pending.pop()
        if current is None:
            continue
        if not current.is_result and current.owner.spec.effect in (Aie.SEQUENCE, Effect.FUNCTION):
            return True
        inputs = current.owner.operands if current.is_result and current.owner.effect() is Effect.COMPUTE else []
        pending += [one for one in inputs if one not in seen]
        seen.update(inputs)
    return False


def runtime_control_around(op: Op) -> Op | None:
    return next((around for around in ancestors(op) if is_runtime_control(around)), None)
