from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op


def check(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    first: dict[object, Op] = {}
    for op in scope.named("aie.core", "aie.switchbox", "aie.lock"):
        tile, number = scope.tile(op), op.integer("lockID")
        if tile is None or (op.spec.name == "aie.lock" and number is None):
            continue
        earlier = first.setdefault((op.spec.name, tile.key(), number), op)
        if earlier is op:
            continue
        notes = [Note(earlier.head_span(), "the first")]
        if number is None:
            message = f"{tile.describe()} has a {op.spec.name.removeprefix('aie.')} already"
            findings.append(scope.rejected_today(op.head_span(), message, "", notes))
            findings[-1].severity = findings[-1].severity if scope.op.spec.effect is Aie.DEVICE else WARNING
        else:
            message = f"lock {number} of {tile.describe()} is declared twice, so the two are one lock"
            advice = "leave the id out, and the compiler picks one"
            findings.append(Finding(WARNING, at(op, "lockID"), message, notes, advice))
    return findings


def _program(second: int) -> str:
    return examples.device("%tile = aie.tile(0, 2)", "%free = aie.lock(%tile, 0)", f"%full = aie.lock(%tile, {second})")


RULE: Final = AieRule(
    code="tile-conflict",
    summary="Two cores or switchboxes on one tile, or two locks with one id.",
    severity="warning for locks, and for an older compiler; otherwise error",
    explanation="""
A tile has one core and one switchbox, even if two `aie.tile` ops name it. Two locks with one id are one counter, so
each side takes what was meant for the other.
""",
    bad=_program(0),
    good=_program(1),
    on_hardware=check,
)
