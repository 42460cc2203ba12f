"""What is true of a circuit: where a channel leads, and its picture."""

from dmalens_analysis.handshake.pictures.dataflow import dataflow_of
from dmalens_analysis.ide.facts import Facts
from dmalens_analysis.ide.quantities import listed
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op, Value
from dmalens_sim.handshake.graph import Circuit, is_circuit
from dmalens_sim.model.outcome import Outcome


class CircuitFacts(Facts):
    def about_value(self, file: File, value: Value) -> list[str]:
        if value.block is None or not is_circuit(value.block.region.owner):
            return []
        users = [user for user, _ in Circuit(value.block.region.owner).uses.get(value, [])]
        places = [f"`{user.syntax.name}` on line {file.document.lines().line_of(user.start()) + 1}" for user in users]
        return [f"Leads to {listed(places)}" if places else "Nothing takes its tokens"]

    def draw(self, file: File, runs: dict[Op, Outcome], page: Data) -> dict[Op, Data]:
        circuits = [unit.op for unit in file.units if is_circuit(unit.op)]
        return {op: {"dataflow": dataflow_of(op, runs.get(op), file.document.lines())} for op in circuits}
