from typing import Final

from dmalens_analysis.air.rules._examples import allocate, design
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.air.hazards import AirKind


def _program(count: int) -> str:
    kind = f"memref<{count}xi32, 2>"
    fill = f"linalg.fill ins(%zero : i32) outs(%tile : {kind})"
    return design([], ["%zero = arith.constant 0 : i32", allocate(kind=kind), fill])


RULE: Final = Rule(
    code="level-over-capacity",
    summary="Buffers of an AIR design that do not fit a core's L1, or the array's L2.",
    severity="error; warning if only the stack does not fit",
    explanation="""
A core has 64 KiB, of which the stack takes 1 KiB by default. L2 has 512 KiB in each column, and a buffer may be split
over them all: 4 MiB on npu2, and 2 MiB with `--device npu1`. Only buffers count that are live at once, and that some op
uses whole, since the compiler may shrink the others. L1 that is allocated outside a herd is not counted, nor are the
second copies that double buffering makes.
""",
    bad=_program(20000),
    good=_program(256),
    on_outcome=reporter(AirKind.CAPACITY),
)
