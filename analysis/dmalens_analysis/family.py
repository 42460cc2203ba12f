"""What a family of dialects gives the driver, the editor and the command line. A family overrides what it has."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from dmalens_analysis.edit.passes import Pass
    from dmalens_analysis.findings import Finding, Fix
    from dmalens_analysis.ide.facts import Facts
    from dmalens_analysis.rule import Rule
    from dmalens_analysis.simulation import Simulated
    from dmalens_analysis.subjects import File
    from dmalens_analysis.tuning import Tuning
    from dmalens_parser.history import Revision
    from dmalens_parser.ir import Op, Unit
    from dmalens_sim.model.hazards import Hazard
    from dmalens_sim.model.outcome import Outcome
    from dmalens_sim.model.request import Request


class Family:
    """Each method imports what only it needs, so that a command loads no more than it uses."""

    runs_any_function = False  # It is asked last, as a function may be another family's design.

    def rules(self) -> list[Rule]:
        """Returns its rules in the order of the manual. One with the code of a shared rule adds to that rule."""
        raise NotImplementedError

    def passes(self) -> list[Pass]:
        return []

    def facts(self) -> Facts:
        """Returns what the editor and the pictures ask about its ops, for one request."""
        from dmalens_analysis.ide.facts import Facts

        return Facts()

    def devices(self) -> list[str]:
        """Returns the names that `--device` takes."""
        return []

    def describe_devices(self) -> str:
        return ""

    def oldest(self, unit: Unit) -> tuple[Op, Revision] | None:
        """Returns an op that is spelt as today but that only older compilers take, and the change that ended that."""
        return None

    def context(self, file: File, unit: Unit) -> object:
        """Returns what its rules read from outside the unit. When that changes, they run again."""
        return None

    def check(self, file: File, rules: list[Rule]) -> list[Finding]:
        """Runs the checks that are neither of the file nor of one unit."""
        return []

    def may_name(self, file: File, user: Op, named: Op) -> bool:
        """Returns whether the symbol is worth suggesting for one that the op has misspelt."""
        return True

    def entry_points(self, file: File) -> list[Op]:
        """Returns the ops that are worth running for the pictures."""
        return []

    def designs(self, file: File) -> list[Op]:
        """Returns what `sim` runs if no entry is named. If no family has any, it looks for a main function."""
        return []

    def linted(self, file: File) -> list[Op]:
        """Returns the entry points that `check` runs, each after those that it depends on."""
        return []

    def spoiled_by(self, op: Op) -> list[Op | None]:
        """Returns the programs that cannot run while this op has an error."""
        return []

    def depends_on(self, entry: Op) -> list[Op]:
        """Returns the programs that a run of the entry point needs."""
        return [entry]

    def simulate(self, file: File, entry: Op, request: Request, any_inputs: bool) -> Outcome | None:
        """Runs the op, if it is the family's. With `any_inputs`, its caller is not in the file."""
        return None

    def fixes(self, simulated: Simulated, hazard: Hazard) -> list[Fix]:
        return []

    def tune(self, file: File, entries: list[Op], requests: Callable[[File], Request]) -> list[Tuning]:
        """Searches for better depths in those of the entry points that are its own. Raises BadInputError."""
        return []
