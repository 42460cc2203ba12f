"""What the rules on object fifos share."""

from dmalens_analysis.aie.scope import Scope
from dmalens_parser.ir import Op
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.fifos import Fifo


def fifos_in(scope: Scope) -> dict[Op, Fifo]:
    """Returns the fifos whose tiles, depths and type could be read."""
    budgets = scope.budgets() if scope.named("aie.objectfifo") else None
    return {} if budgets is None else budgets.fifos


def is_stream_end(fifo: Op, end: int) -> bool:
    """`aie_stream` is 0 for the producer, 1 for the consumer and 2 for both."""
    side = fifo.integer("aie_stream")
    return side is not None and side in (2, min(end, 1))


def core_around(op: Op) -> Op | None:
    return next((around for around in ancestors(op) if around.spec.name == "aie.core"), None)
