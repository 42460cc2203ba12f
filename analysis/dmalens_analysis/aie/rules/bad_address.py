from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._budgets import budgets_of
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.ir import Note
from dmalens_sim.aie.model.budgets import Budget, Holding, Resource
from dmalens_sim.aie.model.targets import TileKind


def check(scope: Scope) -> Findings:
    for budget in budgets_of(scope):
        buffers = [one for one in budget.holdings[Resource.MEMORY] if one.op.spec.name == "aie.buffer"]
        if budget.tile.kind is TileKind.SHIM or budget.used(Resource.MEMORY) > budget.limits.memory:
            continue
        previous: Holding | None = None
        for buffer in sorted(buffers, key=_address):
            yield from _of_buffer(scope, budget, buffer, previous)
            if _address(buffer) >= 0 and (previous is None or _end(buffer) > _end(previous)):
                previous = buffer


def _address(buffer: Holding) -> int:
    address = buffer.op.integer("address")
    return -1 if address is None else address


def _end(buffer: Holding) -> int:
    return _address(buffer) + buffer.amount


def _of_buffer(scope: Scope, budget: Budget, buffer: Holding, previous: Holding | None) -> list[Finding]:
    op, limits, start, bank = buffer.op, budget.limits, _address(buffer), buffer.op.integer("mem_bank")
    span, extent = at(op, "address"), f"{buffer.name} takes bytes {start} to {_end(buffer) - 1}"
    if bank is not None and limits.banks and not 0 <= bank < limits.banks:
        message = f"bank {bank} is outside the 0 to {limits.banks - 1} of a {budget.tile.kind.value}"
        return [scope.rejected_today(at(op, "mem_bank"), message)]
    # A mem tile's DMA sees its own memory after that of its western neighbour, and some files count that way.
    if start < 0 or (budget.tile.kind is TileKind.MEM and limits.memory <= start < 2 * limits.memory):
        return []
    if _end(buffer) > limits.memory:
        return [scope.rejected_today(span, f"{extent}, and {budget.tile.describe()} has {limits.memory}")]
    if previous is not None and start < _end(previous):
        message = f"{extent}, but {previous.name} reaches to {_end(previous) - 1}"
        return [Finding(WARNING, span, message, [Note(at(previous.op, "address"), "the other buffer")])]
    size = limits.memory // (limits.banks or 1)
    if bank is not None and limits.banks and start // size != bank and not scope.file.legacy:
        message = f"address {start} is in bank {start // size}, not in `mem_bank` {bank}"
        return [scope.rejected(span, message, f"a bank has {size} bytes")]
    return []


def _program(address: int) -> str:
    buffers = [
        f"%{name} = aie.buffer(%tile) {{address = {at} : i32}} : memref<1024xi32>"
        for name, at in (("a", 1024), ("b", address))
    ]
    return examples.device("%tile = aie.tile(0, 2)", *buffers)


RULE: Final = AieRule(
    code="bad-address",
    summary="A buffer whose address overlaps another, leaves the tile, or is not in its bank.",
    severity="warning for an overlap, and for an older compiler; otherwise error",
    explanation="""
`address` counts bytes from the start of the tile's memory, where the buffer's type counts elements. A core tile has 4
banks and a mem tile 8.
""",
    bad=_program(2048),
    good=_program(5120),
    on_hardware=check,
)
