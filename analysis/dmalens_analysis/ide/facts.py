"""What the editor and the pictures ask a family about its ops."""

from typing import Final

from dmalens_analysis.families import families_of
from dmalens_analysis.ide.quantities import listed
from dmalens_analysis.pictures.iterations import Given
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import OpSpec
from dmalens_sim.model.outcome import Outcome

BYTES: Final = "bytes"
RUNS: Final = "runs"
QUEUE: Final = "queue"
BD_ID: Final = "bd-id"
WAITS: Final = "waits"
KINDS: Final = [BYTES, RUNS, QUEUE, BD_ID, WAITS]


class Hint:
    def __init__(self, op: Op, kind: str, text: str, about: str, leads_to: Op | None = None) -> None:
        location = op.syntax.location
        end = op.syntax.end if location is None else len(op.syntax.text[: location.start].rstrip())
        self.offset = op.start() + op.relative(end)
        self.kind = kind
        self.text = text
        self.about = about
        self.leads_to = leads_to


class Facts:
    """Serves one request, so what it works out holds until the next edit. A family overrides what it has."""

    def about(self, file: File, op: Op) -> list[str]:
        """Returns the lines that a hover over the op adds to its summary."""
        return []

    def about_value(self, file: File, value: Value) -> list[str]:
        """Returns the same for a value of one of its functions."""
        return []

    def fifo_of(self, op: Op) -> Op | None:
        """Returns the fifo that the op declares or uses."""
        return None

    def hints(self, file: File, op: Op) -> list[Hint]:
        return []

    def completions(self, op: Op) -> dict[Op, dict[Op, None]]:
        """Returns, for each wait near the op, the starts that it finishes on any path."""
        return {}

    def starts_of(self, op: Op) -> list[Op]:
        """Returns the starts that the op stands for."""
        return [op]

    def start_name(self, start: Op, line: str) -> str:
        """Names a start by its token, or else by its line."""
        return f"`{start.results[-1].definition.name}`" if start.results else line

    def outline_kind(self, op: Op) -> str:
        """Returns one of the kinds in `outline`, for an op that the outline would otherwise miss."""
        return ""

    def outline_detail(self, file: File, op: Op) -> str:
        """Returns the few words beside a channel in the outline."""
        return ""

    def unit_of(self, spec: OpSpec, field: str) -> str:
        """Returns what the field's numbers count."""
        return ""

    def is_near(self, named: Op, around: Op) -> bool:
        """Returns whether the symbol is likelier than others to be meant inside that op."""
        return False

    def words(self, spec: OpSpec, field: str) -> dict[str, str]:
        """Returns the words that a field may be and that its record cannot list, each with a description."""
        return {}

    def fits_operand(self, spec: OpSpec, field: str, value: Value) -> bool | None:
        """Returns whether the value is the right sort for the field, or None to go by its type."""
        return None

    def is_handle(self, value: Value) -> bool:
        """Returns whether a result of one of its ops is no number, though its type is `index`."""
        return False

    def fits_symbol(self, spec: OpSpec, field: str, named: Op) -> bool:
        return True

    def pattern(self, file: File, op: Op, given: Given) -> Data | None:
        """Returns the picture of what a transfer accesses."""
        return None

    def transfers_behind(self, op: Op) -> list[Op]:
        """Returns the transfers whose patterns are shown for an op that has none of its own."""
        return []

    def draw(self, file: File, runs: dict[Op, Outcome], page: Data) -> dict[Op, Data]:
        """Returns its pictures by the op that each is of. What several share goes into `page`."""
        return {}

    def finished_by(self, wait: Op) -> list[Op]:
        return list(self.completions(wait).get(wait, {}))

    def waits_for(self, op: Op) -> list[Op]:
        starts = set(self.starts_of(op))
        return [wait for wait, finished in self.completions(op).items() if not starts.isdisjoint(finished)]

    def counterparts(self, op: Op) -> list[Op]:
        """Returns the ops that the editor jumps to from this one."""
        return self.finished_by(op) or self.waits_for(op)

    def start_names(self, file: File, starts: list[Op]) -> str:
        line_of = file.document.lines().line_of
        return listed(list(dict.fromkeys([self.start_name(op, f"line {line_of(op.start()) + 1}") for op in starts])))


class FactsByDialect:
    """Finds the facts of an op's family, and keeps them for one request."""

    def __init__(self) -> None:
        self._known: dict[str, Facts] = {}

    def of(self, spec: OpSpec) -> Facts:
        if spec.dialect not in self._known:
            families = families_of({spec.dialect})
            self._known[spec.dialect] = families[0].facts() if families else Facts()
        return self._known[spec.dialect]


def facts_of(spec: OpSpec) -> Facts:
    return FactsByDialect().of(spec)
