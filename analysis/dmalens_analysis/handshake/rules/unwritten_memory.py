from typing import Final

from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.handshake.rules._circuits import valid
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_parser.ir import Op
from dmalens_parser.walks import users_in
from dmalens_sim.handshake.graph import kind_of


def check(part: Part) -> list[Finding]:
    found = valid(part)
    ops = [] if found is None else found.circuit.ops
    blank = [op for op in ops if kind_of(op) == "memory" and not op.integer("stCount") and op.integer("ldCount")]
    message, advice = "this memory is read, and has no store", "store to it first, or pass it in as an `extmemory`"
    return [Finding(WARNING, op.head_span(), message, advice=advice) for op in blank if _matters(op, ops)]


def _matters(memory: Op, ops: list[Op]) -> bool:
    """Returns whether what it reads can reach the return or a branch's condition."""
    users, reached = users_in(ops), memory.results[: memory.integer("ldCount")]
    for value in reached:
        for user in users.get(value, []):
            if kind_of(user) == "return" or (kind_of(user) == "cond_br" and user.operands[0] is value):
                return True
            carried = user.results[:1] if kind_of(user) == "load" else user.results
            reached += [one for one in carried if one not in reached]
    return False


RULE: Final = Rule(code="unwritten-memory", on_part=check)
