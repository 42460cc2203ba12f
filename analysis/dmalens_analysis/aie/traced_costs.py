"""Works out which kernels a hardware trace has measured. It names cores, and no kernel."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from statistics import median_high
from typing import Final

from dmalens_analysis.config import KernelTrace
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import maker
from dmalens_sim.engine.summaries import kernel_name
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import in_prose
from dmalens_sim.model.request import BadInputError

# Calls of one kernel take about the same time. Where most do not, the trace has not recorded every call.
_SPREAD: Final = 0.15
_AGREEING: Final = 0.9


def costs_in(trace: KernelTrace, file: File) -> dict[str, int]:
    """Returns the median cycles of each kernel. Raises BadInputError if it cannot be told which was measured."""
    devices = [unit.op for unit in file.units if unit.op.spec.effect is Aie.DEVICE]
    cores = [op for device in devices for op in device.regions[0].entries if op.spec.name == "aie.core"]
    samples: dict[str, list[int]] = {}
    for candidates, times in _traced(trace, cores):
        names = sorted({name for core in candidates for name in _kernels(core)})
        if trace.pattern:
            found = {name: times for name in names if fnmatchcase(name, trace.pattern)}
        else:
            found = dict.fromkeys(names, times) if len(names) < 2 else _in_order(candidates, times)
        if names and not found and not trace.pattern:
            among = in_prose([f"`@{name}`" for name in names])
            raise BadInputError(
                f"{trace.path} does not show which of {among} it times; name it, as in `{names[0]}={trace.path}`"
            )
        for name, own in found.items():
            samples.setdefault(name, []).extend(own)
    if not samples:
        wanted = f"a kernel named `{trace.pattern}`" if trace.pattern else "a kernel"
        raise BadInputError(f"no core that {trace.path} has traced calls {wanted}")
    return {name: median_high(times) for name, times in samples.items()}


def _traced(trace: KernelTrace, cores: list[Op]) -> list[tuple[list[Op], list[int]]]:
    """Returns the cores that each traced one may be. On `npu1`, a design runs one column further right."""
    places: dict[tuple[int | None, int | None], list[Op]] = {}
    for core in cores:
        tile = maker(core.operand("tile")) or core
        places.setdefault((tile.integer("col"), tile.integer("row")), []).append(core)
    for shift in (0, 1):
        if all((column - shift, row) in places for column, row, _ in trace.calls):
            return [(places[column - shift, row], list(times)) for column, row, times in trace.calls]
    unplaced = [core for place, found in places.items() if None in place for core in found]
    return [(unplaced, list(times)) for _, _, times in trace.calls]


def _kernels(op: Op) -> list[str]:
    return [kernel_name(one) for one in [op, *op.descendants()] if one.effect() is Effect.CALL]


def _calls(op: Op, most: int) -> Iterator[str]:
    """A loop of unknown length is taken to go on and on."""
    if op.effect() is Effect.CALL:
        yield kernel_name(op)
    elif op.regions and _kernels(op):
        for _ in range(min(CONSTANTS.trips(op) or most, most) if op.effect() is Effect.FOR else 1):
            for inner in op.regions[0].entries:
                yield from _calls(inner, most)


def _in_order(cores: list[Op], times: list[int]) -> dict[str, list[int]]:
    """Gives the calls their times in turn, if each kernel then has a time of its own."""
    orders = {tuple(islice(_calls(core, len(times)), len(times))) for core in cores}
    found: dict[str, list[int]] = {}
    for name, time in zip(orders.pop() if len(orders) == 1 else (), times, strict=False):
        found.setdefault(name, []).append(time)
    medians = {name: median_high(own) for name, own in found.items()}
    agreeing = sum(abs(time - medians[name]) <= _SPREAD * medians[name] for name, own in found.items() for time in own)
    differ = len(medians) > 1 and max(medians.values()) > (1 + 2 * _SPREAD) * min(medians.values())
    return found if differ and agreeing >= _AGREEING * len(times) else {}
