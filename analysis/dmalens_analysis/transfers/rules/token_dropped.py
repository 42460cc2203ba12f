from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.transfers.rules._examples import function, wait
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.transfers.hazards import TransferKind


def _program(end: str) -> str:
    whole, row = "memref<?x64xf32>", "memref<64xf32, strided<[1], offset: ?>>"
    loop = f"""\
%all = scf.for %i = %c0 to %rows step %c1 iter_args(%earlier = %none) -> (!dma.token) {{
  %from = memref.subview %a[%i, 0] [1, 64] [1, 1] : {whole} to {row}
  %to = memref.subview %b[%i, 0] [1, 64] [1, 1] : {whole} to {row}
  %t = dma.start_transfer from %from : {row} to %to : {row}
  {end}
}}"""
    constants = [f"%c{number} = arith.constant {number} : index" for number in (0, 1)]
    arguments = f"%a: {whole}, %b: {whole}, %rows: index"
    return function(arguments, *constants, "%none = dma.completed_token", loop, wait("%all"))


RULE: Final = Rule(
    code="token-dropped",
    summary="A loop that starts a transfer in each iteration, and keeps at most the last token.",
    severity="warning; info on `snitch` if a later transfer is awaited in time",
    explanation="""
A wait covers only the transfers that its token stands for. To wait for a number of transfers that is known only at
run time, carry one token through the loop, from `dma.completed_token`, and add each new one with
`dma.combine_tokens`.
""",
    bad=_program("scf.yield %t : !dma.token"),
    good=_program("%so_far = dma.combine_tokens %earlier, %t\n  scf.yield %so_far : !dma.token"),
    on_file=follower(TransferKind.TOKEN_DROPPED),
)
