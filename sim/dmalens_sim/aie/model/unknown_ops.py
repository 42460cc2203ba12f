"""Which of the ops that dmalens cannot run may touch a queue."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie, has_aie_effect
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect

# No op of these dialects pushes or waits, declared or not.
_HARMLESS: Final = ("arith.", "index.", "math.", "memref.", "tensor.", "ub.", "vector.", "affine.", "scf.")


def _is_opaque(op: Op) -> bool:
    effect, syntax = op.effect(), op.syntax
    if syntax.fault is not None and "." not in syntax.name:
        return False  # half-typed, and not yet an op at all
    return effect is Effect.CALL or (effect is Effect.UNKNOWN and not syntax.name.startswith(_HARMLESS))


def has_unknown_effect(op: Op) -> bool:
    if _is_opaque(op):
        return True
    # How often the regions of such an op run, or in what order, is not known.
    runs_regions = bool(op.regions) and op.effect() in (Effect.UNKNOWN, Aie.RELOAD, Effect.AFFINE_PARALLEL)
    return runs_regions and any(has_aie_effect(inner) or _is_opaque(inner) for inner in op.descendants())
