"""Which functions run together, and what is left in flight when they return."""

from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup
from dmalens_sim.engine.memory import Memory, View
from dmalens_sim.model.hazards import Kind
from dmalens_sim.transfers.cluster import Cluster, ClusterCore
from dmalens_sim.transfers.compiler import is_in_l1
from dmalens_sim.transfers.hazards import TransferKind
from dmalens_sim.transfers.ledger import Token


def dma_twin(function: Op) -> Op | None:
    """Returns the function that the DMA core runs while the compute cores run this one."""
    named, own = function.symbol("quidditch_snitch.dma_specialization"), function.string("sym_name")
    found = lookup(function, f"{own}$dma" if named is None else named.name)
    is_function = bool(found) and found[0].spec.name == "func.func" and bool(found[0].regions)
    return found[0] if is_function and found[0] is not function else None


def names_of_cores(functions: list[Op]) -> list[str]:
    return ["the function"] if len(functions) == 1 else ["the compute core", "the DMA core"]


def _is_on_stack(memory: Memory) -> bool:
    origin = memory.origin
    return origin is not None and origin.spec.name == "memref.alloca" and not is_in_l1(origin.results[0])


def settle(cluster: Cluster) -> None:
    """Judges what is left in flight, if every core has returned."""
    if all(core.done for core in cluster.cores):
        for core in cluster.cores:
            _settle(core)


def _settle(core: ClusterCore) -> None:
    """The caller may await a token or tag that it gets, or that it gave. Any other transfer is lost."""
    cluster, ledger = core.cluster, core.cluster.ledger
    end = core.returned_at
    results = [core.registers[register] for register in core.program.results]
    returned = [result.memory for result in results if isinstance(result, View)]
    tokens = [result for result in results if isinstance(result, Token)]
    for flight in [flight for flight in ledger.live if flight.core is core and not flight.is_kernel]:
        origin = None if flight.tag is None else flight.tag.memory.origin
        is_local = origin is not None and origin.spec.name.startswith("memref.alloc")
        passed_on = flight.tag is not None and (not is_local or flight.tag.memory in returned)
        if passed_on or any(flight in token.flights for token in tokens):
            extent = next((extent for extent in flight.extents if _is_on_stack(extent.memory)), None)
            if extent is not None:
                ledger.report(TransferKind.FREED, end, flight).other = extent
            cluster.finish(core, end, [flight])
    for token in tokens:
        cluster.await_token(core, end, token)
    for flight in ledger.live:
        if flight.core is core and not flight.is_kernel and not flight.escaped:
            ledger.report(Kind.UNFINISHED, end, flight)
