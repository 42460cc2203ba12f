from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.subjects import Sequence
from dmalens_analysis.findings import INFO, Finding, Findings
from dmalens_analysis.rules._common import reporter
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.design import loaded_by
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.model.folding import CONSTANTS


def check_loads(sequence: Sequence) -> Findings:
    unit = sequence.op.unit
    loads = [] if unit is None else [op for op in unit.referrers if op.effect() is Aie.RELOAD]
    for index, load in enumerate(loads):
        before = loads[index - 1] if index and loads[index - 1].block is load.block else None
        is_alone_in_loop = _is_looped(load) and sum([one.parent is load.parent for one in loads]) == 1
        device = loaded_by(load)
        if device is not None and (is_alone_in_loop or (before is not None and loaded_by(before) is device)):
            message = f"`@{device.string('sym_name')}` is loaded twice in a row, and firmware may skip the second load"
            notes = [] if before is None else [Note(before.head_span(), "loaded here before")]
            advice = "its cores and locks are then not reset; load an empty device in between"
            return [Finding(INFO, load.head_span(), message, notes, advice)]
    return []


def _is_looped(op: Op) -> bool:
    return op.parent is not None and (CONSTANTS.trips(op.parent) or 0) > 1


RULE: Final = AieRule(
    code="runs-once",
    summary="A design that serves only one dispatch, or an image that is loaded twice in a row.",
    severity="info",
    explanation="""
Nothing restarts a core or a chain of descriptors that has ended, so a second dispatch hangs unless the host loads the
device anew. A test often means that. A sequence that loads the image which is already there may not get a reset either.
""",
    bad=examples.relay(rounds=4),
    good=examples.relay(),
    on_sequence=check_loads,
    on_outcome=reporter(AieKind.RUNS_ONCE),
)
