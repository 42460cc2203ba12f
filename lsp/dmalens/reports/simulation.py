"""The output of `dmalens sim`: text, JSON, and a trace for Perfetto."""

import json
from typing import NamedTuple

from dmalens.model import range_of
from dmalens_analysis.wording import plain, table
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.symbols import symbol_name
from dmalens_sim.engine.run import Doing
from dmalens_sim.model.coverage import Coverage
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, Outcome, Usage, shown

_LONGEST_OUTPUT = 2000  # characters, as text
_BAR = 32  # characters


def _outputs(outcome: Outcome) -> list[str]:
    return [",".join(map(shown, values)) for values in outcome.outputs]


def _bottleneck(outcome: Outcome) -> Usage | None:
    return max(outcome.usage, key=lambda usage: usage.busy, default=None) if outcome.status == COMPLETED else None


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


def _table(head: list[str], body: list[list[str]]) -> list[str]:
    lines = table([head, *([plain(row[0]), *row[1:]] for row in body)]).split("\n")
    return ["", *(f"  {line}" for line in lines)] if body else []


class Report(NamedTuple):
    path: str
    lines: Lines

    def as_json(self, outcomes: list[Outcome]) -> str:
        return json.dumps({"runs": [self._run(outcome) for outcome in outcomes]})

    def as_text(self, outcomes: list[Outcome]) -> str:
        return "\n\n".join("\n".join(self._text(outcome)) for outcome in outcomes)

    def _range(self, op: Op) -> dict[str, int]:
        return range_of(op.head_span(), self.lines)._asdict()

    def _place(self, op: Op) -> str:
        at = range_of(op.head_span(), self.lines)
        return f"{self.path}:{at.line}:{at.column}"

    def _run(self, outcome: Outcome) -> dict[str, object]:
        bottleneck = _bottleneck(outcome)
        return {
            "entry": symbol_name(outcome.entry),
            "status": outcome.status,
            "reason": outcome.reason(),
            "range": None if (op := outcome.culprit()) is None else self._range(op),
            "cycles": outcome.cycles,
            "outputs": _outputs(outcome),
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
            "agents": [
                {
                    "name": plain(usage.name),
                    "bytes": usage.moved,
                    "busy_cycles": usage.busy,
                    "peak_queue": usage.peak_queue,
                }
                for usage in outcome.usage
            ],
            "fifos": [{"name": plain(name), "depth": depth, "peak": peak} for name, depth, peak in outcome.pools],
            "ops": [{"name": name, "count": count, "firings": fired} for name, count, fired in _op_counts(outcome)],
        }

    def _text(self, outcome: Outcome) -> list[str]:
        estimate = "" if outcome.cycles is None else f", in an estimated {outcome.cycles:,} cycles"
        rows = [f"@{symbol_name(outcome.entry)}: {outcome.status}{estimate}"]
        if (culprit := outcome.culprit()) is not None:
            rows.append(f"  {self._place(culprit)}: {outcome.reason()}")
        rows += [f"    {self._place(op)}: {text}" for _, op, text in _blocked(outcome) if op is not culprit]
        for hazard in outcome.hazards[outcome.status in (DEADLOCK, FAULT) :]:
            rows.append(f"  {self._place(hazard.op)}: {hazard.severity()}[{hazard.kind.value}]: {hazard.message}")
        rows += [f"  {self._place(op)}: this assumes that {text}" for op, text in outcome.assumptions]
        rows += [f"  {self._place(op)}: not checked: {text}" for op, text in outcome.unchecked]
        if (bottleneck := _bottleneck(outcome)) is not None:
            rows.append(f"  The bottleneck is {bottleneck.name}, busy for {bottleneck.busy:,} cycles.")
        usage = [
            [one.name, "" if one.moved is None else f"{one.moved:,}", f"{one.busy:,}", str(one.peak_queue or "")]
            for one in outcome.usage
        ]
        pools = [[name, str(depth), str(peak)] for name, depth, peak in outcome.pools]
        covered = [row for one in outcome.coverage for row in _coverage_rows(one)]
        rows += _table(["argument", "use", "elements", "of", "where (# all, + some, . none)"], covered)
        rows += _table(["channel or core", "bytes", "busy cycles", "peak queue"], usage)
        rows += _table(["fifo", "objects", "most filled"], pools)
        ops = [[name, f"{count:,}", f"{fired:,}"] for name, count, fired in _op_counts(outcome)]
        rows += _table(["op", "count", "firings"], ops)
        for index, output in enumerate(_outputs(outcome)):
            text = output if len(output) <= _LONGEST_OUTPUT else output[:_LONGEST_OUTPUT].rpartition(",")[0] + ",..."
            rows += [""] * (index == 0) + [f"  output {index}: {text}"]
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
