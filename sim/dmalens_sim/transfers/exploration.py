"""Finds the hazards of a function whose arguments are not known, by running it on samples."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.run import Run
from dmalens_sim.model.assumptions import Model
from dmalens_sim.transfers.buffers import new_buffer
from dmalens_sim.transfers.cluster import Cluster
from dmalens_sim.transfers.ending import names_of_cores, settle
from dmalens_sim.transfers.explain import hazards_of, unmatched_barrier
from dmalens_sim.transfers.hazards import TransferHazard, TransferKind
from dmalens_sim.transfers.ledger import Symptom, Token
from dmalens_sim.transfers.operands import is_token
from dmalens_sim.transfers.probe import Probe, ProbeCompiler
from dmalens_sim.transfers.samples import ITERATIONS, Purpose, Purposes, Samples
from dmalens_sim.transfers.skipping import ClusterSkipper

_MAX_RUNS: Final = 32
_STEPS_OF_A_RUN: Final = 60_000
_BUDGETS_OF_ALL_RUNS: Final = 3
_MAX_FLAGS: Final = 3


class _Trial:
    """Holds the samples and the symptoms of one run."""

    def __init__(self, samples: Samples, choices: Choices) -> None:
        self.samples = samples
        self.choices = choices
        self.symptoms: dict[object, Symptom] = {}
        self.flags: list[str] = []

    def inputs(self) -> str:
        """Returns what a user would have to know to see this run."""
        ends: list[str] = []
        for value, number in self.samples.given.items():
            if self.samples.purposes.of.get(value) is Purpose.END:
                verb = "is" if memref_type(value) is None else "has a size of"
                ends.append(f"`{value.definition.name}` {verb} {number}")
        return " and ".join([*self.flags, *ends[:2]])


def _recurs(symptom: Symptom, again: Symptom | None) -> bool:
    if again is None or symptom.kind is not TransferKind.MISMATCH or symptom.flight is None or again.flight is None:
        return again is not None
    return (symptom.count, symptom.flight.count) == (again.count, again.flight.count)


class Exploration:
    """`functions` are one, or those of the compute and the DMA core."""

    def __init__(self, functions: list[Op], cancelled: Callable[[], bool] | None = None) -> None:
        self.steps = 0
        self.gap: tuple[Op, str] | None = None  # the first thing that kept a run from its end, and where
        self._cancelled = cancelled
        self._functions = functions
        self._purposes = Purposes(functions)
        self._programs = [ProbeCompiler(function, self._purposes).compile() for function in functions]
        self._budget = _STEPS_OF_A_RUN + sum([len(program.steps) for program in self._programs]) * 4

    def hazards(self) -> list[TransferHazard]:
        trials: list[_Trial] = []
        pending: list[tuple[int, list[int]]] = [(ITERATIONS, [])]
        while pending and len(trials) < _MAX_RUNS and self.steps < _BUDGETS_OF_ALL_RUNS * self._budget:
            iterations, script = pending.pop(0)
            trial = self._confirmed(iterations, script)
            if not trials and trial.samples.has_ends:
                pending.append((ITERATIONS + 1, []))
            pending += [(iterations, other) for other in trial.choices.alternatives(_MAX_RUNS)]
            trials.append(trial)
        if pending and self.gap is None:
            self.gap = (self._functions[0], f"the paths of this function beyond the {len(trials)} that were run")
        everywhere = set() if pending else set(trials[0].symptoms)
        for trial in trials:
            everywhere.intersection_update(trial.symptoms)
        return self._merge(trials, everywhere)

    def _merge(self, trials: list[_Trial], everywhere: set[object]) -> list[TransferHazard]:
        """One guess is a way that some data goes. Several may contradict each other."""
        found: dict[object, TransferHazard] = {}
        for trial in sorted(trials, key=lambda one: one.samples.iterations):
            if found and trial.samples.iterations != ITERATIONS:
                break  # with one more iteration, the same fault can show in another way
            real = [one for key, one in trial.symptoms.items() if one.doubts <= 1 or key in everywhere]
            always = {one.op for key, one in trial.symptoms.items() if key in everywhere}
            always.update([one.flight.op for key, one in trial.symptoms.items() if key in everywhere and one.flight])
            for hazard in hazards_of(real):
                hazard.certain = hazard.certain and hazard.op in always and not trial.samples.given
                if hazard.op not in always and len(trials) > 1:
                    hazard.message += f" (when {trial.inputs()})" if trial.inputs() else " (on some paths)"
                found.setdefault((hazard.start or hazard.op, hazard.kind is TransferKind.MISMATCH), hazard)
        return list(found.values())

    def _confirmed(self, iterations: int, script: list[int]) -> _Trial:
        """Keeps only the symptoms that do not depend on how the samples relate."""
        trial = self._run(Samples(self._purposes, iterations, False), script)
        if trial.symptoms and trial.samples.given:
            other = self._run(Samples(self._purposes, iterations, True), trial.choices.taken)
            trial.symptoms = {
                key: symptom for key, symptom in trial.symptoms.items() if _recurs(symptom, other.symptoms.get(key))
            }
        return trial

    def _run(self, samples: Samples, script: list[int]) -> _Trial:
        trial = _Trial(samples, Choices(script))
        run = Run(Model({"max-steps": self._budget}), trial.choices, ordered=False, moves_data=False)
        run.cancelled = self._cancelled
        cluster = Cluster(run, self._functions[0], in_order=False)
        cluster.ledger.decisions = run.decisions
        skipper, names = ClusterSkipper(cluster), names_of_cores(self._functions)
        cores = [Probe(cluster, names[at], program, samples, skipper) for at, program in enumerate(self._programs)]
        arguments = self._functions[0].regions[0].blocks[0].arguments()
        given = [self._argument(argument, cores[0], trial) for argument in arguments]
        for core in cores:
            core.take(given)
        cluster.go()
        self.steps += run.schedule.steps
        stuck = next((core.stuck for core in cores if core.stuck is not None), None)
        if self.gap is None and stuck is not None and stuck.op.spec.name != "cf.assert":
            self.gap = (stuck.op, f"what follows this op, as {stuck.reason}")
        elif self.gap is None and run.is_spent():
            self.gap = (self._functions[0], f"what this function does after its first {self._budget:,} steps")
        elif self.gap is None and cluster.ledger.crowded_by is not None:
            self.gap = (cluster.ledger.crowded_by, "all but the oldest and newest of the many transfers in flight")
        settle(cluster)
        hang = None if run.is_spent() else unmatched_barrier(cluster)
        if hang is not None:
            cluster.ledger.report(TransferKind.BARRIER, hang.op, None).hazard = hang
        for key, symptom in cluster.ledger.symptoms.items():
            trial.symptoms[key] = symptom
        return trial

    def _argument(self, argument: Value, core: Probe, trial: _Trial) -> object:
        found, written = memref_type(argument), argument.type()
        if found is not None:
            shape = [trial.samples.dynamic_size(argument) if size == DYNAMIC else size for size in found.shape or []]
            return new_buffer(argument, found, shape)
        if is_token(argument):
            return Token([], 0)
        is_flag = written is not None and written.text == "i1" and argument in self._purposes.of
        if not is_flag or len(trial.flags) >= _MAX_FLAGS:
            return core.unknown(argument)
        holds = trial.choices.pick(2) == 0
        trial.flags.append(f"`{argument.definition.name}` is {'true' if holds else 'false'}")
        return -int(holds)
