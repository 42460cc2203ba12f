"""Every declared op, under each of its names."""

from typing import Final

from dmalens_parser.dialects import (
    affine,
    aie,
    aie_dma,
    aie_fifo,
    aiex,
    aiex_npu,
    arith,
    builtin,
    cf,
    dma,
    func,
    handshake,
    memref,
    scf,
    snitch,
    tensor,
)
from dmalens_parser.spec import LEGACY, OpSpec

SPECS: Final[list[OpSpec]] = [
    *builtin.OPS,
    *func.OPS,
    *arith.OPS,
    *scf.OPS,
    *cf.OPS,
    *memref.OPS,
    *affine.OPS,
    *tensor.OPS,
    *dma.OPS,
    *snitch.OPS,
    *aie.OPS,
    *aie_dma.OPS,
    *aie_fifo.OPS,
    *aiex.OPS,
    *aiex_npu.OPS,
    *handshake.OPS,
]


def _folded(name: str) -> str:
    """Up to 2023 the AIE ops were written `AIE.objectFifo` and `AIE.useLock`."""
    return name.lower().replace("_", "")


_by_name: Final = {name.removeprefix(LEGACY): spec for spec in SPECS for name in (spec.name, *spec.other_names)}
_by_folded_name: Final = {_folded(name): spec for name, spec in _by_name.items() if name.startswith("aie")}


def find_spec(name: str) -> OpSpec | None:
    spec = _by_name.get(name)
    if spec is None and name.startswith("AIE"):
        return _by_folded_name.get(_folded(name))
    return spec


def is_legacy_name(name: str) -> bool:
    spec = _by_name.get(name)
    return spec is None or LEGACY + name in spec.other_names
