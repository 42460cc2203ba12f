"""Tries what would make a design faster, with a timed run for each change."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.run.runs import Runs
from dmalens_sim.aie.timing.depths import Depths, Groups
from dmalens_sim.aie.timing.kinds import FifoEnd
from dmalens_sim.aie.timing.laps import Lap, lap_with
from dmalens_sim.engine.program import Processor, Work
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.timing import Change, Timing

_LEAST_SHARE: Final = 100  # A change is worth naming if it gains one part in so many.


def advise(timing: Timing, runs: Runs, lap: Lap) -> None:
    adviser = _Adviser(timing, runs, lap)
    adviser.try_without_kernels()
    adviser.try_kernel()
    adviser.try_sequence()
    adviser.try_depths()
    changes = [change for change in timing.changes if change.gain * _LEAST_SHARE >= max(lap.cycles(), 1)]
    timing.changes = sorted(changes, key=lambda change: -change.gain)


_NOTICEABLE_PERCENT: Final = 5
_PARTS_OF_A_COST: Final = 8  # to which it is found


class _Adviser:
    def __init__(self, timing: Timing, runs: Runs, lap: Lap) -> None:
        self._timing = timing
        self._runs = runs
        self._lap = lap
        self._model = runs.request.model
        self._last_step = runs.steps + self._model.max_steps

    def _gain(self, model: Model) -> int | None:
        if self._runs.steps > self._last_step:
            return None
        lap = Lap(self._runs, model)
        return self._lap.cycles() - lap.cycles() if lap.is_whole else None

    def try_without_kernels(self) -> None:
        """Once kernels are the limit, the time rises along a line. The break-even is where that meets the bound.

        Where the time begins to rise well before that, or at once, it is the cost at which it has risen noticeably.
        """
        timing = self._timing
        bound = timing.bound = self._with_assumed(0) if timing.assumed else None
        if bound is None:
            return
        slow, slower = self._with_assumed(bound + 1), self._with_assumed(2 * (bound + 1))
        if slow is not None and slower is not None and slower > slow:
            knee = max(bound + 1 - (slow - bound) * (bound + 1) // (slower - slow), 0)
            noticeable = bound * _NOTICEABLE_PERCENT // 100
            timing.break_even = self._most_within(
                max(knee, noticeable * (bound + 1) // (slower - slow)), bound + noticeable
            )

    def _most_within(self, most: int, cycles: int) -> int | None:
        """Returns about the highest cost of a call, up to `most`, with which a run takes no longer than that."""
        low, high, tried = 0, most, most
        while high - low > high // _PARTS_OF_A_COST:
            time = self._with_assumed(tried)
            if time is None:
                return None
            low, high = (tried, high) if time <= cycles else (low, tried - 1)
            tried = (low + high + 1) // 2
        return low

    def _with_assumed(self, cycles: int) -> int | None:
        gain = self._gain(self._model.with_kernels(dict.fromkeys(self._timing.assumed, cycles)))
        return None if gain is None else self._lap.cycles() - gain

    def try_kernel(self) -> None:
        """Halves the kernel that has the most of the critical path. Nothing is said of one whose cost is a guess."""
        shares: dict[str, int] = {}
        calls: dict[str, Op] = {}
        for agent, time in self._lap.shares().times.items():
            if isinstance(agent, Processor) and agent.busy.value:
                for name, count in agent.calls.items():
                    shares[name] = (
                        shares.get(name, 0) + time * count.value * self._model.cycles_of(name) // agent.busy.value
                    )
                calls.update(
                    {name: step.op for step in agent.program.steps if isinstance(step, Work) for name in step.calls}
                )
        given = [name for name in shares if name not in self._timing.assumed and shares[name]]
        for name in sorted(given, key=lambda name: -shares[name])[:1]:
            half = self._model.cycles_of(name) // 2
            gain = self._gain(self._model.with_kernels({name: half}))
            self._timing.changes.append(Change(f"halve the cycles of `@{name}`", calls[name], gain or 0))

    def try_sequence(self) -> None:
        host, model = self._lap.host, self._model
        if host is not None and self._lap.shares().times.get(host, 0) * _LEAST_SHARE >= self._lap.end:
            # No design can do without one transfer each way and one wait.
            least = 2 * model.settings["issue-cycles"] + model.wait_cycles if model.host_cycles is None else 0
            gain = self._gain(Model(model.given | {"host-cycles": 0, "wait-cycles": 0}, model.kernels))
            text = "issue fewer transfers, and wait less often or later"
            self._timing.changes.append(Change(text, host.op, (gain or 0) - least * host.dispatch, is_bound=True))

    def try_depths(self) -> None:
        groups, tight = Groups(self._lap.network.compiled), self._lap.tight_pools()
        best = 0
        for at, group in enumerate(groups.all):
            more = groups.with_change(groups.written, at, 1)
            shortage = "" if more is None else groups.shortage(more)
            gain = 0 if more is None or shortage or not group.is_among(tight) else self._gain_of(groups, more)
            each = f" in each of {len(group.pools)} pools like this" if len(group.pools) > 1 else ""
            text = f"One more object{each} would {_worth(gain, self._lap.cycles())}"
            if more is None or shortage:
                text = (
                    f"One more object would not fit: {shortage}"
                    if shortage
                    else "The compiler gives it no more objects"
                )
            for fifo, end in group.pools:
                cost = (
                    ""
                    if more is None or shortage
                    else f", and cost {counted(fifo.bytes_at(end), 'byte')}{' in each' * bool(each)}"
                )
                self._timing.one_more[fifo.name_at(end)] = (fifo.op, text + cost)
            if gain:
                text = f"deepen {group.name()} from {group.objects} to {group.objects + 1} objects"
                self._timing.changes.append(Change(text, group.pools[0][0].op, gain))
                best = max(best, gain)
        self._try_together(groups, tight, best)

    def _try_together(self, groups: Groups, tight: set[FifoEnd], best: int) -> None:
        """Where two pools hold a core up alike, a change to one alone gains little, and brings the other out."""
        depths, gain = groups.written, 0
        for _ in range(3):
            deeper = groups.deeper(depths, tight)
            if deeper == depths or self._runs.steps > self._last_step:
                break
            lap = lap_with(self._runs, groups, deeper)
            if not lap.is_whole:
                break
            depths, gain = deeper, self._lap.cycles() - lap.cycles()
            grown = [group for at, group in enumerate(groups.all) if depths[at] > group.objects]
            tight = lap.tight_pools() - {(fifo.op, end) for group in grown for fifo, end in group.pools}
        changed = [group for at, group in enumerate(groups.all) if depths[at] > group.objects]
        if len(changed) > 1 and (gain - best) * _LEAST_SHARE >= self._lap.cycles():
            names = ", ".join(dict.fromkeys([group.pools[0][0].name for group in changed]))
            copies = " and their copies" if any(len(group.pools) > 1 for group in changed) else ""
            text = f"let `dmalens tune` deepen {names}{copies} together"
            self._timing.changes.append(Change(text, changed[0].pools[0][0].op, gain))
            together = f". Along with other fifos, it would {_worth(gain, self._lap.cycles())}"
            for name in [fifo.name_at(end) for group in changed for fifo, end in group.pools]:
                op, alone = self._timing.one_more[name]
                self._timing.one_more[name] = (op, alone + together)

    def _gain_of(self, groups: Groups, depths: Depths) -> int | None:
        lap = None if self._runs.steps > self._last_step else lap_with(self._runs, groups, depths)
        return self._lap.cycles() - lap.cycles() if lap is not None and lap.is_whole else None


def _worth(gain: int | None, cycles: int) -> str:
    if gain is None:
        return "gain an unknown time, as trying it takes over `max-steps`"
    return f"gain {counted(gain, 'cycle')} ({gain / cycles:.1%})" if gain > 0 else "gain no time"
