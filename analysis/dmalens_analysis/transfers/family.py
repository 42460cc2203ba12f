"""Functions that move data between buffers: the DMA ops of `memref` and `affine`, and Snitch's dialects."""

from typing import TYPE_CHECKING, Final

from dmalens_analysis.family import Family
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.request import Request
from dmalens_sim.transfers.targets import SNITCH, SNITCH_L1_BYTES

if TYPE_CHECKING:
    from dmalens_analysis.edit.passes import Pass
    from dmalens_analysis.ide.facts import Facts

_STARTS: Final = (Dma.TOKEN_START, Dma.TAGGED_START, Dma.TENSOR_START)


class TransferFamily(Family):
    runs_any_function = True

    def rules(self) -> list[Rule]:
        from dmalens_analysis.transfers.rules.registry import RULES

        return RULES

    def passes(self) -> "list[Pass]":
        from dmalens_analysis.transfers.passes.registry import PASSES

        return PASSES

    def facts(self) -> "Facts":
        from dmalens_analysis.transfers.facts import TransferFacts

        return TransferFacts()

    def devices(self) -> list[str]:
        return [SNITCH]

    def describe_devices(self) -> str:
        return f"{SNITCH}: a Snitch cluster, with one in-order DMA channel and {SNITCH_L1_BYTES // 1024} KiB of L1."

    def entry_points(self, file: File) -> list[Op]:
        """Returns the functions that move data. That of a DMA core runs with its twin."""
        from dmalens_sim.transfers.ending import dma_twin

        twins = {unit.op: dma_twin(unit.op) for unit in file.units if unit.op.spec.name == "func.func"}
        movers = [one for one, twin in twins.items() if _has_transfers(one) or (twin and _has_transfers(twin))]
        return [function for function in movers if function not in twins.values()]

    def simulate(self, file: File, entry: Op, request: Request, any_inputs: bool) -> Outcome | None:
        from dmalens_sim.transfers.call import call

        return call(entry, request) if entry.spec.name == "func.func" else None


def _has_transfers(function: Op) -> bool:
    return any(op.effect() in _STARTS for op in function.descendants())


FAMILY: Final = TransferFamily()
