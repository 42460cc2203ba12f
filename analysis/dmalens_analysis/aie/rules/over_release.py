from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import accesses_by_end, core_around, fifo_name
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.wording import notes_at
from dmalens_parser.dialects.aie.changes import LONE_RELEASE, OVER_RELEASE
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.budgets import acquired_count, is_acquire
from dmalens_sim.model.hazards import counted


def check(scope: Scope) -> list[Finding]:
    return [finding for ops in accesses_by_end(scope) for finding in _of_end(scope, ops)[:1]]


def _of_end(scope: Scope, ops: list[Op]) -> list[Finding]:
    """Checks a loop or a core only if all that touches the end there stands in its one block."""
    by_owner: dict[Op, list[Op]] = {}
    mixed: set[Op] = set()
    for op in ops:
        core = core_around(op)
        around = ancestors(op, None if core is None else core.parent)
        by_owner.setdefault(around[0], []).append(op)
        mixed.update(around[1:])
    findings: list[Finding] = []
    for owner, own in by_owner.items():
        if owner not in mixed and len(owner.regions[0].blocks) == 1:
            if owner.effect() is Effect.FOR:
                findings += _of_loop(scope, own)
            elif owner.spec.name == "aie.core":
                findings += _of_straight_line(own)
    return findings


def _of_loop(scope: Scope, ops: list[Op]) -> list[Finding]:
    acquires, releases = [op for op in ops if is_acquire(op)], [op for op in ops if not is_acquire(op)]
    taken, given = sum([acquired_count(op) for op in acquires]), sum([op.integer("size") or 0 for op in releases])
    # Older compilers let a loop hand back what was acquired before it.
    if given <= taken or (not acquires and scope.file.compilers.have(LONE_RELEASE) is False):
        return []
    message = (
        f"each iteration releases {counted(given, 'object')} of {fifo_name(ops[0])}, and acquires {taken or 'none'}"
    )
    advice = "the other end is handed objects that were never filled or read"
    return [
        scope.rejected_since(
            OVER_RELEASE if acquires else LONE_RELEASE,
            releases[-1].head_span(),
            message,
            advice,
            notes_at(acquires, "acquired here"),
        )
    ]


def _of_straight_line(ops: list[Op]) -> list[Finding]:
    held = 0
    for op in ops:
        count = acquired_count(op)
        if not is_acquire(op) and count > held:
            message = (
                f"this releases {counted(count, 'object')} of {fifo_name(op)}, and the core holds {held or 'none'}"
            )
            advice = "`acquire n` means holding n in all, so two acquires of 1 hold one object"
            return [Finding(WARNING, op.head_span(), message, advice=advice)]
        held = max(held, count) if is_acquire(op) else held - count
    return []


def _program(released: int) -> str:
    return examples.consumer(examples.ACQUIRE, f"aie.objectfifo.release @in(Consume, {released})")


RULE: Final = AieRule(
    code="over-release",
    summary="A core that releases more objects than it holds.",
    severity="error in a loop; warning outside one, or for an older compiler",
    explanation="""
A release is only a count on a lock, so nothing stops it at run time: the other end goes on with objects that are not
ready. Acquires do not add up. `acquire 3` after `acquire 2` holds three objects, not five.
""",
    bad=_program(2),
    good=_program(1),
    on_hardware=check,
)
