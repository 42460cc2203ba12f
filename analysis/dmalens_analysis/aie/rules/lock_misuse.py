from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.ir import Note, Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.design import PROGRAMS, declared
from dmalens_sim.aie.model.programs import lock_uses_in
from dmalens_sim.aie.model.targets import AIE1


def check(scope: Scope) -> Findings:
    for op in scope.named("aie.lock"):
        tile, number = scope.tile(op), op.integer("lockID")
        count = 0 if tile is None else scope.target.architecture.tiles[tile.kind].locks
        if tile is not None and number is not None and not 0 <= number < count:
            message = f"lock id {number} is outside the 0 to {count - 1} of a {tile.kind.value}"
            yield scope.rejected(at(op, "lockID"), message, "leave the id out, and the compiler picks one")
    for op in scope.named("aie.use_lock"):
        yield from _of_use(scope, op)


def _of_use(scope: Scope, op: Op) -> list[Finding]:
    parent, block, is_binary = op.parent, op.block, scope.target.architecture is AIE1
    if parent is None or block is None:
        return []
    if parent is scope.op and scope.trace is None:
        message = "nothing runs this: a lock is used in a core or in a descriptor's block"
        return [scope.rejected(op.head_span(), message)]
    if is_binary and op.string("action") == "AcquireGreaterEqual":
        message = f"the locks of `{scope.target.name}` are binary, and have no `AcquireGreaterEqual`"
        return [scope.rejected(at(op, "action"), message, "use `Acquire`")]
    if parent.spec.name not in PROGRAMS and parent.spec.name != "aie.dma":
        return []
    value = op.operand("value")
    if value is not None and value.owner.effect() is not Effect.CONSTANT and value.owner.effect() is not Effect.UNKNOWN:
        return [scope.rejected(at(op, "value"), "in a static descriptor, a lock's value must be an `arith.constant`")]
    first = lock_uses_in(block)[0] if is_binary else op
    locks = [declared(first, "lock"), declared(op, "lock")]
    if None not in locks and locks[0] is not locks[1]:
        message = f"a descriptor of `{scope.target.name}` acquires and releases one lock, and this is a second"
        return [scope.rejected(at(op, "lock"), message, "", [Note(at(first, "lock"), "the first")])]
    return []


RULE: Final = AieRule(
    code="lock-misuse",
    summary="A lock that does not exist, or a use of one that the hardware cannot make.",
    severity="error",
    explanation="""
Shim and core tiles have locks 0 to 15, and mem tiles 0 to 63. A lock is used in a core or in a descriptor's block;
in a static descriptor, with a constant. AIE1 locks are binary: they have no `AcquireGreaterEqual`, and a descriptor
acquires and releases the same one.
""",
    bad=examples.device("%tile = aie.tile(0, 2)", "%lock = aie.lock(%tile, 16)"),
    good=examples.device("%tile = aie.tile(0, 2)", "%lock = aie.lock(%tile, 15)"),
    on_hardware=check,
)
