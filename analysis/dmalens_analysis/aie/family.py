"""AMD's `aie` and `aiex` dialects: devices, their fifos and cores, and the sequences that drive them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from dmalens_analysis.aie.entries import design_entries, is_design
from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.aie.survey import survey_of
from dmalens_analysis.family import Family
from dmalens_analysis.findings import Finding, Fix
from dmalens_analysis.rule import Rule
from dmalens_analysis.simulation import Simulated
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.history import Revision
from dmalens_parser.ir import Op, Unit
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.targets import TARGETS
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.request import Request

if TYPE_CHECKING:
    from dmalens_analysis.edit.passes import Pass
    from dmalens_analysis.ide.facts import Facts
    from dmalens_analysis.tuning import Tuning


def _add_traced_costs(file: File, request: Request) -> None:
    """A cost that a flag or a setting gives by name stands, and one in a comment does not. A verdict needs none."""
    given = file.config.model
    for trace in file.config.kernel_traces if request.times else []:
        from dmalens_analysis.aie.traced_costs import costs_in

        costs = {name: cycles for name, cycles in costs_in(trace, file).items() if not given.pattern_for(name)}
        request.model, given = request.model.with_kernels(costs), given.with_kernels(costs)


class AieFamily(Family):
    def rules(self) -> list[Rule]:
        from dmalens_analysis.aie.rules.registry import RULES

        return RULES

    def passes(self) -> "list[Pass]":
        from dmalens_analysis.aie.passes import split_long_repeats, tune_depths, upgrade_syntax

        return [split_long_repeats.PASS, upgrade_syntax.PASS, tune_depths.PASS]

    def facts(self) -> "Facts":
        from dmalens_analysis.aie.ide.facts import AieFacts

        return AieFacts()

    def devices(self) -> list[str]:
        return list(TARGETS)

    def describe_devices(self) -> str:
        from dmalens_analysis.aie.target_table import target_table

        return target_table()

    def oldest(self, unit: Unit) -> tuple[Op, Revision] | None:
        return survey_of(unit).oldest

    def context(self, file: File, unit: Unit) -> object:
        return target_in(file, unit.op)

    def check(self, file: File, rules: list[Rule]) -> list[Finding]:
        from dmalens_analysis.aie.checks import Checker

        return Checker(file, rules).run()

    def may_name(self, file: File, user: Op, named: Op) -> bool:
        """A sequence can load only a device of its own kind."""
        is_alike = named.spec.effect is Aie.DEVICE and target_in(file, named) is target_in(file, user)
        return is_alike or not user.spec.opens_symbol

    def entry_points(self, file: File) -> list[Op]:
        return design_entries(file)

    def designs(self, file: File) -> list[Op]:
        return design_entries(file) or [unit.op for unit in file.units if unit.op.spec.effect is Aie.DEVICE]

    def linted(self, file: File) -> list[Op]:
        return [entry for entry in design_entries(file) if is_design(entry) and target_in(file, entry) is not None]

    def spoiled_by(self, op: Op) -> list[Op | None]:
        return [op.enclosing(Aie.SEQUENCE) or op.enclosing(Aie.DEVICE)]

    def depends_on(self, entry: Op) -> list[Op]:
        return [entry, entry.parent or entry]

    def simulate(self, file: File, entry: Op, request: Request, any_inputs: bool) -> Outcome | None:
        if entry.spec.effect is Effect.FUNCTION and entry not in design_entries(file):
            return None
        from dmalens_sim.aie.run.simulate import simulate

        _add_traced_costs(file, request)
        return simulate(entry, request)

    def fixes(self, simulated: Simulated, hazard: Hazard) -> list[Fix]:
        from dmalens_analysis.aie.fixes import amounts, arbiters, hangs, rewrites, tokens

        fixes = rewrites.fixes_for_rewrite(simulated, hazard) or amounts.fixes_for_amounts(simulated, hazard)
        fixes = fixes or tokens.fixes_for_unfinished(simulated, hazard)
        return fixes or arbiters.fixes_for_arbiter(simulated, hazard) or hangs.fixes_for(simulated, hazard)

    def tune(self, file: File, entries: list[Op], requests: Callable[[File], Request]) -> "list[Tuning]":
        from dmalens_analysis.aie.passes.tune_depths import tune

        own = set(self.designs(file))
        return tune(file, [entry for entry in entries if entry in own], requests)


FAMILY: Final = AieFamily()
