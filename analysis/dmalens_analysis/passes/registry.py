"""Every pass."""

from typing import Final

from dmalens_analysis.passes.aie.registry import PASSES as AIE
from dmalens_analysis.passes.base import Pass
from dmalens_analysis.passes.handshake.registry import PASSES as HANDSHAKE
from dmalens_analysis.passes.transfers.registry import PASSES as TRANSFERS

PASSES: Final[list[Pass]] = [*AIE, *TRANSFERS, *HANDSHAKE]


def passes_named(name: str) -> list[Pass]:
    return [one for one in PASSES if one.name == name]
