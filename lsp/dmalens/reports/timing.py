"""Where the time of a run goes, in the words that the terminal, the JSON and the page share."""

from collections.abc import Callable
from typing import TypeVar

from dmalens_analysis.wording import plain, table
from dmalens_parser.ir import Op
from dmalens_sim.model.hazards import counted, in_prose, with_copies
from dmalens_sim.model.outcome import COMPLETED, Outcome, Usage
from dmalens_sim.model.timing import Change, Timing

MOST_CHANGES = 2
_MOST_KERNELS = 4

Row = TypeVar("Row")


def indented_table(head: list[str], body: list[list[str]], reworded: Callable[[str], str] = str) -> list[str]:
    lines = table([head, *([plain(reworded(cell)) for cell in row] for row in body)]).split("\n")
    return ["", *(f"  {line}" for line in lines)] if body else []


def share(cycles: int, outcome: Outcome) -> str:
    return f"{cycles / outcome.cycles:.0%}" if outcome.cycles else ""


def bottleneck_of(outcome: Outcome) -> Usage | None:
    """Returns the channel or core with the most of the critical path, or without one, the busiest."""
    named = None if outcome.timing is None else outcome.timing.bottleneck
    usages = [usage for usage in outcome.usage if usage.name == named] or outcome.usage
    return max(usages, key=lambda usage: usage.busy, default=None) if outcome.status == COMPLETED else None


def bottleneck_text(outcome: Outcome) -> str:
    usage, path = bottleneck_of(outcome), outcome.timing.path if outcome.timing else []
    if usage is None or not usage.busy:
        return ""
    busy = f"{usage.name}, busy for {counted(usage.busy, 'cycle')}."
    if path and path[0].is_sequence:
        ops = f"The sequence's own ops and waits take {share(path[0].cycles, outcome)} of the time."
        return f"{ops} The bottleneck on the array is {busy}"
    return f"The bottleneck is {busy}"


def _rate(moved: int, timing: Timing) -> float:
    """Returns gigabytes a second."""
    return moved / max(timing.microseconds, 1e-3) / 1000


def remark_text(timing: Timing) -> str:
    return timing.remark and f"{timing.remark[0].upper()}{timing.remark[1:]}."


def speed_text(timing: Timing) -> str:
    if not timing.microseconds:
        return ""
    clock, dispatch = timing.costs["clock-mhz"][0], timing.costs["dispatch-us"][0]
    rates = f"{_rate(timing.read, timing):.3g} GB/s read and {_rate(timing.written, timing):.3g} GB/s written"
    limit = " The shims are slowed by sharing host memory." * timing.is_memory_shared
    return f"That is {timing.microseconds:,.0f} us at {clock:,} MHz with {dispatch:,} us a dispatch: {rates}.{limit}"


def change_text(change: Change, outcome: Outcome) -> str:
    gain = f"{'up to ' * change.is_bound}{counted(change.gain, 'cycle')}"
    return f"{change.text}, to gain {gain} ({share(change.gain, outcome)})"


def _kernels(names: list[str], each: Callable[[str], str]) -> str:
    rest = len(names) - _MOST_KERNELS
    return in_prose([each(name) for name in names[:_MOST_KERNELS]] + [counted(rest, "more kernel")] * (rest > 0))


def costs_text(timing: Timing) -> list[str]:
    """Says which costs were assumed, and what holds whatever the kernels really take."""
    lines, given = [], [name for name in timing.kernels if name not in timing.assumed]
    if timing.assumed:
        guess = f"{counted(timing.kernels[timing.assumed[0]], 'cycle')} a call"
        lines.append(
            f"Assumed: {guess} for {_kernels(timing.assumed, '`@{}`'.format)}. `--kernel-cycles` gives the real ones."
        )
    if timing.bound is not None:
        alone = "Data movement and the other kernels" if given else "Data movement alone"
        lines.append(f"{alone} would take {counted(timing.bound, 'cycle')}.")
    if timing.bound is not None and timing.break_even is not None:
        above = (
            f"Above about {counted(timing.break_even, 'cycle')} a call"
            if timing.break_even
            else "However fast they are"
        )
        lines[-1] += f" {above}, compute is the limit."
    stated = [_kernels(given, lambda name: f"`@{name}` {counted(timing.kernels[name], 'cycle')}")] * bool(given)
    stated += [f"`{name}` {value:,}" for name, (value, is_given) in timing.costs.items() if is_given]
    lines += [f"Given: {'; '.join(stated)}."] * bool(stated)
    if not all(is_given for _, is_given in timing.costs.values()):
        other = "other " * bool(stated or timing.assumed)
        lines.append(f"All {other}costs are assumed: the defaults, from others' measurements, mostly of npu1.")
    return lines


def costs_of(timing: Timing) -> list[dict[str, object]]:
    costs = {f"@{name}": (cycles, name not in timing.assumed) for name, cycles in timing.kernels.items()} | timing.costs
    return [{"name": name, "value": value, "assumed": not is_given} for name, (value, is_given) in costs.items()]


def speed_of(timing: Timing) -> dict[str, object]:
    rates = [round(_rate(moved, timing), 4) if timing.microseconds else None for moved in (timing.read, timing.written)]
    return {
        "microseconds": round(timing.microseconds, 3) or None,
        "read_gb_per_s": rates[0],
        "written_gb_per_s": rates[1],
    }


def folded(outcome: Outcome, rows: list[tuple[str, Row]]) -> list[tuple[str, Row]]:
    """Returns the first row of each kind of copy, under a name that counts them."""
    kinds: dict[object, list[tuple[str, Row]]] = {}
    for name, row in rows:
        kinds.setdefault(outcome.kinds.get(name, name), []).append((name, row))
    return [(with_copies(alike[0][0], len(alike)), alike[0][1]) for alike in kinds.values()]


def worth_by_fifo(timing: Timing) -> dict[Op, list[str]]:
    """Says what one more object would bring, once for each kind of pool that a fifo has."""
    pools: dict[Op, dict[str, str]] = {}
    for pool, (fifo, text) in timing.one_more.items():
        pools.setdefault(fifo, {}).setdefault(text, pool.rpartition(" on ")[2])
    guess = ["That rests on a guess at the kernels' cycles"] * bool(timing.assumed)
    return {
        fifo: [f"On {tile}: {text[0].lower()}{text[1:]}" for text, tile in texts.items()] + guess
        for fifo, texts in pools.items()
    }
