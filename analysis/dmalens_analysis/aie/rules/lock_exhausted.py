from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._budgets import budgets_of, overdrawn
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import Findings
from dmalens_sim.aie.model.budgets import Holding, Resource


def check(scope: Scope) -> Findings:
    for budget in budgets_of(scope):
        # Two declarations with one id are one lock.
        holdings = list({_identity(one): one for one in budget.holdings[Resource.LOCKS]}.values())
        yield from overdrawn(scope, budget, holdings, budget.limits.locks, "locks", "move some to a neighbouring tile")


def _identity(holding: Holding) -> object:
    number = holding.op.integer("lockID")
    return holding if number is None else number


def _program(last: str) -> str:
    tiles = ["%lower = aie.tile(0, 2)", "%upper = aie.tile(0, 3)"]
    fifos = [examples.fifo(name, "%lower -> %upper", "8 : i32") for name in ("a", "b")]
    homes = [f"aie.objectfifo.allocate @{name}(%lower)" for name in ("a", "b")]
    return examples.device(*tiles, *fifos, *homes, f"%flag = aie.lock({last})", name="xcvc1902")


RULE: Final = AieRule(
    code="lock-exhausted",
    summary="More locks on a tile than it has.",
    severity="error; warning if it depends on the compiler's choices",
    explanation="""
Shim and core tiles have 16 locks, and mem tiles 64. Each pool of a fifo takes two, or two for each slice of a join or
distribute. On AIE1 it takes one for each object.
""",
    bad=_program("%lower"),
    good=_program("%upper"),
    on_hardware=check,
)
