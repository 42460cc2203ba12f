from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import VECTOR, function
from dmalens_analysis.transfers.rules._verifiers import bad_access, fault, malformed, not_an_index
from dmalens_parser.applied import dimensions, map_of, tag_and_sizes, uses_of
from dmalens_parser.attributes import Use
from dmalens_parser.dialects.transfers.effects import has_dma_effect
from dmalens_parser.ir import Note, Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_sim.model.hazards import counted

_MAX_STEPS: Final = 200


def check(part: Part) -> list[Finding]:
    ops = [op for op in part.unit.actors if op.spec.name.startswith("affine.") and op.syntax.fault is None]
    return [finding for finding in [_fault(op) for op in ops] if finding is not None]


def _fault(op: Op) -> Finding | None:
    if has_dma_effect(op):
        indices = uses_of(op, "source_indices") + uses_of(op, "target_indices") + tag_and_sizes(op)[0]
        return _not_affine(op, indices) if malformed(op) is None else None
    if op.spec.role is not Role.NONE:
        return bad_access(op, "memref") or _not_affine(op, uses_of(op, "indices"))
    if "map" not in op.spec.fields:
        return _bad_loop(op)
    found, uses = map_of(op, "map"), uses_of(op, "operands")
    if found is None:
        return None
    if (found.equalities is not None) != (op.effect() is Effect.AFFINE_IF):
        return fault(op, "this takes an integer set" if found.equalities is None else "this takes a map, not a set")
    if found.inputs != len(uses):
        return fault(op, f"its map takes {counted(found.inputs, 'operand')}, not {len(uses)}")
    if op.spec.name == "affine.apply" and len(found.results) != 1:
        return fault(op, f"its map must have one result, not {len(found.results)}")
    return not_an_index(op, uses, "an operand of a map") or (_not_affine(op, uses) if op.regions else None)


def _bad_loop(op: Op) -> Finding | None:
    if map_of(op, "lower_map") is None or map_of(op, "upper_map") is None:
        return None
    nest = dimensions(op)
    if nest is None:
        return fault(
            op, "each bound needs a result and an operand for each input of its map, and each step must be positive"
        )
    uses = [use for one in nest for use in one.lower.uses + one.upper.uses]
    return not_an_index(op, uses, "an operand of a bound")


def _not_affine(op: Op, uses: list[Use]) -> Finding | None:
    for use in uses:
        culprit = _culprit(op.operands[use.slot])
        if culprit is not None:
            finding = fault(op, f"`{use.name}` is neither an affine dimension nor a symbol", use)
            finding.notes.append(Note(culprit.span(), "this changes inside the function, and no affine loop counts it"))
            return finding
    return None


def _culprit(first: Value | None) -> Value | None:
    """Finds only what no release accepts, as they differ on the arithmetic that may lie between."""
    pending = [first]
    for _ in range(_MAX_STEPS):
        if not pending:
            break
        value = pending.pop()
        around = None if value is None or value.block is None else value.block.region.owner
        if value is None or around is None or not around.spec.loop:
            continue
        if value.is_result and value.owner.effect() is Effect.COMPUTE:
            pending += value.owner.operands
        elif value.owner.spec.role is Role.LOAD if value.is_result else around.spec.name.startswith("scf."):
            return value
    return None


def _program(load: str) -> str:
    constants = [f"%c{number} = arith.constant {number} : index" for number in (0, 1, 64)]
    loop = f"scf.for %i = %c0 to %c64 step %c1 {{\n  %x = {load} %a[%i] : {VECTOR}\n}}"
    return function(f"%a: {VECTOR}", *constants, loop)


RULE: Final = Rule(
    code="malformed-affine-op",
    summary="An `affine` op whose map does not fit its operands, or whose operand is not affine.",
    severity="error",
    explanation="""
A map has one operand, of type `index`, for each dimension and symbol, and an access has one index for each dimension
of its buffer. Those operands must be affine: counters of affine loops, values from the top level of the function,
constants, or what `affine.apply` makes of these. The counter of an `scf.for`, or a value that is loaded inside a loop,
is not; use `memref.load`, `memref.store` or `memref.dma_start` with those.
""",
    bad=_program("affine.load"),
    good=_program("memref.load"),
    on_part=check,
)
