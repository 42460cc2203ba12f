"""The output of `dmalens tune`."""

import json

from dmalens.model import range_of
from dmalens.reports.timing import costs_of, costs_text, indented_table
from dmalens_analysis.tuning import DepthChange, Tuning, on_assumed_kernels
from dmalens_analysis.wording import plain, printable
from dmalens_parser.lines import Lines
from dmalens_parser.symbols import symbol_name
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.timing import Timing


def _timing(tuning: Tuning) -> Timing | None:
    return next((outcome.timing for outcome in tuning.after or tuning.before if outcome.timing), None)


def _row(change: DepthChange, lines: Lines) -> list[str]:
    gain = "mends the hang" if change.gain is None else counted(change.gain, "cycle")
    line = range_of(change.fifos[0].head_span(), lines).line
    return [change.name, str(line), f"{change.before} -> {change.after}", f"{change.added_bytes:+,}", gain]


def _text(tuning: Tuning, lines: Lines) -> list[str]:
    rows = [f"{', '.join(f'@{symbol_name(entry)}' for entry in tuning.entries)}: {tuning.summary()}"]
    head = ["pool", "line", "objects", "bytes", "gain"]
    rows += indented_table(head, [_row(change, lines) for change in tuning.changes])
    notes = [*tuning.remarks] if tuning.changes else []
    if len(tuning.changes) > 1 and tuning.cycles()[0] is not None:
        notes.append("a gain is what the tuned design loses without that change, so the gains need not add up")
    if tuning.assumed() and tuning.cycles()[0] is not None:
        notes.append(on_assumed_kernels(tuning.assumed()))
    notes = [f"{note[0].upper()}{note[1:]}." for note in notes]
    notes += costs_text(timing) if (timing := _timing(tuning)) and not tuning.has_failed else []
    return rows + [""] * bool(notes) + [f"  {note}" for note in notes]


def as_text(tunings: list[Tuning], lines: Lines) -> str:
    return "\n\n".join("\n".join(map(printable, _text(tuning, lines))) for tuning in tunings)


def _device(tuning: Tuning, lines: Lines) -> dict[str, object]:
    (cycles_before, cycles), timing = tuning.cycles(), _timing(tuning)
    return {
        "entries": [symbol_name(entry) for entry in tuning.entries],
        "failed": tuning.has_failed,
        "remarks": tuning.remarks,
        "cycles_before": cycles_before,
        "cycles": cycles,
        "bytes_before": tuning.memory[0],
        "bytes": tuning.memory[1],
        "tries": tuning.tries,
        "changes": [
            {
                "pool": plain(change.name),
                "fifos": [symbol_name(fifo) for fifo in change.fifos],
                "objects_before": change.before,
                "objects": change.after,
                "bytes": change.added_bytes,
                "gain": change.gain,
                "range": range_of(change.fifos[0].head_span(), lines)._asdict(),
            }
            for change in tuning.changes
        ],
        "costs": [] if timing is None else costs_of(timing),
    }


def as_json(tunings: list[Tuning], lines: Lines) -> str:
    return json.dumps({"devices": [_device(tuning, lines) for tuning in tunings]})
