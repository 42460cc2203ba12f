"""Runs a plain function on real data, with its transfers."""

from dmalens_parser.ir import Op
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import UNKNOWN
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.choices import Choices
from dmalens_sim.engine.contents import contents
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.run import Run
from dmalens_sim.model.dataflow import root_of
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.outcome import DEADLOCK, FAULT, Outcome, Usage
from dmalens_sim.model.request import BadInputError, Request
from dmalens_sim.model.touches import touches_of
from dmalens_sim.transfers.arguments import bind
from dmalens_sim.transfers.cluster import Cluster, ClusterCore, FaultError
from dmalens_sim.transfers.compiler import FunctionCompiler
from dmalens_sim.transfers.ending import dma_twin, names_of_cores, settle
from dmalens_sim.transfers.explain import hazards_of, unmatched_barrier
from dmalens_sim.transfers.hazards import TransferHazard, TransferKind
from dmalens_sim.transfers.ledger import Token
from dmalens_sim.transfers.operands import is_token
from dmalens_sim.transfers.targets import SNITCH


def call(function: Op, request: Request) -> Outcome:
    outcome, twin = Outcome(function), dma_twin(function)
    if not function.regions:
        return outcome.give_up(UndecidedError(function, "the file does not have its body"))
    run = Run(request.model, Choices([]), ordered=False, moves_data=True)
    run.cancelled = request.cancelled
    if request.traces:
        run.activities = outcome.activities
    cluster, given = Cluster(run, function, request.device == SNITCH), bind(function, request)
    cluster.core_index = _core_index(request)
    functions = [function] if twin is None else [function, twin]
    for one, name in zip(functions, names_of_cores(functions)):  # noqa: B905
        ClusterCore(cluster, name, FunctionCompiler(one, request.model).compile()).take(given)
    try:
        cluster.go()
    except FaultError as error:
        for core in cluster.cores:
            error.hazard.values.update(core.arguments_now())
        outcome.status, outcome.hazards = FAULT, [error.hazard, *hazards_of(list(cluster.ledger.symptoms.values()))]
        return outcome
    return _judge(outcome, cluster, given)


def _core_index(request: Request) -> int:
    text = request.named.get("compute_core_index", "0")
    if text not in list("01234567"):
        raise BadInputError(f"`compute_core_index` is from 0 to 7, not `{text}`")
    return int(text)


def _judge(outcome: Outcome, cluster: Cluster, given: list[object]) -> Outcome:
    cores, engine = cluster.cores, cluster.engine
    settle(cluster)
    hazards = hazards_of(list(cluster.ledger.symptoms.values()))
    outcome.usage = [Usage(core.name, core.busy.value) for core in cores]
    if engine.peak_queue:
        outcome.usage.append(Usage(engine.name, engine.busy.value, engine.moved, engine.peak_queue))
    unanswered = hazards_of([one for one in cluster.ledger.symptoms.values() if one.kind is TransferKind.NO_START])
    hang = unanswered[0] if unanswered else unmatched_barrier(cluster)
    if hang is not None:
        return _hang(outcome, hang, hazards, cores)
    core = next((core for core in cores if not core.done), None)
    if core is not None:
        stuck = [other.stuck for other in cores if other.stuck is not None]
        outcome.give_up(stuck[0] if stuck else UndecidedError(core.op, "it has not returned within `max-steps`"))
    outcome.assumptions = [(op, _may_await(op)) for op in _unknown_users(outcome.entry)]
    outcome.hazards = [*hazards]  # even if undecided: they may be why a value is unknown
    if outcome.obstacle is None:
        arguments = outcome.entry.regions[0].blocks[0].arguments()
        results = [cores[0].registers[register] for register in cores[0].program.results]
        buffers = [datum for index, datum in enumerate(given) if memref_type(arguments[index]) is not None]
        outcome.outputs = [_output(datum) for datum in results + buffers]
        outcome.cycles = max([core.time for core in cores])
    return outcome


def _unknown_users(function: Op) -> list[Op]:
    """Returns the undeclared ops that are given a tag or a token."""
    ops = function.descendants()
    tags = {root_of(op.operand("tag")) for op in ops} - {None}
    unknown = [op for op in ops if op.spec is UNKNOWN and touches_of(op) is None]
    return [op for op in unknown if any(is_token(value) or root_of(value) in tags for value in op.operands)]


def _may_await(op: Op) -> str:
    return f"`{op.syntax.name}` starts and awaits whatever the tags and tokens that it is given need"


def _hang(outcome: Outcome, hang: Hazard, hazards: list[TransferHazard], cores: list[ClusterCore]) -> Outcome:
    waiting = next((core for core in cores if not core.done and core.place() is hang.op), cores[0])
    hang.blocked = hang.blocked or [(waiting.name, hang.op, hang.message)]
    outcome.status, outcome.hazards = DEADLOCK, [hang, *[other for other in hazards if other.op is not hang.op]]
    return outcome


def _output(datum: object) -> list[object]:
    if isinstance(datum, View):
        return contents(datum) if datum.offset is not None and min(datum.shape, default=0) >= 0 else [None]
    return [datum.newest if isinstance(datum, Token) else datum]
