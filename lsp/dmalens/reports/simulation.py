"""The output of `dmalens sim`: text, JSON, and a trace for Perfetto."""

import json
from collections.abc import Callable
from typing import NamedTuple

from dmalens.model import range_of
from dmalens.reports.timing import (
    MOST_CHANGES,
    bottleneck_of,
    bottleneck_text,
    change_text,
    costs_of,
    costs_text,
    folded,
    indented_table,
    remark_text,
    share,
    speed_of,
    speed_text,
)
from dmalens_analysis.wording import plain, printable
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.symbols import symbol_name
from dmalens_sim.engine.run import Doing
from dmalens_sim.model.coverage import Coverage
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.outcome import DEADLOCK, FAULT, Outcome, shown
from dmalens_sim.model.timing import Timing

_LONGEST_OUTPUT = 2000  # characters, as text
_MOST_STAGES = 6
_BAR = 32  # characters


def outputs_of(outcome: Outcome) -> list[str]:
    return [",".join(map(shown, values)) for values in outcome.outputs]


def shortened_output(output: str) -> str:
    return output if len(output) <= _LONGEST_OUTPUT else output[:_LONGEST_OUTPUT].rpartition(",")[0] + ",..."


def _blocked(outcome: Outcome) -> list[tuple[str, Op, str]]:
    return outcome.hazards[0].blocked if outcome.status in (DEADLOCK, FAULT) else []


def _op_counts(outcome: Outcome) -> list[tuple[str, int, int]]:
    """Returns each kind of op in a circuit, how many are written and how often they fired, busiest first."""
    counts: dict[str, list[int]] = {}
    for op, firings in outcome.firings.items():
        counts.setdefault(op.spec.name or op.syntax.name, []).append(firings)
    return sorted(((name, len(each), sum(each)) for name, each in counts.items()), key=lambda row: (-row[2], row[0]))


def _coverage(coverage: Coverage) -> dict[str, object]:
    read, written = (None if one is None else one.count() // coverage.unit for one in (coverage.read, coverage.written))
    return {"name": plain(coverage.name), "elements": coverage.size // coverage.unit, "read": read, "written": written}


def _coverage_rows(coverage: Coverage) -> list[list[str]]:
    rows, elements = list[list[str]](), f"{coverage.size // coverage.unit:,}"
    for verb, tally in coverage.uses():
        bar = "".join("#" if share == 1 else "+" if share else "." for share in tally.shares(_BAR))
        rows.append([coverage.name, verb, f"{tally.count() // coverage.unit:,}", elements, bar])
    return rows or [[coverage.name, "not known" if coverage.doubt else "none", "", elements, coverage.doubt]]


def _usage_table(outcome: Outcome, reworded: Callable[[str], str]) -> list[str]:
    """A row of copies has the figures of the bottleneck or else the busiest, and the highest peak."""
    busiest, bottleneck = sorted(outcome.usage, key=lambda usage: -usage.busy), bottleneck_of(outcome)
    peaks: dict[object, int] = {}
    for one in busiest:
        kind = outcome.kinds.get(one.name, one.name)
        peaks[kind] = max(peaks.get(kind, 0), one.peak_queue or 0)
    shown = folded(outcome, [(one.name, one) for one in sorted(busiest, key=lambda usage: usage is not bottleneck)])
    rows = [
        [
            name,
            share(one.busy, outcome),
            f"{one.busy:,}",
            "" if one.moved is None else f"{one.moved:,}",
            str(peaks[outcome.kinds.get(one.name, one.name)] or ""),
            "" if one.stalled is None else f"{one.stalled:,}",
            one.cause or "",
        ]
        for name, one in sorted(shown, key=lambda row: -row[1].busy)
    ]
    head = ["channel or core", "busy", "busy cycles", "bytes", "peak queue", "stalled", "mostly by"]
    kept = [at for at in range(len(head)) if any(row[at] for row in rows)]
    return indented_table([head[at] for at in kept], [[row[at] for at in kept] for row in rows], reworded)


class Report(NamedTuple):
    path: str
    lines: Lines
    # For IR that was generated: where its source wrote an op, and a text in the source's names.
    source_of: Callable[[Op], str | None] = lambda op: None
    reworded: Callable[[str], str] = str

    def as_json(self, outcomes: list[Outcome]) -> str:
        return json.dumps({"runs": [self.fields(outcome) for outcome in outcomes]})

    def as_text(self, outcomes: list[Outcome]) -> str:
        return "\n\n".join(self.reworded("\n".join(map(printable, self._text(outcome)))) for outcome in outcomes)

    def _range(self, op: Op) -> dict[str, int]:
        return range_of(op.head_span(), self.lines)._asdict()

    def _place(self, op: Op) -> str:
        at = range_of(op.head_span(), self.lines)
        return self.source_of(op) or f"{self.path}:{at.line}:{at.column}"

    def fields(self, outcome: Outcome) -> dict[str, object]:
        bottleneck = bottleneck_of(outcome)
        return {
            "entry": symbol_name(outcome.entry),
            "status": outcome.status,
            "reason": outcome.reason(),
            "range": None if (op := outcome.culprit()) is None else self._range(op),
            "cycles": outcome.cycles,
            "outputs": outputs_of(outcome),
            "blocked": [
                {"agent": plain(agent), "message": text, "range": self._range(op)}
                for agent, op, text in _blocked(outcome)
            ],
            "hazards": [
                {
                    "code": hazard.kind.value,
                    "severity": hazard.severity(),
                    "message": hazard.message,
                    "range": self._range(hazard.op),
                }
                for hazard in outcome.hazards
            ],
            "assumptions": [{"message": text, "range": self._range(op)} for op, text in outcome.assumptions],
            "unchecked": [{"message": text, "range": self._range(op)} for op, text in outcome.unchecked],
            "coverage": [_coverage(one) for one in outcome.coverage],
            "bottleneck": None if bottleneck is None else plain(bottleneck.name),
            "timing": None if outcome.timing is None else self._timing(outcome.timing),
            "agents": [
                {
                    "name": plain(usage.name),
                    "bytes": usage.moved,
                    "busy_cycles": usage.busy,
                    "peak_queue": usage.peak_queue,
                    "stalled_cycles": usage.stalled,
                    "stalled_by": usage.cause and plain(usage.cause),
                }
                for usage in outcome.usage
            ],
            "fifos": [{"name": plain(name), "depth": depth, "peak": peak} for name, depth, peak in outcome.pools],
            "ops": [{"name": name, "count": count, "firings": fired} for name, count, fired in _op_counts(outcome)],
        }

    def _timing(self, timing: Timing) -> dict[str, object]:
        path = [{"name": plain(one.name), "cycles": one.cycles, "range": self._range(one.op)} for one in timing.path]
        return speed_of(timing) | {
            "remark": timing.remark or None,
            "critical_path": path,
            "changes": [
                {"message": one.text, "gain": one.gain, "range": self._range(one.op)} for one in timing.changes
            ],
            "costs": costs_of(timing),
            "cycles_without_assumed_kernels": timing.bound,
            "kernel_cycles_at_the_limit": timing.break_even,
        }

    def _first_screen(self, outcome: Outcome) -> list[str]:
        timing = outcome.timing or Timing()
        rows = [f"  {text}" for text in (remark_text(timing), speed_text(timing), bottleneck_text(outcome)) if text]
        stages = [(one.name, one.cycles) for one in timing.path]
        if len(stages) > _MOST_STAGES:
            rest = stages[_MOST_STAGES - 1 :]
            stages[_MOST_STAGES - 1 :] = [(f"{len(rest)} more stages", sum(cycles for _, cycles in rest))]
        body = [[name, share(cycles, outcome), f"{cycles:,}"] for name, cycles in stages]
        rows += indented_table(["critical path", "share", "cycles"], body, self.reworded)
        rows += ["", "  What would gain most:"] * bool(timing.changes)
        rows += [f"    {self._place(one.op)}: {change_text(one, outcome)}" for one in timing.changes[:MOST_CHANGES]]
        costs = costs_text(timing) if outcome.timing else []
        return rows + [""] * bool(costs) + [f"  {line}" for line in costs]

    def _text(self, outcome: Outcome) -> list[str]:
        estimate = "" if outcome.duration() is None else f", in an estimated {counted(outcome.cycles or 0, 'cycle')}"
        rows = [f"@{symbol_name(outcome.entry)}: {outcome.status}{estimate}"]
        if (culprit := outcome.culprit()) is not None:
            rows.append(f"  {self._place(culprit)}: {outcome.reason()}")
        rows += [f"    {self._place(op)}: {text}" for _, op, text in _blocked(outcome) if op is not culprit]
        for hazard in outcome.hazards[outcome.status in (DEADLOCK, FAULT) :]:
            rows.append(f"  {self._place(hazard.op)}: {hazard.severity()}[{hazard.kind.value}]: {hazard.message}")
        rows += [f"  {self._place(op)}: this assumes that {text}" for op, text in outcome.assumptions]
        rows += [f"  {self._place(op)}: not checked: {text}" for op, text in outcome.unchecked]
        rows += self._first_screen(outcome) + _usage_table(outcome, self.reworded)
        fullest = [(name, (depth, peak)) for name, depth, peak in sorted(outcome.pools, key=lambda pool: -pool[2])]
        pools = [[name, str(depth), str(peak)] for name, (depth, peak) in folded(outcome, fullest)]
        covered = [row for one in outcome.coverage for row in _coverage_rows(one)]
        rows += indented_table(["fifo", "objects", "most filled"], pools, self.reworded)
        rows += indented_table(
            ["argument", "use", "elements", "of", "where (# all, + some, . none)"], covered, self.reworded
        )
        ops = [[name, f"{count:,}", f"{fired:,}"] for name, count, fired in _op_counts(outcome)]
        rows += indented_table(["op", "count", "firings"], ops)
        for index, output in enumerate(outputs_of(outcome)):
            rows += [""] * (index == 0) + [f"  output {index}: {shortened_output(output)}"]
        return rows


def chrome_trace(outcomes: list[Outcome]) -> dict[str, object]:
    """Returns a process for each run and a thread for each agent. A microsecond stands for a cycle."""
    events: list[dict[str, object]] = []
    for process, outcome in enumerate(outcomes, 1):
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": symbol_name(outcome.entry)}})
        threads: dict[str, int] = {}
        for one in [one for one in outcome.activities if one.doing in (Doing.WORK, Doing.SKIP)]:
            if one.track not in threads:
                threads[one.track] = len(threads) + 1
                name = {"name": plain(one.track)}
                events.append({"ph": "M", "name": "thread_name", "pid": process, "tid": len(threads), "args": name})
            place = {"pid": process, "tid": threads[one.track], "ts": one.start, "dur": max(one.end - one.start, 0)}
            events.append({"ph": "X", "name": plain(one.name), **place})
    return {"traceEvents": events}
