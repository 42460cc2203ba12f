"""What the rules on object fifos share."""

from dmalens_analysis.aie.scope import Scope
from dmalens_parser.ir import Op
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.fifos import Fifo
from dmalens_sim.aie.model.programs import is_whole


def fifos_in(scope: Scope) -> dict[Op, Fifo]:
    """Returns the fifos whose tiles, depths and type could be read."""
    budgets = scope.budgets() if scope.named("aie.objectfifo") else None
    return {} if budgets is None else budgets.fifos


def is_stream_end(fifo: Op, end: int) -> bool:
    """`aie_stream` is 0 for the producer, 1 for the consumer and 2 for both."""
    side = fifo.integer("aie_stream")
    return side is not None and side in (2, min(end, 1))


def accesses_by_end(scope: Scope) -> list[list[Op]]:
    """Returns the acquires and releases of each core at each end of a fifo, in the order of the text."""
    by_end: dict[object, list[Op]] = {}
    for core in filter(is_whole, scope.named("aie.core")):
        for op in core.descendants():
            name = op.symbol("objFifo_name")
            if name is not None:
                by_end.setdefault((core, name.name, op.string("port")), []).append(op)
    return list(by_end.values())


def fifo_name(access: Op) -> str:
    symbol = access.symbol("objFifo_name")
    return "" if symbol is None else f"`@{symbol.name}`"


def core_around(op: Op) -> Op | None:
    return next((around for around in ancestors(op) if around.spec.name == "aie.core"), None)
