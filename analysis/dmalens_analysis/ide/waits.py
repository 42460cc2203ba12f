"""Which transfers a wait completes, and which waits complete a transfer."""

from dmalens_analysis.survey import survey_of
from dmalens_parser.ir import Op, Unit
from dmalens_parser.spec import Effect
from dmalens_sim.aie.events import Trace


def unit_of(op: Op) -> Unit | None:
    around: Op | None = op
    while around is not None and around.unit is None:
        around = around.parent
    return None if around is None else around.unit


def trace_of(op: Op) -> Trace | None:
    """Of the runtime sequence that the op is in, as the last analysis left it."""
    unit = unit_of(op)
    for sequence in survey_of(unit).sequences if unit is not None else []:
        if sequence.op is op.enclosing(sequence.op.spec.effect):
            return sequence.trace
    return None


def _completions(op: Op) -> dict[Op, dict[Op, None]]:
    trace = trace_of(op)
    return {} if trace is None else trace.finished_by


def completed_by(wait: Op) -> list[Op]:
    """The starts that it is the first to prove finished, on any path."""
    return list(_completions(wait).get(wait, {}))


def waits_for(op: Op) -> list[Op]:
    """Of a start. A descriptor or a configure stands for all the starts of its task."""
    trace = trace_of(op)
    task = op.enclosing(Effect.CONFIGURE) or op
    starts = {op} if trace is None else {op, *[start for start, tasks in trace.started.items() if task in tasks]}
    return [wait for wait, completed in _completions(op).items() if not starts.isdisjoint(completed)]


def counterparts(op: Op) -> list[Op]:
    return completed_by(op) or waits_for(op)
