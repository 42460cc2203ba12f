"""CIRCT's `handshake` dialect: dataflow circuits."""

from typing import TYPE_CHECKING, Final

from dmalens_analysis.family import Family
from dmalens_analysis.findings import Fix
from dmalens_analysis.rule import Rule
from dmalens_analysis.simulation import Simulated
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.handshake.ops import FUNC
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.handshake.graph import is_circuit
from dmalens_sim.handshake.instances import instantiated
from dmalens_sim.model.hazards import Hazard, Kind
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.request import Request

if TYPE_CHECKING:
    from dmalens_analysis.edit.passes import Pass
    from dmalens_analysis.ide.facts import Facts


class CircuitFamily(Family):
    def rules(self) -> list[Rule]:
        from dmalens_analysis.handshake.rules.registry import RULES

        return RULES

    def passes(self) -> "list[Pass]":
        from dmalens_analysis.handshake.passes.registry import PASSES

        return PASSES

    def facts(self) -> "Facts":
        from dmalens_analysis.handshake.facts import CircuitFacts

        return CircuitFacts()

    def entry_points(self, file: File) -> list[Op]:
        return self.linted(file)

    def linted(self, file: File) -> list[Op]:
        circuits = [unit.op for unit in file.units if is_circuit(unit.op)]
        return sorted(circuits, key=lambda circuit: len(instantiated(circuit)))

    def spoiled_by(self, op: Op) -> list[Op | None]:
        return [op, op.enclosing(Effect.FUNCTION)]

    def depends_on(self, entry: Op) -> list[Op]:
        return list(instantiated(entry))

    def simulate(self, file: File, entry: Op, request: Request, any_inputs: bool) -> Outcome | None:
        if entry.spec is not FUNC:
            return None
        from dmalens_sim.handshake.simulate import examine_circuit, run_circuit

        return examine_circuit(entry, request) if any_inputs else run_circuit(entry, request)

    def fixes(self, simulated: Simulated, hazard: Hazard) -> list[Fix]:
        from dmalens_analysis.handshake.fixes.circuits import make_room

        hangs = [one for one in simulated.outcome.hazards if one.kind is Kind.DEADLOCK]
        return make_room(simulated) if hangs and hazard is hangs[0] else []


FAMILY: Final = CircuitFamily()
