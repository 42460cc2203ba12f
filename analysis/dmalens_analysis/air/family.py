"""mlir-air's `air` dialect: launches, segments and herds, and the channels and tokens between them."""

from typing import TYPE_CHECKING, Final

from dmalens_analysis.family import Family
from dmalens_analysis.findings import Fix
from dmalens_analysis.rule import Rule
from dmalens_analysis.simulation import Simulated
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.air.effects import Air
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup
from dmalens_parser.walks import function_around
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.request import Request

if TYPE_CHECKING:
    from dmalens_analysis.ide.facts import Facts


def _called(function: Op) -> list[Op]:
    """Returns the function, and all with a body that it calls."""
    found = [function]
    for one in found:
        calls = [op for op in ([] if one.unit is None else one.unit.referrers) if op.effect() is Effect.CALL]
        named = [callee for op in calls for symbol in op.syntax.symbols for callee in lookup(op, symbol.name)]
        found.extend([callee for callee in dict.fromkeys(named) if callee.regions and callee not in found])
    return found


def _designs(file: File) -> list[Op]:
    """Returns the functions that run `air` ops, and that no other function calls."""
    units = [unit for unit in file.units if unit.op.spec.name == "func.func"]
    own = {unit.op for unit in units if "air" in unit.dialects}
    reached = {unit.op: _called(unit.op) for unit in units} if own else {}
    callees = {
        one for function, found in reached.items() for one in found if function not in reached.get(one, [function])
    }
    return [function for function, found in reached.items() if function not in callees and not own.isdisjoint(found)]


class AirFamily(Family):
    def rules(self) -> list[Rule]:
        from dmalens_analysis.air.rules.registry import RULES

        return RULES

    def facts(self) -> "Facts":
        from dmalens_analysis.air.facts import AirFacts

        return AirFacts()

    def may_name(self, file: File, user: Op, named: Op) -> bool:
        return user.symbol("channel") is None or named.effect() is Air.CHANNEL

    def entry_points(self, file: File) -> list[Op]:
        return _designs(file)

    def designs(self, file: File) -> list[Op]:
        return _designs(file)

    def linted(self, file: File) -> list[Op]:
        return _designs(file)

    def spoiled_by(self, op: Op) -> list[Op | None]:
        return [op if op.spec.effect is Air.CHANNEL else function_around(op)]

    def depends_on(self, entry: Op) -> list[Op]:
        functions = _called(entry)
        users = [op for one in functions if one.unit is not None for op in one.unit.referrers]
        return functions + [named for op in users for symbol in op.syntax.symbols for named in lookup(op, symbol.name)]

    def simulate(self, file: File, entry: Op, request: Request, any_inputs: bool) -> Outcome | None:
        if entry.spec.name != "func.func" or not any(one.unit and "air" in one.unit.dialects for one in _called(entry)):
            return None
        from dmalens_sim.air.simulate import run_function

        return run_function(entry, request, file.referrers)

    def fixes(self, simulated: Simulated, hazard: Hazard) -> list[Fix]:
        from dmalens_analysis.air.fixes.tokens import fixes_for

        return fixes_for(simulated, hazard)


FAMILY: Final = AirFamily()
