"""What task pipelining needs of a function's control flow, so that several calls can be in it and stay in order."""

from typing import Final

from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.handshake.passes.flow import Arm, Flow, Loop, Vertex, loop_members, refusal

_OR_DISABLE: Final = "or lower with `disable-task-pipelining`, which lets overlapping calls be reordered"
_RESTRUCTURE: Final = f"restructure it, {_OR_DISABLE}"


def plan_pipelining(flow: Flow) -> dict[Vertex, Arm]:
    """Finds the outermost loops, and returns each join outside them with the split that it closes."""
    order = flow.find_loops(_RESTRUCTURE)
    for loop in flow.loops:
        _check_loop(flow, loop)
    for vertex in order:
        ways = [edge for edge in vertex.entering if not edge.is_back]
        if len(ways) > 2 and (vertex.loop is None or vertex.loop.header is vertex):
            reason = f"{len(ways)} paths meet at {vertex.title()}, but task pipelining needs a join for each split"
            advice = _RESTRUCTURE if vertex.block is None else f"run `insert-merge-blocks` first, {_OR_DISABLE}"
            raise refusal(vertex.head(), reason, advice, ways, "one comes from here")
    return {vertex: arm for vertex, arm in flow.arms(order, _RESTRUCTURE).items() if arm.split is not None}


def _check_loop(flow: Flow, loop: Loop) -> None:
    name = f"the loop at {loop.header.title()}"
    for ways, what in ((loop.latches, "back edges"), (loop.exits, "exits")):
        if len(ways) != 1:
            reason = f"{name} has {len(ways)} {what}, but task pipelining needs exactly one"
            raise refusal(ways[-1].source.end if ways else loop.header.head(), reason, _RESTRUCTURE, ways, "another")
    # The exit's condition steers the header, so there must be one for each round.
    exiting = loop.exits[0].source
    inner = [one for one in loop.members[1:] if any(edge.is_back for edge in one.entering)]
    if not flow.dominates(exiting, loop.latches[0].source) or any(exiting in loop_members(one) for one in inner):
        reason = f"task pipelining needs the exit of {name} to be tested exactly once in each round"
        raise RefusedError(exiting.end, reason, _RESTRUCTURE)
