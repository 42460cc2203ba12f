from typing import Final

from dmalens_analysis.air.rules._examples import allocate, design, of_core, of_host
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_sim.air.hazards import AirKind


def _program(tokens: str) -> str:
    core = [allocate(), f"%got = {of_core('get', head='async ')}", f"%sent = {of_core('put', head=f'async {tokens}')}"]
    return design([of_host("put"), of_host("get")], core)


RULE: Final = Rule(
    code="missing-dependency",
    summary="A use or free of a buffer that no token orders after an asynchronous op on it.",
    severity="warning",
    explanation="""
An `async` op holds up only those that list its token. All iterations of an `scf.for` start at once, so a token must
travel through `iter_args` to order them, or to reach what follows the loop. Ops on one slot keep their order, and so
does data that flows through a channel. A kernel is taken to write the buffers that no transfer has filled, unless
its effects are stated. The locks that the compiler adds later may hide the gap, which is why this is no error.

The fix adds the token to the dependencies, and carries it through the loops between. It is offered only if a run shows
that it helps.
""",
    bad=_program(""),
    good=_program("[%got] "),
    on_outcome=reporter(AirKind.UNORDERED),
)
