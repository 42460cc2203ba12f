"""Every pass."""

from typing import Final

from dmalens_analysis.aie.passes.registry import PASSES as AIE
from dmalens_analysis.edit.passes import Pass
from dmalens_analysis.handshake.passes.registry import PASSES as HANDSHAKE
from dmalens_analysis.transfers.passes.registry import PASSES as TRANSFERS

PASSES: Final[list[Pass]] = [*AIE, *TRANSFERS, *HANDSHAKE]


def passes_named(name: str) -> list[Pass]:
    return [one for one in PASSES if one.name == name]
